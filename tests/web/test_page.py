"""A review in real Chromium."""

import re
import zipfile

import geopandas
import numpy as np
import pytest
from affine import Affine
from playwright.sync_api import expect
from pycocotools.coco import COCO

import planespotter
from planespotter.results.folder import ResultFolder
from planespotter.review.selection import Selection
from planespotter.training.synthetic.airport import GRID
from tests.kit.buckets import upload
from tests.kit.labels import dataset
from tests.kit.results import plane_at, scene, store
from tests.kit.scenes import write_scene
from tests.kit.servers import browsing, press, serving

NAME = "<img src=x onerror=alert(1)>.tif"


def exported(page, label, file):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    download.value.save_as(file)
    return file


def opened(page, address):
    page.goto(address)
    press(page)
    return page


def test_review_by_keyboard_survives_a_crash_and_exports(airport, tmp_path):
    found = planespotter.detect(
        write_scene(tmp_path / NAME, airport.pixels), out := tmp_path / "out", threshold=0.1
    )
    found = found.assign(doubt=(found.score - 0.5).abs()).sort_values(["doubt", "id"])
    first, second, third = found[:3].itertuples()
    with browsing() as page:
        with serving(out) as uri:
            press(opened(page, f"{uri}/#place=*&everything=1"), "s")
            expect(page.locator("#facts")).to_contain_text(NAME)
            expect(page.locator("img.leaflet-tile-loaded").first).to_be_visible()
            press(page, "a", "u")
            expect(page.get_by_role("status")).to_have_text("Undid: this aircraft, accepted.")
            press(page, "r", "a", "ArrowRight", "ArrowRight", "Shift+ArrowUp", "6", "Escape", "f")
            page.mouse.move(820, 600)
            press(page, "n")
            expect(page.locator("#progress")).to_contain_text(
                "1 rejected, 1 accepted, 1 edited, 1 added"
            )
        press(page, "r")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")

        with serving(out) as uri:
            press(opened(page, f"{uri}/#place=*&everything=1"), "u", "y")
            expect(page.get_by_role("status")).to_have_text("Redid: this aircraft, added.")
            expect(page.locator("#progress")).to_contain_text(f"{len(found) - 3} left")
            page.uncheck("#everything")
            page.fill("#precision", "60")  # one of the three decisions rejected a sure one
            press(page, "Enter")
            expect(page.locator("#unseen")).to_contain_text("% to review")
            page.get_by_text("← Airports").click()
            layer = geopandas.read_file(
                exported(page, "GeoPackage", tmp_path / "a.gpkg"), layer="aircraft"
            ).set_index("id")
            zipfile.ZipFile(exported(page, "Labels", tmp_path / "a.zip")).extractall(tmp_path)

    assert (len(layer), first.id in layer.index) == (len(found), False)
    assert (layer.review[second.id], layer.review[third.id], layer.kind[third.id]) == (
        "accepted",
        "edited",
        "fighter",
    )
    before, after = (
        each.to_crs(32631).geometry[third.id].bounds for each in (found.set_index("id"), layer)
    )
    assert [new - old for old, new in zip(before, after, strict=True)] == pytest.approx(
        [2, -0.5, 2, 0.5], abs=0.05
    )
    data, coco = dataset(tmp_path / "labels"), COCO(tmp_path / "labels/annotations.json")
    assert (
        sum(each.aircraft for each in data.training + data.validation)
        == len(coco.getAnnIds(iscrowd=False))
        >= 3
    )
    # No chip cuts an aircraft: each box is as large as one on the ground.
    areas = layer.to_crs(32631).area.to_numpy() / 0.25
    assert all(np.abs(areas / each["area"] - 1).min() < 0.01 for each in coco.anns.values())


