import numpy as np
import pytest

import planespotter
from planespotter.detection.kinds import classify
from planespotter.schemas.kinds import KINDS
from tests.kit.scenes import shapes_on_globe


@pytest.mark.parametrize(
    ("shapes", "size_m", "expected"),
    [
        ({"narrow_body": 6}, 66, "wide_body"),
        ({"wide_body": 6}, 37, "narrow_body"),
        ({"light": 5, "turboprop": 5}, 10, "light"),
        ({"light": 5, "turboprop": 5}, 27, "turboprop"),
        ({"narrow_body": 7}, 19, "narrow_body"),  # a clear shape, at a scale that is wrong
        ({"fighter": 4}, np.nan, "fighter"),
        ({"wide_body": 6}, np.nan, None),  # an airliner that an edge cuts may be either
        ({}, np.nan, None),
    ],
)
def test_shape_and_size_decide_together(shapes, size_m, expected):
    logits = np.array([[shapes.get(kind, 0.0) for kind in KINDS]])
    (index,) = classify(logits, np.array([size_m], float))
    assert (KINDS[index] if index >= 0 else None) == expected


def test_the_synthetic_airport_gets_its_kinds(airport, airport_file):
    found = planespotter.detect(airport_file)
    told = [
        found.kind[found.contains(each.centroid)].item() for each in shapes_on_globe(airport.boxes)
    ]
    assert np.mean(np.array(told) == np.array(KINDS)[airport.kinds]) >= 0.85
