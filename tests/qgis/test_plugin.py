"""The plug-in in real QGIS, from its ZIP."""

import json
import shutil

import geopandas
import pandas as pd
import pytest

from planespotter.training.synthetic.airport import draw_airport
from tests.kit import headless_qgis as qgis
from tests.kit.scenes import command, wide_scene, write_scene


@pytest.fixture
def plugins(tmp_path):
    qgis.require()
    assert command("qgis-plugin", "-o", tmp_path / "planespotter.zip").exit_code == 0
    folder = tmp_path / ".local/share/QGIS/QGIS3/profiles/default/python/plugins"
    shutil.unpack_archive(tmp_path / "planespotter.zip", folder)
    return folder


@pytest.mark.usefixtures("plugins")
def test_it_runs_in_qgis_process(airport_file, tmp_path):
    qgis.run(tmp_path, "qgis_process", "plugins", "enable", "planespotter_qgis")
    out = tmp_path / "found.gpkg"
    qgis.run(
        tmp_path,
        "qgis_process",
        "run",
        "planespotter:detect",
        "--",
        f"INPUT={airport_file}",
        f"OUTPUT={out}",
    )
    assert len(geopandas.read_file(out, layer="aircraft")) == 22


def test_an_analyst_searches_edits_counts_and_cancels(plugins, airport, tmp_path):
    scene = write_scene(tmp_path / "in/a_20240501.tif", airport.pixels)
    write_scene(tmp_path / "in/a_20240502.tif", draw_airport(absent=range(5)).pixels)
    wide = wide_scene(tmp_path / "wide/0.tif", airport)
    for number in range(1, 60):
        wide.with_stem(str(number)).hardlink_to(wide)
    said = qgis.run(
        tmp_path, "python", qgis.KIT / "qgis_analyst.py", plugins, scene, wide.parent, tmp_path
    )
    assert json.loads(said.splitlines()[-1]) == {
        "in the extent": [9, "RuleRenderer"],
        "opened": [[1, "RuleRenderer"], [22, "RuleRenderer"]],
        "change": ["RuleRenderer"],
        "cancelled": True,
    }
    counts = pd.read_csv(tmp_path / "counts.csv")
    assert counts[["found", "reviewed", "kind_fighter"]].values.tolist() == [[23, 4, 1], [17, 0, 0]]
    assert "It died" in command("status", tmp_path / "cancelled").stdout
