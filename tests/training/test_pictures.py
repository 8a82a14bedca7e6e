import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter.geo import boxes
from planespotter.raster.patches import Patch, rect_around
from planespotter.schemas.kinds import KINDS
from planespotter.training.augment import random_view, resense
from planespotter.training.copy_paste import copy_paste
from planespotter.training.pictures import Picture, hull
from planespotter.training.sampling import Pool
from planespotter.training.synthetic import liveries
from planespotter.training.synthetic.airframes import build_airframe, pick_type
from planespotter.training.synthetic.canvas import Canvas


def white_on_black(kind, angle):
    rng = np.random.default_rng(0)
    airframe = build_airframe(pick_type(kind, rng), rng)
    gsd_m = max(airframe.length_m, airframe.span_m) / 80
    canvas = Canvas(np.zeros((200, 200, 3), np.uint8), gsd_m, rng)
    white = [(solid, np.full(3, 255.0)) for solid, _ in liveries.plain(airframe, rng)]
    points = canvas.add(white, np.full(2, 100 * gsd_m), angle, airframe.shaded)
    return Picture.of(canvas.finish(), [hull(points)], [[angle, 80, 80]], [KINDS.index(kind)])


@settings(max_examples=60)
@given(
    st.sampled_from(KINDS),
    st.floats(0, 6.3),
    st.floats(0.25, 1.3),
    st.floats(0, 6.3),
    st.booleans(),
    st.floats(0.7, 1.4),
)
def test_labels_follow_the_pixels_through_any_view(kind, angle, scale, turn, mirror, aspect):
    picture = white_on_black(kind, angle)
    picture.pixels[..., 2] = 0
    x, y = (100 + 30 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    picture.pixels[y - 2 : y + 3, x - 2 : x + 3, 2] = 255  # a dot behind the nose
    view = picture.view(np.array([104, 95]), 200, scale, turn, mirror, aspect=aspect)

    painted = np.argwhere(view.pixels[..., 0] > 50)[:, ::-1] + 0.5
    assert view.boxes[0] == pytest.approx(boxes.around(painted), abs=2.5)
    middle = picture.view(np.array([100, 100]), 200, scale, turn, mirror, aspect=aspect)
    dx, dy = np.argwhere(middle.pixels[..., 2] > 50)[:, ::-1].mean(axis=0) + 0.5 - 100
    assert np.cos(np.arctan2(dy, dx) - view.poses[0, 0]) > 0.98
    assert np.hypot(dx, dy) == pytest.approx(view.poses[0, 1] * 30 / 80, abs=1.5)


@given(st.floats(0, 6.3), st.integers(0, 1000))
def test_a_turn_gives_the_heading_that_its_view_shows(angle, seed):
    picture = Picture.of(np.zeros((8, 8, 3), np.uint8), np.ones((24, 2)), [angle, 5, 5], [0])
    view, turn = random_view(picture, np.zeros(2), 8, 1, np.random.default_rng(seed))
    assert np.cos(turn.of(angle) - view.poses[0, 0]) == pytest.approx(1)


def test_a_cut_clips_the_box_and_forgets_the_pose():
    picture = white_on_black("narrow_body", 0)
    cut = picture.cut(np.array([110, 0]), np.array([1, 0]))
    assert (cut.boxes[0, 2], np.isnan(cut.poses).all(), cut.pixels[:, 110:].any()) == (
        110,
        True,
        False,
    )
    assert len(picture.cut(np.array([64, 0]), np.array([1, 0])).boxes) == 0


@given(st.integers(0, 1000))
def test_unimaged_ground_stays_black(seed):
    pixels = np.full((32, 32, 3), 120, np.uint8)
    pixels[:, :10] = 0
    changed = resense(Picture.empty(pixels), np.random.default_rng(seed)).pixels
    assert (changed[:, :10].any(), changed[:, 14:].all()) == (False, True)


def test_a_pool_streams_more_than_it_holds():
    numbers, rng = iter(range(10_000)), np.random.default_rng(0)
    pool = Pool(lambda: next(numbers), capacity=5, uses=10)
    drawn = [pool.draw(rng) for _ in range(2000)]
    assert len(set(drawn)) > 100
    assert max(drawn) - min(drawn[-10:]) <= 6


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_pasted_aircraft_are_small_and_labelled_where_they_land(seed):
    source = white_on_black("narrow_body", 0.4)
    source.pixels[:] = source.pixels.clip(min=60)
    ground = Picture.empty(np.full((480, 480, 3), 60, np.uint8))
    picture = copy_paste(ground, lambda: source, np.random.default_rng(seed))
    assert len(picture.boxes) >= 4
    assert boxes.long_sides(picture.boxes).max() < 28
    assert (ground.pixels == 60).all()
    for box in picture.boxes:
        assert Patch.whole(picture.pixels).cut(rect_around(box)).max() > 120
