"""Edits to an exported GeoPackage come back as decisions."""

import sqlite3
from contextlib import closing

import geopandas
import pyogrio
import pytest

from planespotter.results.folder import ResultFolder
from planespotter.review.selection import Selection
from tests.kit.results import outline, places, plane_at, scene, store
from tests.kit.scenes import command

FLEET = [plane_at(100 * x, 0, score=0.9 - x / 100) for x in range(3)]


@pytest.fixture
def out(tmp_path):
    store(tmp_path / "out", scene("a.tif", FLEET, 1), scene("b.tif", FLEET, 2))
    return tmp_path / "out"


def exported(out, *words):
    assert command("export", out, "-o", out.parent / "a.gpkg", *words).exit_code == 0
    return out.parent / "a.gpkg"


def delete(file, condition):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"DELETE FROM aircraft WHERE {condition}")


def add(file, box, **columns):
    layer = geopandas.GeoDataFrame([columns], geometry=[outline(box)], crs=4326)
    pyogrio.write_dataframe(layer, file, "aircraft", append=True, promote_to_multi=True)


def now(out, day):
    table = Selection.of(ResultFolder.at(str(out))).table().to_pandas()
    return places(table[table.acquired.dt.day == day])


def test_only_what_was_exported_counts_as_deleted_and_a_second_import_adds_nothing(out):
    file = exported(out, "--until", "2024-05-01")
    store(out, scene("c.tif", FLEET, 3))
    delete(file, "fid = 2")
    add(file, (280, -20, 320, 20), kind="Wide-body")
    assert "1 deleted, 1 added" in command("import-edits", out, file).stdout
    assert "No new edits" in command("import-edits", out, file).stdout
    assert [now(out, day) for day in (1, 2, 3)] == [
        [(0, 0), (200, 0), (300, 0)],
        *[[(0, 0), (100, 0), (200, 0)]] * 2,
    ]
    delete(file, "id IS NULL")
    assert "1 deleted" in command("import-edits", out, file).stdout
    assert now(out, 1) == [(0, 0), (200, 0)]


def test_a_pasted_copy_is_a_new_aircraft_and_the_folders_own_geopackage_serves(out):
    first = geopandas.read_file(file := out / "aircraft.gpkg", layer="aircraft").iloc[0]
    add(file, (-20, 80, 20, 120), id=first.id, acquisition=first.acquisition)
    assert "1 added." in command("import-edits", out, file).stdout
    assert now(out, 1) == [(0, 0), (0, 100), (100, 0), (200, 0)]


@pytest.mark.parametrize(
    ("box", "columns", "cause"),
    [
        ((280, -20, 320, 20), {}, "several dates show it"),
        ((9280, -20, 9320, 20), {}, "outside the ground"),
        ((-450, -450, 450, 450), {}, "1 to 400 m"),
        ((280, -20, 320, 20), {"acquisition": "sat-20240501", "kind": "zeppelin"}, "not a kind"),
    ],
)
def test_an_unclear_edit_is_named_and_nothing_is_saved(out, box, columns, cause):
    delete(file := exported(out), "fid = 1")
    add(file, box, **columns)
    result = command("import-edits", out, file)
    assert (result.exit_code, cause in result.stderr, (out / "review").exists()) == (2, True, False)


def test_a_file_saved_anew_is_refused(out):
    geopandas.read_file(exported(out), layer="aircraft")[1:].to_file(
        out.parent / "b.gpkg", layer="aircraft"
    )
    assert (
        "no record of what was exported"
        in command("import-edits", out, out.parent / "b.gpkg").stderr
    )
