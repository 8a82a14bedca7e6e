"""The files meet their specs, and agree with each other."""

import json

import geopandas
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely

import planespotter
from planespotter.schemas.columns import AIRCRAFT_SCHEMA, SCENES_SCHEMA
from tests.kit.scenes import noise, write_scene


@pytest.fixture(scope="module")
def out(airport, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    planespotter.detect(
        write_scene(folder / 'say "hi"_20240531T104200.tif', airport.pixels), folder / "out"
    )
    return folder / "out"


@pytest.mark.parametrize(
    ("name", "schema"), [("aircraft", AIRCRAFT_SCHEMA), ("scenes", SCENES_SCHEMA)]
)
def test_geoparquet_1_1(out, name, schema):
    file = pq.ParquetFile(out / f"{name}.parquet")
    assert set(file.metadata.metadata) == {b"geo"}  # more, and QGIS finds no CRS
    geo = json.loads(file.metadata.metadata[b"geo"])
    column, table = geo["columns"][geo["primary_column"]], file.read()
    shapes = shapely.from_wkb(table["geometry"])
    assert (geo["version"], column["encoding"]) == ("1.1.0", "WKB")
    assert column["geometry_types"] == sorted({shape.geom_type for shape in shapes})
    assert column["bbox"] == list(shapely.total_bounds(shapes))
    assert column["covering"]["bbox"]["ymax"] == ["bbox", "ymax"]
    assert [tuple(bbox.values()) for bbox in table["bbox"].to_pylist()] == [
        shape.bounds for shape in shapes
    ]
    assert file.metadata.row_group(0).column(0).compression == "ZSTD"
    assert table.column_names == [*schema.names, "bbox"]
    assert geopandas.read_parquet(out / f"{name}.parquet").crs == "OGC:CRS84"


def test_geojson_follows_rfc_7946(out):
    document = json.loads((out / "aircraft.geojson").read_bytes(), parse_constant=pytest.fail)
    assert set(document) == {"type", "features"}
    for feature in document["features"]:
        (ring,) = feature["geometry"]["coordinates"]
        assert (len(ring), ring[0], shapely.LinearRing(ring).is_ccw) == (5, ring[-1], True)
    assert document["features"][0]["properties"]["acquired"] == "2024-05-31T10:42:00Z"


def test_the_files_agree(out):
    parquet, geojson = (
        geopandas.read_parquet(out / "aircraft.parquet"),
        geopandas.read_file(out / "aircraft.geojson"),
    )
    geojson = geojson.astype({"airport": parquet.airport.dtype})  # all null, and so untyped
    pd.testing.assert_frame_equal(parquet.to_wkb(), geojson.to_wkb(), check_dtype=False)
    run = json.loads((out / "run.json").read_text())
    assert run["format_version"] == 2
    assert (
        run["totals"]["aircraft"]
        == pd.read_parquet(out / "scenes.parquet").aircraft.sum()
        == len(parquet)
        > 0
    )
    assert set(parquet.model) == {run["model"]}


def test_finding_nothing_still_writes_every_file(tmp_path):
    found = planespotter.detect(write_scene(tmp_path / "field.tif", noise()), tmp_path / "out")
    assert list(found.columns) == AIRCRAFT_SCHEMA.names
    assert geopandas.read_parquet(tmp_path / "out" / "aircraft.parquet").empty
    assert json.loads((tmp_path / "out" / "aircraft.geojson").read_text())["features"] == []
    assert pd.read_parquet(tmp_path / "out" / "scenes.parquet")[
        ["status", "aircraft"]
    ].values.tolist() == [["done", 0]]