def test_from_airports_to_a_date_to_an_aircraft_with_two_reviewers(tmp_path):
    fleet = [plane_at(x * 60, 0, score=0.55 + x / 100) for x in range(4)] + [plane_at(0, 90)]
    store(tmp_path, scene("a.tif", fleet, 1), scene("b.tif", fleet, 2))
    with browsing() as page, serving(tmp_path) as uri:
        opened(page, uri).fill("#filter", "mdy")
        expect(page.locator("#places tr")).to_have_text(
            re.compile("PMDYHenderson Field52024-05-0228")
        )
        page.get_by_role("link", name="PMDY").click()
        page.wait_for_timeout(600)  # longer than any zoom's animation
        assert re.fullmatch(r"\d+ m", page.locator(".leaflet-control-scale-line").inner_text())
        expect(page.locator("#progress")).to_contain_text("4 left")
        expect(page.locator("#unseen")).to_have_text(
            "1 with scores from 0.9 are counted without review."
        )
        press(page, *"sssss", "n", "r")
        expect(page.locator("#counted")).to_have_text("5 aircraft counted.")
        assert "date=sat-20240502" in page.url

        other = opened(page.context.browser.new_page(), page.url)
        other.route("**/api/state*", lambda route: route.abort())  # so that it learns nothing new
        press(other, "s")
        press(page, "Escape", "[", "]", "s")
        page.get_by_role("button", name="Reject").dblclick()
        expect(page.locator("#progress")).to_contain_text("3 left")
        press(other, "u")
        expect(other.get_by_role("alert")).to_have_text("You have nothing to undo.")
        press(other, "a")
        expect(other.get_by_role("alert")).to_contain_text("elsewhere as rejected")
        press(other, "a")
        expect(page.locator("#progress")).to_contain_text("Saved: 1 accepted")

        store(tmp_path, scene("c.tif", fleet, 3))
        expect(page.locator("#date option")).to_have_count(3)


def test_the_grid_and_two_dates_side_by_side_over_scenes_in_a_bucket(airport, gcs, tmp_path):
    for day in (1, 2):
        write_scene(
            tmp_path / f"a_2024050{day}.tif",
            airport.pixels,
            transform=GRID @ Affine.translation(20 * day, 0),
        )
    upload(gcs, tmp_path, "in")
    found = planespotter.detect("gs://bucket/in", "gs://bucket/out", threshold=0.1)
    with browsing() as page, serving("gs://bucket/out") as uri:
        opened(page, uri).get_by_role("link", name="Site at").click()
        page.check("#everything")
        press(page, "x")
        expect(page.locator("#aligned")).to_have_text(
            re.compile(r"Aligned by (9\.[89]|10\.[012]) m")
        )
        expect(page.locator("img.leaflet-tile-loaded[src*='east=-']").first).to_be_visible()
        press(page, "g")
        shown = page.locator("#crops button").count()
        page.locator("#crops button").nth(3).click()
        press(page, "Enter")
        expect(page.locator("#progress")).to_contain_text(f"{shown - 1} accepted, 1 rejected")
        assert len(Selection.of(ResultFolder.at("gs://bucket/out")).table()) == len(found) - 1
        gcs.files.rm_file("bucket/in/a_20240502.tif")
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("no such file")
        opened(page, f"{uri}/#").get_by_role("button", name="Labels").click()
        expect(page.get_by_role("alert")).to_contain_text("leave out 1 of the reviewed scenes")


def test_a_crowd_opens_into_aircraft_and_the_mouse_draws_and_resizes(tmp_path):
    fleet = [plane_at(x * 50, y * 50) for x in range(-22, 22) for y in range(-22, 22)]
    store(tmp_path, scene("gone.tif", fleet, ground=(-1500, -1500, 1500, 1500)))
    with browsing() as page, serving(tmp_path) as uri:
        press(opened(page, f"{uri}/#place=PMDY&everything=1"), "s")
        expect(page.get_by_role("alert")).to_contain_text("gone.tif: no such file")
        page.keyboard.down("Shift")
        page.mouse.move(500, 300)
        page.mouse.down()
        page.mouse.move(560, 340, steps=3)
        page.mouse.up()
        page.keyboard.up("Shift")
        expect(page.locator("#verdict")).to_have_text("New aircraft, added")
        size = page.locator("#facts").inner_text()
        page.locator(".handle").nth(2).hover()
        page.mouse.down()
        page.mouse.move(640, 400, steps=3)
        page.mouse.up()
        expect(page.locator("#facts")).not_to_have_text(size, use_inner_text=True)
        press(page, "Escape", "f")
        expect(page.locator(".crowd").first).to_be_visible()
        # Leaflet ignores a click while it zooms, so wait until the wider view has been drawn.
        closer = page.locator(".crowd").first.element_handle()
        press(page, "-")
        closer.wait_for_element_state("hidden")
        assert sum(map(int, page.locator(".crowd").all_inner_texts())) == len(fleet) + 1
        page.locator(".crowd").nth(40).click()
        expect(page.locator(".crowd")).to_have_count(0)
