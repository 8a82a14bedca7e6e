import json

import geopandas
import pytest
from affine import Affine

import planespotter
from planespotter.results import aircraft
from planespotter.training.synthetic.airport import GRID
from tests.kit.scenes import command, rows, shapes_on_globe, write_scene


@pytest.fixture
def nights(airport, tmp_path, monkeypatch):
    """Five nights of 22 aircraft, side by side, in partitions of two nights."""
    monkeypatch.setattr(aircraft, "PARTITION_ROWS", 50)
    for day in range(1, 6):
        grid = GRID @ Affine.translation(2000 * day, 0)
        write_scene(tmp_path / "in" / f"night_2024050{day}.tif", airport.pixels, transform=grid)
        if day == 5:
            untouched = [
                file.stat().st_ino
                for file in sorted((tmp_path / "out" / "aircraft.parquet").iterdir())
            ]
        planespotter.detect(tmp_path / "in", tmp_path / "out")
    return tmp_path / "out", untouched


def test_a_night_rewrites_only_its_own_partition(nights, tmp_path):
    out, untouched = nights
    files = sorted((out / "aircraft.parquet").iterdir())
    assert [file.stat().st_ino for file in files[:2]] == untouched
    assert [len(geopandas.read_parquet(file)) for file in files] == [44, 44, 22]
    assert not (out / "aircraft.geojson").exists()
    planespotter.detect(tmp_path / "in", tmp_path / "at-once")
    assert rows(out).equals(rows(tmp_path / "at-once"))

    command("forget", out, "night_20240503.tif")
    assert files[0].stat().st_ino == untouched[0]
    assert len(rows(out)) == json.loads((out / "run.json").read_text())["totals"]["aircraft"] == 88
    files[0].unlink()
    command("detect", tmp_path / "in", "-o", out)
    assert len(rows(out)) == 88


def test_export_cuts_by_area_and_date(nights, tmp_path):
    out, _ = nights
    geopandas.GeoSeries(shapes_on_globe([[0, 900, 9500, 1200]]), crs=4326).to_file(
        tmp_path / "runways.gpkg"
    )
    for name in ("cut.geojson", "cut.gpkg", "cut.parquet"):
        assert (
            "3 aircraft"
            in command(
                "export",
                out,
                "-o",
                tmp_path / name,
                "--aoi",
                tmp_path / "runways.gpkg",
                "--since",
                "2024-05-02",
            ).stdout
        )
        cut = (geopandas.read_parquet if name.endswith("parquet") else geopandas.read_file)(
            tmp_path / name
        )
        assert (list(cut.acquired.dt.day), list(cut.count_geometries())) == ([2, 3, 4], [1] * 3)
    assert (
        "0 aircraft"
        in command("export", out, "-o", tmp_path / "none.gpkg", "--until", "2020-01-01").stdout
    )
    assert command("export", out, "-o", tmp_path / "cut.csv").exit_code == 2
    assert command("export", out, "-o", out / "scenes.parquet").exit_code == 2
