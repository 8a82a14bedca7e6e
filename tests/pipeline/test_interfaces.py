"""The Python function and the Beam transform."""

import shutil
import threading

import apache_beam as beam
import geopandas
import numpy as np
import pytest
import shapely
from apache_beam.testing.util import assert_that, equal_to

import planespotter
from planespotter.geo import boxes
from planespotter.raster.reader import Reader
from planespotter.transforms import detect_blocks
from tests.kit.scenes import nearest_m, noise, on_globe, shapes_on_globe, write_scene


def test_detect_finds_and_measures_the_drawn_aircraft(airport, airport_file):
    found = planespotter.detect(airport_file)
    assert (len(found), found.crs) == (len(airport.boxes), "EPSG:4326")
    for shape, (angle, length_px, span_px) in zip(
        shapes_on_globe(airport.boxes), airport.poses, strict=True
    ):
        (row,) = found[found.contains(shape.centroid)].itertuples()
        assert row.geometry.intersection(shape).area / row.geometry.union(shape).area > 0.6
        assert np.cos(np.radians(row.heading_deg - 90) - angle) > np.cos(np.radians(10))
        assert row.wingspan_m == pytest.approx(span_px / 2, rel=0.2)
        assert row.length_m == pytest.approx(
            length_px / 2, rel=0.2, abs=2.7
        )  # light ones read long


def test_scenes_that_were_not_searched_are_never_silent(airport_file, tmp_path):
    with pytest.warns(planespotter.SceneWarning, match="gone.tif: no such file"):
        planespotter.detect([airport_file, tmp_path / "gone.tif"])
    with pytest.raises(planespotter.SceneError, match="no such file"):
        planespotter.detect(tmp_path / "gone.tif")


def test_the_transform_agrees_with_detect(airport_file, tmp_path):
    expected = list(planespotter.detect(airport_file).score)
    with beam.Pipeline("FnApiRunner") as pipeline:
        scenes = (
            pipeline
            | beam.Create([str(airport_file), str(tmp_path / "gone.tif")])
            | planespotter.DetectAircraft()
        )
        summary = scenes | beam.Map(
            lambda scene: (scene["status"], [row["score"] for row in scene["aircraft"]])
        )
        assert_that(summary, equal_to([("done", expected), ("failed", [])]))


def test_one_scenes_blocks_run_side_by_side(tmp_path, monkeypatch):
    real, both = detect_blocks.search_block, threading.Barrier(2, timeout=60)

    def meet_first(*arguments):
        both.wait()
        return real(*arguments)

    monkeypatch.setattr(detect_blocks, "search_block", meet_first)
    planespotter.detect(
        write_scene(tmp_path / "wide.tif", np.tile(noise(), (1, 100, 1)), tiled=True), workers=2
    )
    assert not both.broken


@pytest.mark.parametrize(
    ("name", "crs"),
    [("aoi.gpkg", 3857), ("aoi.shp", 32631), ("aoi.geojson", 4326), ("aoi.parquet", 4326)],
)
def test_only_the_area_of_interest_is_read_and_reported(
    airport, airport_file, tmp_path, monkeypatch, name, crs
):
    box = [900, 200, 1250, 350]
    layer = geopandas.GeoDataFrame(geometry=shapes_on_globe([box]), crs=4326).to_crs(crs)
    (layer.to_parquet if name.endswith("parquet") else layer.to_file)(tmp_path / name)
    real, windows = Reader.read, []
    monkeypatch.setattr(
        Reader, "read", lambda *given: windows.append(patch := real(*given)) or patch
    )
    planespotter.detect(airport_file)
    whole, windows[:] = sum(patch.pixels.size for patch in windows), []
    found = planespotter.detect(airport_file, tmp_path / "out", aoi=tmp_path / name)
    centres = boxes.centres(airport.boxes)
    inside = centres[shapely.contains_xy(shapely.box(*box), *centres.T)]
    assert len(found) == len(inside) == 4
    assert nearest_m(on_globe(inside), found).max() < 2
    assert sum(patch.pixels.size for patch in windows) < 0.6 * whole
    scene = geopandas.read_parquet(tmp_path / "out" / "scenes.parquet").iloc[0]
    assert scene.searched_km2 == pytest.approx(350 * 150 * 0.25e-6, rel=0.01)


def test_a_scene_outside_the_area_of_interest_is_not_done(airport_file, tmp_path):
    geopandas.GeoSeries([shapely.box(100, 40, 101, 41)], crs=4326).to_file(tmp_path / "far.gpkg")
    with pytest.raises(planespotter.SceneError, match="outside the area of interest"):
        planespotter.detect(airport_file, aoi=tmp_path / "far.gpkg")


def test_a_custom_model_folder_is_used(airport_file, tmp_path):
    from planespotter.model.folder import SHIPPED_MODEL, read_description, write_description

    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    write_description(folder, read_description(folder).model_copy(update={"max_gsd_m": 0.3}))
    with pytest.raises(planespotter.SceneError, match=r"needs 0\.3 m or finer"):
        planespotter.detect(airport_file, model=folder)


def test_the_transform_treats_its_inputs_as_one_delivery_and_one_pass(airport, tmp_path):
    pan, multi = (f"16OCT08192532-{kind}2AS-055712345010_01_P001.TIF" for kind in "PM")
    names = [pan, multi, "sat_20240501T235959.tif", "sat_20240502T000001.tif"]
    inputs = [str(write_scene(tmp_path / name, airport.pixels)) for name in names]
    with beam.Pipeline("FnApiRunner") as pipeline:
        scenes = pipeline | beam.Create(inputs) | planespotter.DetectAircraft()
        summary = scenes | beam.Map(lambda each: (each["status"], len(each["aircraft"])))
        assert_that(summary, equal_to([("done", 22), ("unsuitable", 0), ("done", 22), ("done", 0)]))


def test_the_job_measures_reading_and_inference(airport_file):
    pipeline = beam.Pipeline("FnApiRunner")
    _ = pipeline | beam.Create([str(airport_file)]) | planespotter.DetectAircraft()
    measured = {
        each.key.metric.name: each.committed
        for each in pipeline.run().metrics().query()["distributions"]
    }
    assert min(measured[name].sum for name in ("read_ms", "inference_ms", "batch_size")) > 0
    assert measured["candidates"].sum >= 22
