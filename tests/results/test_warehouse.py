"""Runs the recipes of docs/warehouse.md as they are written."""

import json
import os
import re
import subprocess
from pathlib import Path

import duckdb
import jsonschema
import pyarrow.parquet as pq
import pytest

import planespotter
from tests.kit.buckets import free_port
from tests.kit.headless_qgis import PREFIX
from tests.kit.scenes import command, write_scene

PAGE = (Path(__file__).parents[2] / "docs/warehouse.md").read_text()


def recipe(title):
    return re.search(rf"## {title}\n.*?```\w+\n(.*?)```", PAGE, re.S)[1]


@pytest.fixture(scope="module")
def exported(airport, tmp_path_factory):
    folder = tmp_path_factory.mktemp("warehouse")
    planespotter.detect(write_scene(folder / "a_20240501.tif", airport.pixels), folder / "results")
    assert command("export", folder / "results", "-o", folder / "aircraft.parquet").exit_code == 0
    return folder


def test_duckdb(exported, monkeypatch):
    monkeypatch.chdir(exported)
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    counts = database.execute(recipe("DuckDB")).df()
    assert (counts.found.sum(), set(counts.day.astype(str))) == (22, {"2024-05-01"})


def test_postgis(exported, tmp_path):
    if not list(PREFIX.glob("share/**/postgis.control")):
        pytest.skip("needs PostGIS: run `make qgis`")
    environment = {
        "PATH": f"{PREFIX}/bin:/usr/bin:/bin",
        "PROJ_DATA": f"{PREFIX}/share/proj",
        "GDAL_DRIVER_PATH": f"{PREFIX}/lib/gdalplugins",
        "PGDATA": str(tmp_path / "data"),
        "PGHOST": "127.0.0.1",
        "PGPORT": str(free_port()),
        "PGUSER": "postgres",
    }

    def run(line):
        return subprocess.check_output(line, shell=True, cwd=exported, env=environment, text=True)

    as_user = "unshare --map-user=65534 " * (os.geteuid() == 0)  # PostgreSQL refuses root
    if as_user and subprocess.run(f"{as_user}true", shell=True).returncode:
        pytest.skip("needs a user other than root, or user namespaces")
    run(f"{as_user}initdb --username postgres --no-sync")
    run(f"{as_user}pg_ctl start --log {tmp_path}/log -o \"-h 127.0.0.1 -k ''\"")
    try:
        run("psql -c 'CREATE EXTENSION postgis'")
        run(recipe("PostGIS") * 2)
        near = "ST_DWithin(geometry::geography, ST_Point(lon, lat, 4326)::geography, 0)"
        assert (
            run(f"psql -Atc 'SELECT count(DISTINCT id), count(*) FROM aircraft WHERE {near}'")
            == "22|22\n"
        )
    finally:
        run(f"{as_user}pg_ctl stop --mode immediate")


@pytest.mark.parametrize("name", ["aircraft", "results/aircraft", "results/scenes"])
def test_the_metadata_meets_the_geoparquet_schema(exported, name):
    if not (schema := os.environ.get("GEOPARQUET_SCHEMA")):
        pytest.skip("set GEOPARQUET_SCHEMA to a copy of geoparquet.org/releases/v1.1.0/schema.json")
    metadata = json.loads(pq.read_metadata(exported / f"{name}.parquet").metadata[b"geo"])
    jsonschema.validate(metadata, json.loads(Path(schema).read_text()))
