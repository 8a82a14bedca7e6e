import geopandas
import numpy as np
import pandas as pd
import pytest

import planespotter
from benchmarks.bench import Bench
from benchmarks.light import lone_light, near
from planespotter.model import machine
from planespotter.model.folder import SHIPPED_MODEL
from tests.kit.scenes import command, nearest_m


def test_the_naip_scene_gives_exactly_its_airliner(shared):
    found = planespotter.detect(shared / "scenes" / "naip_2020_joined.tif")
    assert len(found) == 1
    assert nearest_m(np.array([[-116.49607, 33.82257]]), found) < 10


def test_no_public_raster_fails_or_gives_a_false_alarm(shared, tmp_path):
    assert command("detect", shared / "scenes", shared / "formats", "-o", tmp_path).exit_code == 0
    scenes = pd.read_parquet(tmp_path / "scenes.parquet")
    assert set(scenes.status) == {"done", "unsuitable"}
    assert scenes.reason[scenes.status == "unsuitable"].notna().all()
    assert (
        geopandas.read_parquet(tmp_path / "aircraft.parquet").scene.str.contains("naip_2020").all()
    )


def test_light_aircraft_alone_in_a_town_are_found(shared, tmp_path):
    bench, scenes = Bench(shared.parent, tmp_path, "val", SHIPPED_MODEL), tmp_path / "scenes"
    assert near(lone_light(bench, scenes, 0.5), planespotter.detect(scenes)).sum() >= 80


@pytest.mark.parametrize(("runtime", "precision"), [("tensorflow", "float32"), ("litert", "int8")])
def test_the_runtimes_agree_on_real_scenes(shared, tmp_path, monkeypatch, runtime, precision):
    scenes = Bench(shared.parent, tmp_path, "val", SHIPPED_MODEL).scenes("nwpu")
    monkeypatch.setenv(machine.PRECISION, "float32")
    expected = planespotter.detect(scenes, runtime="litert")
    monkeypatch.setenv(machine.PRECISION, precision)
    found = planespotter.detect(scenes, runtime=runtime)
    same = (nearest_m(expected[["lon", "lat"]].to_numpy(), found) < 2).sum()
    assert same >= 0.98 * max(len(found), len(expected)) > 140


@pytest.mark.parametrize(
    ("dataset", "recall", "precision"), [("nwpu", 0.98, 0.95), ("hrplanes", 0.94, 0.97)]
)
def test_floors_on_real_labelled_scenes(shared, tmp_path, dataset, recall, precision):
    bench = Bench(shared.parent, tmp_path, "val", SHIPPED_MODEL)
    figures, _ = bench.score(scenes := bench.scenes(dataset), scenes / "truth.geojson")
    assert figures["recall"] >= recall
    assert figures["precision"] >= precision
    assert figures["duplicates"] == 0
