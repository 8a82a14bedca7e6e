import geopandas
import numpy as np
import pandas as pd

import planespotter
from benchmarks.bench import Bench
from benchmarks.light import lone_light, near, ucmerced_light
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


def test_the_half_scale_sweep_keeps_light_aircraft_that_stand_alone_in_towns(shared, tmp_path):
    bench = Bench(shared.parent, tmp_path, "val", SHIPPED_MODEL)
    centres = lone_light(bench, tmp_path, 0.5, [ucmerced_light])
    every_pixel, default = (
        near(centres, planespotter.detect(tmp_path, thorough=each)).sum() for each in (True, False)
    )
    assert every_pixel >= 18
    assert default >= every_pixel - 3
