import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planespotter.detection.rescoring import suppress_and_rescore
from planespotter.geo import boxes
from planespotter.model.calibration import logit, sigmoid
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.records import DETECTION

MODEL = ModelDescription(neighbour_weight=np.log(9))
SIZE = (200_000, 200_000)


def detections(*rows):
    """Each is the x of a box of 20 px, and its score."""
    found = np.zeros(len(rows), DETECTION)
    for each, (x, score) in zip(found, rows, strict=True):
        each["box"], each["score"] = (x, 0, x + 20, 20), score
    return found


def scores_by_x(found):
    return found["score"][np.argsort(found["box"][:, 0])].tolist()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], []),
        ([(0, 0.6)], [0.6]),  # it is not its own neighbour
        ([(0, 0.6), (2, 0.55)], [0.6]),  # nor is its duplicate
        ([(0, 0.9), (390, 0.1)], [0.9, 0.5]),
        ([(0, 0.9), (410, 0.1)], [0.9, 0.1]),
        ([(0, 0.5), (50, 0.5)], [0.9, 0.9]),
        ([(0, 0.9), (300, 0.25), (600, 0.25)], [0.9, 0.75, 0.25]),  # it does not spread
        ([(30 * n, 0.4) for n in range(50)], [0.4] * 50),  # a marina is no airport
        ([(0, 0.9), (50, 0.01), (5000, 0.01)], [0.9, 1 / 12]),
    ],
)
def test_only_a_likely_aircraft_nearby_raises_a_score(rows, expected):
    found = suppress_and_rescore(detections(*rows), SIZE, MODEL)
    assert scores_by_x(found) == pytest.approx(expected)
    assert found["score"].tolist() == sorted(found["score"], reverse=True)


def test_a_model_without_the_weight_keeps_its_scores():
    found = suppress_and_rescore(detections((0, 0.9), (50, 0.1)), SIZE, ModelDescription())
    assert scores_by_x(found) == pytest.approx([0.9, 0.1])


def test_a_box_is_clipped_to_the_image_and_a_sliver_is_no_neighbour():
    found = suppress_and_rescore(detections((-5, 0.1), (99.5, 0.9)), (100, 100), MODEL)
    assert found["box"].tolist() == [[0, 0, 15, 20]]
    assert found["score"] == pytest.approx([0.1])


ROWS = st.dictionaries(
    st.integers(0, 60).map(lambda n: n * 30), st.sampled_from([0.2, 0.3, 0.45, 0.55, 0.9])
).map(dict.items)


@given(ROWS, st.floats(0.5, 1.5), st.floats(-1, 1))
def test_calibrating_commutes_with_rescoring(rows, slope, offset):
    """`calibrate` fits final scores, and is right only if this holds."""

    def calibrated(found):
        found["score"] = sigmoid(slope * logit(found["score"]) + offset)
        return found

    model = MODEL.model_copy(update={"calibration": (slope, offset)})
    before = suppress_and_rescore(calibrated(detections(*rows)), SIZE, model)
    after = calibrated(suppress_and_rescore(detections(*rows), SIZE, MODEL))
    assert scores_by_x(before) == pytest.approx(scores_by_x(after), abs=1e-5)


@given(ROWS, st.integers(0, 10**5))
def test_order_and_position_change_nothing(rows, shift):
    found = detections(*rows)
    moved = found[::-1].copy()
    moved["box"] = boxes.from_centres(boxes.centres(moved["box"]) + shift, np.full(2, 20))
    assert scores_by_x(suppress_and_rescore(moved, SIZE, MODEL)) == scores_by_x(
        suppress_and_rescore(found, SIZE, MODEL)
    )
