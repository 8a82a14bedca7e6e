"""Measure and score the candidates that the screener has passed."""

from typing import NamedTuple

import numpy as np

from planespotter.detection.crops import boxes_of, judge, snap
from planespotter.detection.kinds import classify
from planespotter.detection.pyramid import LARGEST_AIRCRAFT_M, Pyramid
from planespotter.detection.screening import Screened
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model import encoding
from planespotter.model.calibration import sigmoid
from planespotter.model.detector import Detector
from planespotter.model.encoding import EXTENT, KIND, LOGIT
from planespotter.raster.patches import Patch, rect_around
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.kinds import UNKNOWN_KIND
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.records import DETECTION, Detections

_HOPELESS_LOGIT = -3.0
_SHARP_PX = 22
_MEASURABLE_PX = 12  # with fewer, one pixel is most of the 10% by which a length may be out
_RECOGNISABLE_PX = 9
_SURE_POSE = 0.5
_BLANK_STRIP_PX = 4
_MOST_MARGIN_M = 1.4  # since the box gives the size class of an aircraft too coarse to measure


class Verified(NamedTuple):
    detections: Detections
    features: Floats
    """Detections x the fields of ScoreWeights."""


def verify(detector: Detector, pyramid: Pyramid, screened: Screened) -> Verified:
    """Return one detection for each thing that was proposed, measured and scored."""
    model, outputs = detector.description, judge(detector, "verifier", pyramid, screened.boxes)
    drawn = snap(boxes_of(screened.boxes, outputs))
    kept = suppress(drawn, outputs[:, LOGIT])  # tails and engines are proposed as aircraft too
    outputs = outputs[kept]
    # Whatever may be an aircraft is judged again, in its better box and in two mirror images.
    again = outputs[:, LOGIT] > _HOPELESS_LOGIT
    found = np.where(again[:, None], drawn[kept], screened.boxes[kept])
    outputs[again] = judge(
        detector, "verifier", pyramid, found[again], ((True, False), (False, True))
    )

    refined = outputs.copy()
    if "refiner" in detector.networks:
        refined[again] = _turned_to_heading(detector, pyramid, found[again], outputs[again])

    detections = _measure(model, pyramid, found, refined)
    sides = boxes.long_sides(detections["box"])
    features = np.column_stack(
        [
            screened.logits[kept],
            outputs[:, LOGIT],
            refined[:, LOGIT],
            np.log(np.minimum(sides / _SHARP_PX, 1)),
            detections["truncated"],
            np.log(np.fmax(sides * pyramid.gsd_m / LARGEST_AIRCRAFT_M, 1)),
            np.ones(len(found)),
        ]
    )
    slope, offset = model.calibration
    weights = list(model.score_weights.model_dump().values())
    detections["score"] = sigmoid(slope * (features @ weights) + offset)
    return Verified(detections, features)


def _turned_to_heading(
    detector: Detector, pyramid: Pyramid, candidates: Boxes, outputs: Floats
) -> Floats:
    """Return the verifier's outputs with the refiner's logit, and their mean extents and kinds."""
    angles = np.radians(np.degrees(encoding.decode_angles(outputs)[0]).round())
    turned = encoding.turned_squares(snap(boxes_of(candidates, outputs)), angles)
    answers, refined = judge(detector, "refiner", pyramid, turned, angles=angles), outputs.copy()
    units = boxes.long_sides(turned) / boxes.long_sides(candidates)
    refined[:, LOGIT] = answers[:, LOGIT]
    refined[:, EXTENT] = (answers[:, EXTENT] + np.log(units)[:, None] + outputs[:, EXTENT]) / 2
    refined[:, KIND] = (answers[:, KIND] + outputs[:, KIND]) / 2
    return refined


def _measure(
    model: ModelDescription, pyramid: Pyramid, candidates: Boxes, outputs: Floats
) -> Detections:
    """Decode each box, and the pose and the kind where the pixels can tell them."""
    outlines = boxes_of(candidates, outputs)
    detections = np.zeros(len(candidates), DETECTION)
    margin = np.fmin(model.box_margin_px, _MOST_MARGIN_M / pyramid.gsd_m)
    detections["box"] = boxes.from_centres(
        boxes.centres(outlines), boxes.sizes(outlines) * model.box_gain + 2 * margin
    )
    detections["truncated"] = [at_edge(pyramid.levels[0], box) for box in outlines]
    sides = boxes.long_sides(outlines)
    angles, confidence = encoding.decode_angles(outputs)
    extents = (
        np.exp(outputs[:, EXTENT]) * boxes.long_sides(candidates)[:, None] * model.extent_gains
    )
    posed = (sides >= _MEASURABLE_PX) & (confidence >= _SURE_POSE) & ~detections["truncated"]
    detections["pose"] = np.where(posed[:, None], np.column_stack([angles, extents]), np.nan)
    sizes_m = np.where(detections["truncated"], np.nan, extents.max(axis=1) * pyramid.gsd_m)
    told = sides >= _RECOGNISABLE_PX
    told &= outputs[:, KIND].any(axis=1)  # a `basic` verifier gives no kinds
    detections["kind"] = np.where(told, classify(outputs[:, KIND], sizes_m), UNKNOWN_KIND)
    return detections


def at_edge(patch: Patch, box: Boxes) -> bool:
    """Whether unimaged ground lies along most of one side of a box."""
    strip = _BLANK_STRIP_PX
    around = rect_around(box).grown(strip)
    if patch.masked is None and around.within(patch.rect) == around:
        return False
    blank = patch.masked_in(around)
    sides = (blank[:strip], blank[-strip:], blank[:, :strip], blank[:, -strip:])
    return any(np.count_nonzero(side) > 0.6 * side.size for side in sides)
