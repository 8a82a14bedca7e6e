"""Judge candidates from crops: the screener discards most, and the rest are measured."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import cv2
import numpy as np

from planespotter.detection.kinds import classify
from planespotter.detection.proposals import Candidates
from planespotter.detection.pyramid import LARGEST_AIRCRAFT_M, Pyramid
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model import encoding
from planespotter.model.calibration import logit, sigmoid
from planespotter.model.detector import Detector
from planespotter.model.encoding import AXIS, BOX, EXTENT, KIND, LOGIT, NOSE, SIZE_SLOPE
from planespotter.raster.patches import Patch, rect_around
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.kinds import UNKNOWN_KIND
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.records import DETECTION, Detections

Flip = tuple[bool, bool]
"""Whether to mirror a crop left to right, or top to bottom."""

_SNAP_PX = 0.25  # so that rounding in the last digit of a box cannot change its crop
_HOPELESS_LOGIT = -3.0
_SHARP_PX = 22
_SAME_CANDIDATE_IOU = 0.55
_MEASURABLE_PX = 12  # with fewer, one pixel is most of the 10% by which a length may be out
_RECOGNISABLE_PX = 9
_SURE_POSE = 0.5
_BLANK_STRIP_PX = 4
_MOST_MARGIN_M = 1.4  # since the box gives the size class of an aircraft too coarse to measure


class Verified(NamedTuple):
    detections: Detections
    features: Floats
    """Detections x the fields of ScoreWeights."""


def verify(detector: Detector, pyramid: Pyramid, candidates: Candidates) -> Verified:
    """Return the candidates that pass the screener, measured and scored."""
    model = detector.description
    found = _snap(candidates.boxes)
    screened = judge(detector, screener_of(detector), pyramid, found)
    found = _snap(_boxes_of(found, screened))
    # The proposer and a screener err differently, so together they discard far more than either.
    odds = screened[:, LOGIT] + candidates.logits * ("screener" in detector.networks)
    kept = np.flatnonzero(odds >= logit(model.screen_score))
    # Two levels often propose one aircraft, and the verifier is the costly network.
    kept = kept[suppress(found[kept], odds[kept], _SAME_CANDIDATE_IOU, 1)]
    found, screened = found[kept], screened[kept]

    outputs = judge(detector, "verifier", pyramid, found)
    # Whatever may be an aircraft is judged again, in its better box and in two mirror images.
    again = outputs[:, LOGIT] > _HOPELESS_LOGIT
    found[again] = _snap(_boxes_of(found, outputs))[again]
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
            candidates.logits[kept],
            screened[:, LOGIT],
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
    """Return the verifier's outputs with the refiner's logit and extents, and both their kinds."""
    angles = np.radians(np.degrees(encoding.decode_angles(outputs)[0]).round())
    turned = encoding.turned_squares(_snap(_boxes_of(candidates, outputs)), angles)
    answers, refined = judge(detector, "refiner", pyramid, turned, angles=angles), outputs.copy()
    units = boxes.long_sides(turned) / boxes.long_sides(candidates)
    refined[:, LOGIT] = answers[:, LOGIT]
    refined[:, EXTENT] = answers[:, EXTENT] + np.log(units)[:, None]
    refined[:, KIND] = (answers[:, KIND] + outputs[:, KIND]) / 2
    return refined


def screener_of(detector: Detector) -> str:
    return "screener" if "screener" in detector.networks else "verifier"


def judge(
    detector: Detector,
    network: str,
    pyramid: Pyramid,
    candidates: Boxes,
    flips: Sequence[Flip] = ((False, False),),
    angles: Floats | float = 0,
) -> Floats:
    """Return a network's outputs for each candidate, at its scale, averaged over flips.

    With `angles`, each crop has that direction along x, and so have its outputs.
    """
    if not len(candidates):
        return np.empty((0, encoding.VERIFIER_CHANNELS))
    side = detector.description.architecture.crop_px(network)
    turns = np.broadcast_to(angles, len(candidates)).tolist()
    crops = map(pyramid.crop, encoding.crop_squares(candidates), repeat(side), turns)
    views = (
        np.asarray(cv2.flip(crop, int(x)), np.uint8) if x or y else crop
        for crop in crops
        for x, y in flips
    )
    raw = np.array(list(detector.infer(network, views)), np.float64)
    outputs = np.zeros((len(candidates), len(flips), encoding.VERIFIER_CHANNELS))
    outputs[..., : raw.shape[1]] = raw.reshape(len(candidates), len(flips), -1)
    for index, flip in enumerate(flips):
        signs = np.where(flip, -1, 1)
        outputs[:, index, BOX.start : BOX.start + 2] *= signs
        outputs[:, index, NOSE] *= signs
        outputs[:, index, AXIS] *= [1, signs.prod()]
    mean, codes = (
        outputs.mean(axis=1),
        encoding.size_code(boxes.long_sides(candidates) * pyramid.gsd_m),
    )
    mean[:, LOGIT] = encoding.logit_at(mean, SIZE_SLOPE, codes)
    return mean


def _measure(
    model: ModelDescription, pyramid: Pyramid, candidates: Boxes, outputs: Floats
) -> Detections:
    """Decode each box, and the pose and the kind where the pixels can tell them."""
    outlines = _boxes_of(candidates, outputs)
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


def _snap(candidates: Boxes) -> Boxes:
    return np.round(candidates / _SNAP_PX) * _SNAP_PX


def _boxes_of(candidates: Boxes, outputs: Floats) -> Boxes:
    units = boxes.long_sides(candidates)[:, None]
    return encoding.decode_boxes(outputs[:, BOX], boxes.centres(candidates), units)


def at_edge(patch: Patch, box: Boxes) -> bool:
    """Whether unimaged ground lies along most of one side of a box."""
    strip = _BLANK_STRIP_PX
    around = rect_around(box).grown(strip)
    if patch.masked is None and around.within(patch.rect) == around:
        return False
    blank = patch.masked_in(around)
    sides = (blank[:strip], blank[-strip:], blank[:, :strip], blank[:, -strip:])
    return any(np.count_nonzero(side) > 0.6 * side.size for side in sides)
