import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from planespotter.geo import nms as module
from planespotter.geo.nms import MAX_IOU, MAX_SHARE_OF_SMALLER, suppress

# Few places, sizes and scores, so that overlaps and ties are common.
rows = st.lists(
    st.tuples(*[st.integers(0, 40)] * 2, *[st.integers(1, 25)] * 2, st.integers(1, 4)), max_size=40
)


def unpack(listed):
    table = np.array(listed, float).reshape(-1, 5)
    return np.hstack([table[:, :2], table[:, :2] + table[:, 2:4]]), table[:, 4]


def brute_force(boxes, scores):
    kept = []
    for index in sorted(range(len(boxes)), key=lambda index: (-scores[index], *boxes[index][::-1])):
        mine = shapely.box(*boxes[index])
        others = [shapely.box(*boxes[other]) for other in kept]
        if not any(
            (shared := mine.intersection(other).area) / mine.union(other).area > MAX_IOU + 1e-9
            or shared / min(mine.area, other.area) > MAX_SHARE_OF_SMALLER + 1e-9
            for other in others
        ):
            kept.append(index)
    return kept


@given(rows, st.sampled_from([3, 1000]))
def test_it_agrees_with_brute_force(listed, chunk):
    boxes, scores = unpack(listed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_CHUNK", chunk)
        assert suppress(boxes, scores).tolist() == brute_force(boxes, scores)


@given(rows, st.randoms())
def test_input_order_does_not_matter(listed, random):
    boxes, scores = unpack(listed)
    shuffled, shuffled_scores = unpack(random.sample(listed, len(listed)))
    assert np.array_equal(
        boxes[suppress(boxes, scores)], shuffled[suppress(shuffled, shuffled_scores)]
    )


def test_a_tail_is_not_a_second_aircraft_but_a_neighbour_is():
    boxes = np.array([[0, 0, 60, 60], [45, 20, 62, 40], [40, 40, 100, 100]], float)
    assert suppress(boxes, np.array([0.9, 0.8, 0.7])).tolist() == [0, 2]
