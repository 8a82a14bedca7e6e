"""A season at three airports, from real scenes, searched and answered by one command."""

import json
from pathlib import Path

import cv2
import geopandas
import numpy as np
import pandas as pd
import pytest
from affine import Affine
from PIL import Image
from playwright.sync_api import expect

from planespotter.geo import boxes
from planespotter.geo.georeference import transformer
from planespotter.training.synthetic.ground import noise
from tests.kit.scenes import command, write_scene
from tests.kit.servers import browsing

# Each airport's image, the corner of an 800 px apron in it, and where that is put.
APRONS = {
    "EGLL": ("074737f4", 1600, 1520, "EPSG:32630", (-0.46, 51.473)),
    "OMDB": ("11928d1c", 1520, 1360, "EPSG:32640", (55.36, 25.256)),
    "EBBR": ("0641acc3", 560, 480, "EPSG:32631", (4.48, 50.903)),
}
SIDE = 800


def apron(shared, prefix, left, top):
    """Return its pixels without the aircraft that its edges cut, its boxes, and its pixel size."""
    coco = json.loads((shared / "eval/airbus/annotations.json").read_text())
    entry = next(each for each in coco["images"] if each["file_name"].startswith(prefix))
    found = np.array(
        [each["bbox"] for each in coco["annotations"] if each["image_id"] == entry["id"]], float
    )
    found = np.hstack([found[:, :2], found[:, :2] + found[:, 2:]]) - [left, top] * 2
    found = np.vstack(
        [found, *[[279, 118, 305, 153]] * (prefix == "0641acc3")]
    )  # one that the labels miss
    image = Image.open(shared / "eval/airbus/images" / entry["file_name"]).crop(
        (left, top, left + SIDE, top + SIDE)
    )
    whole = ((found > 0) & (found < SIDE)).all(axis=1)
    return emptied(np.array(image), found[~whole]), found[whole], entry["gsd"]


def emptied(pixels, gone):
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for box in gone.astype(int):
        cv2.rectangle(mask, box[:2] - 4, box[2:] + 4, 1, -1)
    return cv2.inpaint(pixels, mask, 3, cv2.INPAINT_TELEA)


def clouded(pixels, centre, radius, soft=60):
    rng = np.random.default_rng(1)
    distance = np.hypot(*(np.indices(pixels.shape[:2])[::-1].T - centre).T) + 15 * noise(
        len(pixels), rng
    )
    alpha = ((radius - cv2.GaussianBlur(distance, (0, 0), 12)) / soft).clip(0, 1)[..., None]
    cloud = (
        228
        + cv2.GaussianBlur(10 * noise(len(pixels), rng), (0, 0), 15)
        + rng.normal(0, 2, pixels.shape[:2])
    )
    return (pixels * (1 - alpha) + cloud[..., None].clip(0, 254) * alpha).astype(np.uint8)


@pytest.fixture(scope="module")
def season(shared, tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("season"), {}
    for code, (*where, crs, lonlat) in APRONS.items():
        full, found, gsd_m = apron(shared, *where)
        corner = Affine.translation(*transformer(crs).transform(*lonlat, direction="INVERSE"))
        for day in range(1, 11):
            parked = np.arange(len(found)) < (3 if code == "EGLL" and day < 10 else len(found))
            pixels, step, truth[code, day] = emptied(full, found[~parked]), gsd_m, int(parked.sum())
            if (code, day) == ("EBBR", 3):
                pixels = pixels[:, :400]
            elif (code, day) == ("EBBR", 5):
                pixels, step = (
                    cv2.resize(pixels, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA),
                    6 * gsd_m,
                )
            elif (code, day) == ("EBBR", 10):  # snow
                pixels = (255 - (255 - pixels) * 0.45).clip(0, 254).astype(np.uint8)
            elif code == "OMDB" and day in (4, 7, 10):
                pixels = clouded(
                    pixels,
                    boxes.centres(found).mean(axis=0) - [150, 50],
                    *{4: (2000, 60), 7: (220, 1), 10: (260, 60)}[day],
                )
            grid = (
                corner
                @ Affine.translation(3 * (day % 3), -2 * (day % 4))
                @ Affine.scale(step, -step)
            )
            write_scene(folder / f"in/{code}_2024-05-{day:02}.tif", pixels, crs, grid)
    (folder / "in/EBBR_2024-05-11.tif").write_text("cut short")
    result = command(
        "detect", folder / "in", "-o", folder, "--airports", "lhr,dxb,bru,jfk", "--report"
    )
    assert result.exit_code == 3
    return folder, truth


def test_every_count_is_the_truth_or_is_marked_as_a_bound(season):
    folder, truth = season
    counts = pd.read_csv(folder / "counts.csv", parse_dates=["acquired"])
    rows = {(row.airport, row.acquired.day): row for row in counts.itertuples()}
    assert set(truth) - set(rows) == {("OMDB", 4)}
    assert {key for key, row in rows.items() if row.view == "partial"} == {
        ("EBBR", 3),
        ("EBBR", 5),
        ("OMDB", 7),
        ("OMDB", 10),
    }
    assert {
        key: (row.found, truth[key])
        for key, row in rows.items()
        if row.found > truth[key] or (row.view == "good" and row.found < truth[key])
    } == {}


def test_the_surge_is_the_only_alert_and_cloud_is_no_departure(season):
    folder, truth = season
    alerts = json.loads((folder / "alerts.json").read_text())
    assert {(each["airport"], each["direction"]) for each in alerts} == {("EGLL", "rise")}
    assert [(each["count"], each["usual"]) for each in alerts if not each["kind"]] == [
        (truth["EGLL", 10], 3)
    ]
    change = geopandas.read_file(folder / "change.gpkg", layer="change")
    moved = change[change.change != "stayed"]
    assert moved.groupby(["airport", "change"]).size().to_dict() == {
        ("EGLL", "arrived"): truth["EGLL", 10] - 3
    }


def test_the_report_says_the_same(season):
    folder, truth = season
    with browsing() as page:
        page.goto(Path(folder, "report.html").as_uri())
        expect(page.locator(".alerts > li")).to_contain_text(
            f"Rose to {truth['EGLL', 10]} aircraft, from a usual 3"
        )
        for code, text in (
            ("OMDB", "at least"),
            ("EBBR", f"{truth['EBBR', 10]} 2024-05-10"),
            ("KJFK", "Never seen"),
        ):
            expect(page.locator(".overview tr", has_text=code)).to_contain_text(text)
        expect(page.locator(".problems tr", has_text="05-11.tif")).to_contain_text("EBBR2024-05-11")
