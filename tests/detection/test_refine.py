"""What the half-scale sweep leaves in doubt is settled as a full search would settle it."""

import numpy as np
import pytest

from planespotter.detection.refine import search_sharper
from planespotter.geo import boxes
from planespotter.raster.reader import Reader
from planespotter.schemas.records import DETECTION
from tests.kit.scenes import plan_of


def again(detector, file, box, score):
    plan, sighting = plan_of(file), np.zeros(1, DETECTION)
    sighting["box"], sighting["score"] = box, score
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        more = search_sharper(detector, reader, *plan.levels[:2], sighting, 1024)
        found = np.concatenate([np.empty(0, DETECTION), *more])
    return found["box"][found["score"] >= detector.description.threshold]


def test_a_doubtful_aircraft_of_any_size_is_found_again(detector, airport, airport_file):
    for box in airport.boxes / 2:
        assert boxes.iou(again(detector, airport_file, box, 0.2), box).max() > 0.5


@pytest.mark.parametrize("score", [0.03, 0.9])
def test_a_settled_airliner_costs_no_second_search(detector, airport, airport_file, score):
    assert not len(again(detector, airport_file, airport.boxes[-1] / 2, score))


def test_a_sure_light_aircraft_points_to_its_neighbours(detector, airport, airport_file):
    light = airport.boxes[boxes.long_sides(airport.boxes).argmin()] / 2
    found = again(detector, airport_file, light, 0.99)
    assert (boxes.iou(found, light) == 0).any()
