import numpy as np
import pytest

import planespotter
from planespotter.detection.image import search_image
from planespotter.detection.kinds import classify
from planespotter.geo import boxes
from planespotter.raster.patches import shrink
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


def test_a_coarse_pixel_does_not_swell_a_box(airport, detector):
    found = search_image(detector, shrink(airport.pixels[:1278, :1278], 6, 6), 3)["box"] * 6
    true = airport.boxes[boxes.iou(found[:, None], airport.boxes).argmax(axis=1)]
    assert len(found) >= 5
    assert np.median(boxes.sizes(found) - boxes.sizes(true)) * 0.5 < 6  # m
