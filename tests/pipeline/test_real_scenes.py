import geopandas
import numpy as np
import pandas as pd
import pytest

import planespotter
from benchmarks.bench import Bench, searching_in_full
from benchmarks.light import lone_light, near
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


def test_no_light_aircraft_that_a_full_search_finds_alone_in_a_town_is_lost(shared, tmp_path):
    bench, scenes = Bench(shared.parent, tmp_path, "val", SHIPPED_MODEL), tmp_path / "scenes"
    centres = lone_light(bench, scenes, 0.5)
    full = searching_in_full(SHIPPED_MODEL, tmp_path / "model")
    in_full, default, quick = (
        near(centres, planespotter.detect(scenes, **choice))
        for choice in ({"model": full}, {}, {"quick": True})
    )
    assert in_full.sum() >= 80
    assert default[in_full].all()
    assert quick[in_full].mean() > 0.8


@pytest.mark.parametrize(
    ("dataset", "recall", "precision"), [("nwpu", 0.98, 0.95), ("hrplanes", 0.94, 0.97)]
)
def test_floors_on_real_labelled_scenes(shared, tmp_path, dataset, recall, precision):
    bench = Bench(shared.parent, tmp_path, "val", SHIPPED_MODEL)
    figures, _ = bench.score(scenes := bench.scenes(dataset), scenes / "truth.geojson")
    assert figures["recall"] >= recall
    assert figures["precision"] >= precision
    assert figures["duplicates"] == 0
