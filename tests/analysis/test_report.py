import geopandas
from playwright.sync_api import expect

import planespotter
from planespotter.training.synthetic.airport import draw_airport
from tests.kit.results import scene, store, unsearched
from tests.kit.scenes import command, shapes_on_globe, write_scene
from tests.kit.servers import browsing

NAME = "</td><script>alert(1)</script>"


def test_the_report_in_a_browser(airport, tmp_path):
    write_scene(tmp_path / "in/a_20240501.tif", airport.pixels)
    write_scene(tmp_path / "in/a_20240503.tif", draw_airport(absent=[0, 1, 2]).pixels)
    write_scene(tmp_path / "in/a_20240504.tif", airport.pixels[:, :250])
    (tmp_path / "in/<b>broken.tif").write_text("")
    command("detect", tmp_path / "in", "-o", tmp_path / "out")
    shapes = shapes_on_globe([[0, 0, 1280, 1100], [0, 1150, 1280, 1280]])
    geopandas.GeoDataFrame({"airport": [NAME, "Meadow"]}, geometry=shapes, crs=4326).to_file(
        tmp_path / "own.gpkg"
    )
    assert command("report", tmp_path / "out", "--airports", tmp_path / "own.gpkg").exit_code == 0
    with browsing() as page:
        page.goto((tmp_path / "out/report.html").as_uri())
        expect(page.get_by_role("heading", name=NAME)).to_be_visible()
        for text in (
            "<b>broken.tif",
            "the file is empty",
            "0 arrived, 3 left, 19 stayed",
            "Meadow",
        ):
            expect(page.get_by_text(text).first).to_be_visible()
        expect(page.locator(".views tr", has_text="2024-05-04")).to_contain_text("at least")
        expect(page.locator("polygon.left")).to_have_count(3)
        expect(page.locator(".close-ups img")).to_have_count(6)
        expect(page.locator(".picture image")).to_have_count(2)
        expect(page.locator("script")).to_have_count(0)
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 28)")


def test_a_folder_with_no_aircraft_or_no_search_still_has_a_report(tmp_path):
    store(tmp_path, unsearched("a.tif", "unsuitable", "too coarse"))
    command("report", tmp_path)
    assert "too coarse" in (tmp_path / "report.html").read_text()
    store(tmp_path, scene("b.tif", day=None))
    command("report", tmp_path)
    assert "PMDY" in (tmp_path / "report.html").read_text()


def test_a_replaced_scene_is_never_shown_under_old_marks(airport, tmp_path):
    planespotter.detect(write_scene(tmp_path / "a.tif", airport.pixels), tmp_path / "out")
    write_scene(tmp_path / "a.tif", airport.pixels[::-1])
    command("report", tmp_path / "out")
    assert "can no longer be read" in (tmp_path / "out/report.html").read_text()
