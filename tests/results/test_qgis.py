"""The results in real QGIS, headless."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import planespotter
from planespotter.geo import boxes
from planespotter.results.styles import SCORE_COLOURS
from planespotter.training.synthetic.airport import draw_airport
from tests.kit.scenes import command, write_scene

QGIS = Path(os.environ.get("QGIS_PREFIX", Path(__file__).parents[2] / "build/qgis"))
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
    if not (QGIS / "bin/qgis").exists():
        pytest.skip("needs QGIS: run `make qgis`")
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
    environment = {
        "HOME": str(out),
        "QT_QPA_PLATFORM": "offscreen",
        "CPL_GCE_SKIP": "YES",
        "QGIS_PREFIX_PATH": str(QGIS),
        "PROJ_DATA": str(QGIS / "share/proj"),
        "GDAL_DATA": str(QGIS / "share/gdal"),
        "GDAL_DRIVER_PATH": str(QGIS / "lib/gdalplugins"),
        "PYTHONPATH": str(QGIS / "share/qgis/python"),
    }
    probe = [QGIS / "bin/python", Path(__file__).parents[1] / "kit/qgis_probe.py", scene, out]
    shown = subprocess.run(
        [*probe, *(f"{out}/{name}" for name in AIRCRAFT + OTHERS)],
        env=environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    return out, json.loads(shown.stdout.splitlines()[-1])


def drawn(out, name):
    return np.asarray(Image.open(out / f"{name}.png").convert("RGB"))


def test_every_layer_has_its_crs_its_rows_and_its_style(opened):
    crss, counts, renderers = zip(*opened[1], strict=True)
    assert set(crss) <= {"EPSG:4326", "OGC:CRS84"}
    assert counts == (39,) * 5 + (2, 2, 22)
    assert set(renderers) == {"RuleRenderer"}


@pytest.mark.parametrize("number", range(len(AIRCRAFT)), ids=AIRCRAFT)
def test_outlines_and_arrows_lie_on_the_aircraft_and_follow_the_clock(number, opened, airport):
    first, second = (drawn(opened[0], f"{number}-2024-05-0{day}") for day in (1, 2))
    assert (first == tuple(bytes.fromhex(SCORE_COLOURS[0][1][1:]))).all(axis=-1).any()
    for box in airport.boxes[:5]:
        x, y = boxes.centres(box).astype(int)
        assert first[y - 3 : y + 3, x - 3 : x + 3].any()
        assert first[y, int(box[0]) - 8 : int(box[0]) + 5].any()
        assert not second[y - 40 : y + 40, x - 40 : x + 40].any()
    # An arrow is widest in its front half: these noses point up, down and right.
    for index in (0, 9, 21):
        x, y = boxes.centres(airport.boxes[index]).astype(int)
        rows, columns = np.nonzero(first[y - 14 : y + 14, x - 14 : x + 14].max(axis=-1) > 100)
        angle = airport.poses[index, 0]
        along = columns * np.cos(angle) + rows * np.sin(angle)
        across = rows * np.cos(angle) - columns * np.sin(angle)
        front = along > (along.min() + along.max()) / 2
        assert np.ptp(across[front]) > np.ptp(across[~front])
