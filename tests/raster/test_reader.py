import numpy as np
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter.geo.windows import Rect
from planespotter.raster.levels import plan_level
from planespotter.raster.patches import Patch
from planespotter.raster.reader import Reader
from planespotter.training.synthetic.airport import GRID
from tests.kit.scenes import noise, plan_of, result_of, write_scene


@given(st.integers(0, 6), st.floats(0.3, 1), st.integers(500, 50_000), st.integers(0, 5))
def test_a_level_is_square_and_covers_the_scene(halvings, aspect, side, overview_count):
    overviews = [(-(-side // 2**power),) * 2 for power in range(1, overview_count + 1)]
    pixel_m = 0.1 * aspect, 0.1
    level = plan_level((side, side), pixel_m, overviews, 2**halvings)
    assert level.gsd_m == 0.1 * 2**halvings
    assert np.multiply(level.scale, pixel_m) == pytest.approx([level.gsd_m] * 2, rel=0.14)
    assert -1e-6 <= level.frame.width * level.scale[0] - side < level.scale[0] + 1e-6


@pytest.fixture(scope="module", params=[(0.5, 0.5), (0.35, 0.5), (1, 1)])
def plan(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("reader") / "scene.tif"
    return plan_of(
        write_scene(
            file, noise(301, dtype=np.uint16), transform=GRID @ Affine.scale(*request.param)
        )
    )


@settings(max_examples=25)
@given(st.integers(-20, 50), st.integers(-20, 50), st.integers(21, 200), st.integers(21, 200))
def test_a_window_is_that_part_of_the_whole(plan, left, top, width, height):
    level, rect = plan.level, Rect(left, top, left + width, top + height)
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        part, whole = (
            reader.read(level, each).cut(rect).astype(int) for each in (rect, level.frame)
        )
    assert np.abs(part - whole).max() <= (0 if level.squeeze == (1, 1) else 3)


@given(st.floats(20, 60), st.floats(20, 60), st.floats(8, 150), st.just(0) | st.floats(-7, 7))
def test_a_crop_is_placed_and_turned_to_a_fraction_of_a_pixel(left, top, side, angle):
    # Floats, since averaging whole numbers in pairs rounds up, which would read as half a pixel.
    ramp = np.dstack([*np.meshgrid(*[np.arange(250) + 0.5] * 2), np.zeros((250, 250))])
    ramp = ramp.astype(np.float32)
    if min(left, top) < 40:  # a turned corner could leave the ramp
        angle = 0
    square = np.array([left, top, left + side, top + side])
    places = Patch.whole(ramp).resample(square, 48, angle=angle)[..., :2] + 0.5
    along, across = np.meshgrid(*[((np.arange(48) + 0.5) / 48 - 0.5) * side] * 2)
    turned = (along + 1j * across) * np.exp(1j * angle)
    expected = np.dstack([turned.real, turned.imag]) + square[:2] + side / 2
    assert places.mean(axis=(0, 1)) == pytest.approx(expected.mean(axis=(0, 1)), abs=0.55)
    assert np.abs(places - expected).max() < 1.1


def test_bands_can_be_overruled(tmp_path):
    file = write_scene(tmp_path / "scene.tif", noise(bands=4, dtype=np.uint16))
    assert plan_of(file).raster.rendering.bands == (3, 2, 1)
    assert plan_of(file, bands=(4, 1, 2)).raster.rendering.bands == (4, 1, 2)
    assert "band 5" in result_of(file, bands=(5, 1, 2)).reason


def test_aws_keys_in_the_environment_start_no_session(tmp_path, monkeypatch):
    file = write_scene(tmp_path / "scene.tif", noise())
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setattr("boto3.Session.__init__", lambda *_, **__: pytest.fail("boto3 started"))
    assert plan_of(file).level.gsd_m == pytest.approx(0.5, rel=0.01)
