"""The results in real QGIS, headless."""

import json

import geopandas
import numpy as np
import pytest
from PIL import Image

import planespotter
from planespotter.raster.patches import rect_around
from planespotter.results.styles import KIND_COLOURS
from planespotter.training.synthetic.airport import draw_airport
from tests.kit import headless_qgis as qgis
from tests.kit.scenes import command, shapes_on_globe, write_scene

AIRCRAFT = [
    "aircraft.parquet",
    "aircraft.geojson",
    "aircraft.gpkg|layername=aircraft",
    "cut.gpkg|layername=aircraft",
    "cut.geojson",
]
OTHERS = ["scenes.parquet", "aircraft.gpkg|layername=searched", "change.gpkg"]


@pytest.fixture(scope="module")
def opened(airport, tmp_path_factory):
    qgis.require()
    out = tmp_path_factory.mktemp("qgis")
    scene = write_scene(out / "in/a_20240501.tif", airport.pixels)
    write_scene(out / "in/a_20240502.tif", draw_airport(absent=range(5)).pixels)
    planespotter.detect(out / "in", out)
    for words in (
        ["export", "-o", out / "cut.gpkg"],
        ["export", "-o", out / "cut.geojson"],
        ["change"],
    ):
        assert command(words[0], out, *words[1:]).exit_code == 0
    sources = (f"{out}/{name}" for name in AIRCRAFT + OTHERS)
    shown = qgis.run(out, "python", qgis.KIT / "qgis_probe.py", scene, out, *sources)
    return out, json.loads(shown.splitlines()[-1])


def drawn(out, name):
    return np.asarray(Image.open(out / f"{name}.png").convert("RGB"))


def test_every_layer_has_its_crs_its_rows_and_its_style(opened):
    crss, counts, renderers = zip(*opened[1], strict=True)
    assert set(crss) <= {"EPSG:4326", "OGC:CRS84"}
    assert counts == (39,) * 5 + (2, 2, 22)
    assert set(renderers) == {"RuleRenderer"}


@pytest.mark.parametrize("number", range(len(AIRCRAFT)), ids=AIRCRAFT)
def test_outlines_follow_each_aircraft_its_kind_and_the_clock(number, opened, airport):
    first, second = (drawn(opened[0], f"{number}-2024-05-0{day}") for day in (1, 2))
    found = geopandas.read_parquet(opened[0] / "aircraft.parquet").sort_values("acquired")
    for index in (0, 9, 21):
        kind = found.kind[found.contains(shapes_on_globe(airport.boxes)[index].centroid)].iloc[0]
        box, (angle, length, _) = airport.boxes[index], airport.poses[index]
        near = first[rect_around(box).grown(6).slices].astype(int)
        assert (np.abs(near - list(bytes.fromhex(KIND_COLOURS[kind][1:]))).max(axis=-1) < 40).any()
        # The outline is narrow at the nose, and as wide as a tailplane at the other end.
        rows, columns = np.nonzero(near.max(axis=-1) > 100)
        along = columns * np.cos(angle) + rows * np.sin(angle)
        across = rows * np.cos(angle) - columns * np.sin(angle)
        assert np.ptp(along) == pytest.approx(length, rel=0.15)
        nose, tail = along > along.max() - length / 10, along < along.min() + length / 10
        assert np.ptp(across[nose]) < np.ptp(across[tail]) / 1.5
    assert not second[rect_around(airport.boxes[0]).slices].any()
