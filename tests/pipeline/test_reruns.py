"""A second run into the same folder."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import geopandas
import pandas as pd
import pytest
import rasterio.shutil
from affine import Affine

import planespotter
from planespotter.model.folder import SHIPPED_MODEL, read_description, write_description
from planespotter.training.synthetic.airport import GRID
from planespotter.transforms.metrics import listening
from tests.kit.scenes import command, noise, process, rows, shapes_on_globe, wide_scene, write_scene


@pytest.fixture
def archive(airport_file, tmp_path):
    (tmp_path / "archive").mkdir()
    shutil.copy(airport_file, tmp_path / "archive")
    return tmp_path / "archive"


def run(*arguments, **options):
    """Return the aircraft, and how many blocks were searched for them."""
    counts = []
    with listening(lambda name, _: counts.append(name)):
        return planespotter.detect(*arguments, **options), counts.count("blocks_searched")


def test_only_new_and_changed_scenes_are_searched(archive, tmp_path):
    first, _ = run(archive, tmp_path / "out")
    write_scene(archive / "field.tif", noise())
    second, blocks = run(archive, tmp_path / "out")
    assert (blocks, second.equals(first)) == (1, True)
    write_scene(archive / "airport.tif", noise())
    third, blocks = run(archive, tmp_path / "out")
    assert (blocks, len(third)) == (1, 0)


def test_a_new_threshold_needs_no_search(archive, tmp_path):
    loose, _ = run(archive, tmp_path / "out", threshold=0.05)
    threshold = loose.score.median()
    strict, blocks = run(archive, tmp_path / "out", threshold=threshold)
    assert blocks == 0
    assert list(strict.id) == list(loose.id[loose.score >= threshold])


def test_a_moved_scene_keeps_its_ids_and_one_row(archive, tmp_path):
    before, _ = run(archive, tmp_path / "out")
    after, blocks = run(archive.rename(tmp_path / "moved"), tmp_path / "out")
    assert (blocks, list(after.id)) == (0, list(before.id))
    assert list(pd.read_parquet(tmp_path / "out" / "scenes.parquet").scene) == [
        str(tmp_path / "moved" / "airport.tif")
    ]


def test_results_outlive_their_scene(archive, tmp_path):
    before, _ = run(archive, tmp_path / "out")
    (archive / "airport.tif").unlink()
    result = command(
        "detect",
        archive / "airport.tif",
        write_scene(archive / "field.tif", noise()),
        "-o",
        tmp_path / "out",
    )
    assert result.exit_code == 3
    assert list(pd.read_parquet(tmp_path / "out" / "aircraft.parquet").id) == list(before.id)


def test_a_changed_search_stops_then_keeps_or_reprocesses(archive, tmp_path):
    out, model = tmp_path / "out", shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    write_description(model, read_description(model).model_copy(update={"calibration": (1, 2)}))
    old, _ = run(archive, out)
    before = (out / "run.json").read_text()
    with pytest.raises(
        planespotter.UsageError, match=r"--model was .*0\.4 km2, under 0.01 core-hours.*keep"
    ):
        run(archive, out, model=model)
    assert (out / "run.json").read_text() == before

    write_scene(archive / "field.tif", noise())
    kept, blocks = run(archive, out, model=model, on_change="keep")
    assert (blocks, kept.equals(old), rows(out, "scenes").model.nunique()) == (1, True, 2)
    (archive / "airport.tif").chmod(0o600)
    assert run(archive, out, model=model)[1] == 0
    assert "has a break" in command("status", out).stdout

    new, blocks = run(archive, out, model=model, on_change="reprocess")
    assert (blocks, rows(out, "scenes").model.nunique(), set(new.model) & set(old.model)) == (
        1,
        1,
        set(),
    )
    assert "has a break" not in command("status", out).stdout
    back, blocks = run(archive, out, on_change="reprocess")
    assert (blocks, back.equals(old)) == (1, True)  # the first model's part was never deleted


def test_an_idle_night_loads_neither_beam_nor_the_model(archive, tmp_path):
    run(archive, tmp_path / "out")
    result = process(
        "detect",
        archive,
        "-o",
        tmp_path / "out",
        capture_output=True,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert result.stdout.startswith("1 scene: 1 done (1 earlier).\n22 aircraft")
    assert not {"apache_beam", "tensorflow"} & set(result.stderr.split())


def test_a_changed_sidecar_is_a_changed_scene(airport, tmp_path):
    scene = write_scene(tmp_path / "a.png", airport.pixels, driver="PNG", worldfile="yes")
    (tmp_path / "a.png.aux.xml").unlink()
    before, _ = run(scene, tmp_path / "out", crs="EPSG:32631")
    (tmp_path / "a.wld").write_text("0.5\n0\n0\n-0.5\n600000\n55000\n")
    moved, _ = run(scene, tmp_path / "out", crs="EPSG:32631")
    rezoned, _ = run(scene, tmp_path / "out", crs="EPSG:32632")
    assert [round(each.lon.mean()) for each in (before, moved, rezoned)] == [3, 4, 10]


def test_a_reprocessed_scene_supersedes_the_older(airport, tmp_path):
    for name in (
        "m_3311613_se_11_060_20200526_20200901",
        "m_3311613_se_11_060_20200526_20210101",
        "m_3311613_se_11_060_20220526",
    ):
        run(write_scene(tmp_path / f"{name}.tif", airport.pixels), tmp_path / "out")
    scenes = rows(tmp_path / "out", "scenes")
    assert list(scenes.status) == ["unsuitable", "done", "done"]
    assert scenes.reason[0] == f"superseded by {scenes.scene[1]}."
    assert len(rows(tmp_path / "out")) == 44


def test_forget_holds_until_undone(archive, tmp_path):
    out = tmp_path / "out"
    write_scene(archive / "field.tif", noise())
    before, _ = run(archive, out)
    assert command("forget", out, "other.tif").exit_code == 2
    assert command("forget", out, "airport.tif").exit_code == 0
    (archive / "airport.tif").chmod(0o600)
    assert "withdrawn" in command("detect", archive, "-o", out).stderr
    assert (len(rows(out)), rows(out, "scenes").geometry.isna().tolist()) == (0, [True, False])
    assert command("forget", out, archive / "airport.tif", "--undo").exit_code == 0
    after, blocks = run(archive, out)
    assert (blocks, after.equals(before)) == (0, True)


def test_dates_select_scenes_and_the_rest_are_counted(tmp_path):
    for name in ("a_20240430", "b_20240501", "c_20240531T235959", "d_20240601", "undated"):
        write_scene(tmp_path / "in" / f"{name}.tif", noise())
    for _ in range(2):
        result = command(
            "detect",
            tmp_path / "in",
            "-o",
            tmp_path / "out",
            "--since",
            "2024-05-01",
            "--until",
            "2024-05-31",
        )
        assert "3 left out" in result.stdout
        assert [scene.split("/")[-1][0] for scene in rows(tmp_path / "out", "scenes").scene] == [
            "b",
            "c",
        ]


def test_a_newer_format_is_refused(archive, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(planespotter.UsageError, match="newer"):
        run(archive, tmp_path)


def test_a_scene_that_cannot_be_read_keeps_its_rows(airport_file, tmp_path, web):
    tile = shutil.copy(airport_file, tmp_path / "tile.tif")
    shutil.copy(airport_file, tmp_path / "signed_20240501.tif")
    rasterio.shutil.copy(tile, tmp_path / "mosaic_20240601.vrt", driver="VRT")
    words = (
        "detect",
        tmp_path / "mosaic_20240601.vrt",
        f"{web.url}/signed_20240501.tif?sig=1",
        "-o",
        tmp_path / "out",
    )
    assert command(*words).exit_code == 0
    before = rows(tmp_path / "out")
    tile.unlink()
    (tmp_path / "signed_20240501.tif").unlink()
    result = command(*words)
    assert (result.exit_code, result.stderr.count("earlier results are kept")) == (3, 2)
    assert (len(before), rows(tmp_path / "out").equals(before)) == (44, True)


def test_the_folder_remembers_the_crs_and_the_dates(airport, tmp_path):
    scene, out = write_scene(tmp_path / "in/a.tif", airport.pixels, crs=None), tmp_path / "out"
    (tmp_path / "dates.csv").write_text("scene,acquired\na.tif,2024-05-01\nb.tif,2024-06-01")
    with pytest.warns(planespotter.SceneWarning, match=r"b\.tif \(line 3\)"):
        first, _ = run(scene, out, crs="EPSG:32631", dates=tmp_path / "dates.csv")
    assert run(scene, out)[1] == 0
    scene.touch()
    shutil.copy(scene, tmp_path / "in/b.tif")
    found, _ = run(tmp_path / "in", out, since="2024-01-01")
    assert found[: len(first)].equals(first)
    assert found.acquired.dt.month.value_counts().to_dict() == {5: 22, 6: 22}
    assert run(tmp_path / "in", out)[1] == 0


def test_a_users_own_files_are_not_replaced(archive, tmp_path):
    (tmp_path / "aircraft.geojson").write_text("mine")
    result = command("detect", archive, "-o", tmp_path)
    assert (result.exit_code, (tmp_path / "aircraft.geojson").read_text()) == (2, "mine")


def test_edits_to_the_geopackage_are_never_lost(archive, tmp_path):
    out = tmp_path / "out"
    run(archive, out)
    count = "SELECT count(*) FROM aircraft"
    with closing(sqlite3.connect(out / "aircraft.gpkg", isolation_level=None)) as editor:
        editor.execute("PRAGMA journal_mode = WAL")
        editor.execute("DELETE FROM aircraft WHERE fid > 2")
        write_scene(archive / "field.tif", noise(), transform=GRID @ Affine.translation(9e3, 0))
        assert "open in another program" in command("detect", archive, "-o", out).stderr
        assert editor.execute(count).fetchone() == (2,)
    assert "had been edited" in command("detect", archive, "-o", out).stderr
    counts = {
        file.name[:15]: len(geopandas.read_file(file, layer="aircraft"))
        for file in out.glob("*.gpkg")
    }
    assert counts == {"aircraft.gpkg": 22, "aircraft-edited": 2}
    assert command("detect", archive, "-o", out, "--threshold", 0.3).stderr == ""


def test_a_new_version_of_the_algorithm_is_a_break(archive, tmp_path, monkeypatch):
    run(archive, tmp_path / "out")
    monkeypatch.setattr("planespotter.schemas.run.ALGORITHM_VERSION", 99)
    with pytest.raises(planespotter.UsageError, match="way of searching has changed"):
        run(archive, tmp_path / "out")


def test_widening_the_area_searches_only_the_new_ground(airport, tmp_path):
    scene, out = wide_scene(tmp_path / "wide.tif", airport, blocks=2), tmp_path / "out"
    for name, right in (("west", 1280), ("more", 2560)):
        geopandas.GeoSeries(shapes_on_globe([[0, 0, right, 480]]), crs=4326).to_file(
            tmp_path / f"{name}.gpkg"
        )
    west, _ = run(scene, out, aoi=tmp_path / "west.gpkg")
    more, blocks = run(scene, out, aoi=tmp_path / "more.gpkg")
    assert (len(more), blocks, set(west.id) < set(more.id)) == (2 * len(west), 1, True)
    assert run(scene, out, aoi=tmp_path / "west.gpkg")[1] == 0
    assert len(rows(out)) == len(more)
    whole, _ = run(scene, out)
    assert sorted(whole.id) == sorted(planespotter.detect(scene).id)
    assert rows(out, "scenes").searched_km2[0] == pytest.approx(6400 * 480 * 0.25e-6, rel=0.01)
