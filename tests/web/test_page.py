"""A review in real Chromium."""

import json
import zipfile

import geopandas
import pytest
from playwright.sync_api import expect

import planespotter
from planespotter.training.dataset import gather
from tests.kit.results import plane_at, scene, store
from tests.kit.scenes import write_scene
from tests.kit.servers import browsing, press, serving

NAME = "<img src=x onerror=alert(1)>.tif"


def exported(page, label, file):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    download.value.save_as(file)
    return file


def test_review_by_keyboard_survives_a_crash_and_exports(airport, tmp_path):
    found = planespotter.detect(
        write_scene(tmp_path / NAME, airport.pixels), out := tmp_path / "out", threshold=0.1
    )
    first, second, third = found.loc[(found.score - 0.5).abs().sort_values().index[:3]].itertuples()
    with browsing() as page:
        with serving(out) as uri:
            page.goto(uri)
            press(page)
            expect(page.locator("#verdict")).to_contain_text(f"Score {first.score:.1f}"[:7])
            expect(page.locator("#facts")).to_contain_text(NAME)
            expect(page.locator("img.leaflet-tile-loaded").first).to_be_visible()
            press(
                page, "a", "u", "r", "a", "ArrowRight", "ArrowRight", "Shift+ArrowUp", "Escape", "f"
            )
            page.mouse.move(820, 600)
            press(page, "n")
            expect(page.locator("#progress")).to_contain_text(
                "1 rejected, 1 accepted, 1 edited, 1 added"
            )
        press(page, "r")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")

        with serving(out) as uri:
            page.goto(uri)
            press(page)
            expect(page.locator("#progress")).to_contain_text(f"{len(found) - 3} left")
            page.fill("#precision", "90")
            press(page, "Enter")
            expect(page.locator("#unseen")).to_contain_text("% to review")
            layer = geopandas.read_file(
                exported(page, "GeoPackage", tmp_path / "a.gpkg"), layer="aircraft"
            ).set_index("id")
            zipfile.ZipFile(exported(page, "Labels", tmp_path / "a.zip")).extractall(tmp_path)

    assert (len(layer), first.id in layer.index) == (len(found), False)
    assert (layer.review[second.id], layer.review[third.id]) == ("accepted", "edited")
    before, after = (
        each.to_crs(32631).geometry[third.id].bounds for each in (found.set_index("id"), layer)
    )
    assert [new - old for old, new in zip(before, after, strict=True)] == pytest.approx(
        [2, -0.5, 2, 0.5], abs=0.05
    )
    data = gather([tmp_path / "labels"])
    labelled = sum(len(photo.boxes) for photo in data.train + data.val)
    assert (
        labelled
        == len(json.loads((tmp_path / "labels/annotations.json").read_text())["annotations"])
        >= 3
    )


def test_a_crowd_opens_into_aircraft_and_the_mouse_draws_and_resizes(tmp_path):
    fleet = [plane_at(x * 50, y * 50) for x in range(-22, 22) for y in range(-22, 22)]
    store(tmp_path, scene("gone.tif", fleet, ground=(-1500, -1500, 1500, 1500)))
    with browsing() as page, serving(tmp_path) as uri:
        page.goto(uri)
        press(page)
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
        assert sum(map(int, page.locator(".crowd").all_inner_texts())) == len(fleet) + 1
        page.locator(".crowd").nth(40).click()
        expect(page.locator(".crowd")).to_have_count(0)
