"""Contextual rescoring: aircraft park together, and false alarms on empty ground stand alone."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model.calibration import sigmoid
from planespotter.schemas.arrays import Boxes, Floats, Mask
from planespotter.schemas.model import LOWEST_SCORE, ModelDescription
from planespotter.schemas.records import Detections

_NEIGHBOUR_SIDES = 20  # how far away a neighbour may be, in the long sides of a detection's box


def suppress_and_rescore(found: Detections, size: ArrayLike, model: ModelDescription) -> Detections:
    """Return one detection for each aircraft of a whole image, best first, within its size."""
    found = found.copy()
    found["box"] = found["box"].clip(0, np.tile(size, 2))
    found = found[(boxes.sizes(found["box"]) >= 1).all(axis=1)]
    found = found[suppress(found["box"], found["score"])]
    if model.neighbour_weight:
        # Even odds before calibration, so that calibrating never changes who has a neighbour.
        likely = found["score"] >= sigmoid(np.array(model.calibration[1]))
        raised = has_neighbour(found["box"], likely)
        found["score"][raised] = with_neighbour(found["score"][raised], model)
        found = found[np.argsort(-found["score"], kind="stable")]
    return found[found["score"] >= LOWEST_SCORE]


def has_neighbour(found: Boxes, likely: Mask) -> Mask:
    """Return which boxes lie near one of the `likely` ones, other than themselves."""
    centres = shapely.points(boxes.centres(found))
    (asked, _), distances = shapely.STRtree(centres[likely]).query_nearest(
        centres, return_distance=True, exclusive=True
    )
    near = np.zeros(len(found), bool)
    near[asked] = distances <= _NEIGHBOUR_SIDES * boxes.long_sides(found[asked])
    return near


def with_neighbour(scores: Floats, model: ModelDescription) -> Floats:
    """Return what scores become beside a likely aircraft."""
    gain = np.exp(model.calibration[0] * model.neighbour_weight)
    return np.asarray(scores * gain / (scores * gain + 1 - scores))
