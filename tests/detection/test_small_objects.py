"""The sweep for light aircraft, and the strips that it reads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import planespotter
from planespotter.detection.small_objects import LightSweep, sweep_light
from planespotter.geo.windows import STRIDE_PX, Rect
from planespotter.raster import strips
from planespotter.raster.levels import plan_level
from planespotter.raster.patches import Patch
from planespotter.raster.reader import Reader
from planespotter.schemas.model import ModelDescription
from tests.kit.scenes import command, plan_of, write_scene

GROUND = Patch.whole(np.random.default_rng(0).integers(1, 256, (1500, 9, 3), np.uint8))


class CountingReader:
    def __init__(self):
        self.reads = np.zeros(GROUND.rect.height, int)

    def read(self, _level, rect):
        patch = Patch.blank(rect)
        patch.paste(GROUND)
        self.reads[patch.rect.top : patch.rect.bottom] += 1
        return patch


@given(st.integers(0, 20), st.integers(1, 1100), st.integers(0, 400), st.integers(0, 400))
def test_strips_cover_their_window_and_read_each_row_once(top, rows, margin, halo):
    core = Rect(0, top * STRIDE_PX, 9, top * STRIDE_PX + rows)
    window, reader = core.grown(margin).within(GROUND.rect), CountingReader()
    level, covered = plan_level((9, 1500), (1, 1), [], 1), []
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(strips, "_STRIP_AREA_PX", 1)
        for strip, patch in strips.read_strips(reader, level, window, core, halo):
            assert patch.rect == strip.grown(halo).within(window)
            assert np.array_equal(patch.pixels, GROUND.cut(patch.rect))
            assert strip.top % STRIDE_PX == 0 or not strip.within(core).height
            covered += range(strip.top, strip.bottom)
    assert covered == list(range(window.top, window.bottom))
    assert reader.reads.sum() == reader.reads[covered].sum() == window.height


def test_the_strips_do_not_change_what_is_seen_or_found(detector, airport_file, monkeypatch):
    plan, answers = plan_of(airport_file), []
    frame = plan.levels[0].frame
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        for area_px in (2**30, 1):
            monkeypatch.setattr(strips, "_STRIP_AREA_PX", area_px)
            patch, (found, _, _) = sweep_light(detector, reader, plan.levels[1], frame, frame, 1024)
            assert np.array_equal(patch.pixels, reader.read(plan.levels[0], frame).pixels)
            answers.append(sorted(found["box"][found["score"] > 0.5].tolist()))
    assert len(answers[0]) >= 5
    np.testing.assert_allclose(*answers, atol=0.05)


def test_pooling_adds_what_the_swept_level_missed_and_drops_its_faint_specks():
    seen, missed, faint, clear = [0, 0, 30, 30], [90, 0, 120, 30], [99, 9, 108, 18], [0, 60, 9, 69]
    light = LightSweep(None, np.array([[1, 1, 30, 30], missed]), np.array([5, 6]))
    pooled, logits = light.pooled_with(np.array([seen, faint, clear]), np.array([-0.5, -0.6, 1]))
    assert (pooled.tolist(), logits.tolist()) == ([seen, clear, missed], [-0.5, 1, 6])


@pytest.mark.parametrize(
    ("gsd_m", "swept"),
    [
        (0.15, False),
        (0.25, True),
        (0.3, False),
        (0.4, True),
        (0.55, True),
        (0.6, False),
        (1, False),
    ],
)
def test_it_runs_where_halving_would_hide_light_aircraft(gsd_m, swept):
    assert ModelDescription().needs_light_sweep(gsd_m) == swept


def test_a_scene_of_odd_size_keeps_its_aircraft(airport, tmp_path):
    scene = write_scene(tmp_path / "odd.tif", airport.pixels[:-1, :-3], driver="COG")
    assert len(planespotter.detect(scene)) == 22


def test_a_quick_search_reads_the_overview_and_is_another_search(airport, tmp_path):
    scene = write_scene(tmp_path / "a.tif", airport.pixels, driver="COG")
    assert [plan_of(scene, quick=each).levels[0].overview for each in (False, True)] == [None, 0]
    assert len(planespotter.detect(scene, tmp_path / "out", quick=True)) == 22
    assert "--quick was on" in command("detect", scene, "-o", tmp_path / "out").stderr
