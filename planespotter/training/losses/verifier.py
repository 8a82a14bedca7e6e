"""The targets and loss of the networks that judge crops."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.model import encoding
from planespotter.model.encoding import AXIS, BOX, EXTENT, KIND, LOGIT, NOSE, SIZE_SLOPE
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.kinds import IGNORED
from planespotter.training.mining import OTHER_OBJECT_IOU
from planespotter.training.pictures import Picture

_SAME_OBJECT_IOU = 0.42
_SMOOTHING = 0.001
_KIND_SMOOTHING = 0.03
_EXTENT_GAIN = 4
# A target has the outputs' channels, with the size's code in its slope's place, and then these.
WEIGHTS = slice(KIND.stop, KIND.stop + 4)
_LOGIT_WEIGHT, _BOX_WEIGHT, _POSE_WEIGHT, _KIND_WEIGHT = range(WEIGHTS.start, WEIGHTS.stop)


def overlaps(candidate: Boxes, view: Picture) -> Floats:
    return boxes.iou(boxes.squares(candidate), boxes.squares(view.boxes))


def encode_verdict(is_aircraft: bool, size_m: float) -> Floats:
    target = np.zeros(WEIGHTS.stop, np.float32)
    target[[LOGIT, SIZE_SLOPE, _LOGIT_WEIGHT]] = is_aircraft, encoding.size_code(size_m), 1
    return target


def encode(
    candidate: Boxes, view: Picture, box_weights: Floats, size_m: float, network: str
) -> Floats:
    """Only the verifier must refuse an ill-fitting box. A screener needs no pose or kind."""
    lenient = network != "verifier"
    shared = overlaps(candidate, view)
    overlap = float(shared.max(initial=0))
    target = encode_verdict(overlap >= (OTHER_OBJECT_IOU if lenient else _SAME_OBJECT_IOU), size_m)
    if overlap < OTHER_OBJECT_IOU:
        target[_LOGIT_WEIGHT] = not (lenient and overlap > OTHER_OBJECT_IOU / 3)
        return target
    best, unit = shared.argmax(), float(boxes.long_sides(candidate))
    if view.kinds[best] == IGNORED:
        target[WEIGHTS] = 0
        return target
    target[BOX] = encoding.encode_boxes(view.boxes[best], boxes.centres(candidate), unit)
    target[[_LOGIT_WEIGHT, _BOX_WEIGHT]] = target[LOGIT], box_weights[best]
    if network == "screener":
        return target
    angle, length, wingspan = view.poses[best]
    if target[LOGIT] and np.isfinite(angle):
        target[NOSE.start : EXTENT.stop] = encoding.encode_pose(angle, length, wingspan, unit)
        target[_POSE_WEIGHT] = 1
    if target[LOGIT] and view.kinds[best] >= 0:
        target[[KIND.start + view.kinds[best], _KIND_WEIGHT]] = 1
    return target


def loss(target: Any, output: Any) -> Any:
    """Cross entropy on the verdict and the kind, and distances on the box and the pose."""

    def error(channels: slice) -> Any:
        return output[:, channels] - target[:, channels]

    def mean(values: Any, weight: int) -> Any:
        return ops.sum(values * target[:, weight]) / (ops.sum(target[:, weight]) + 1)

    codes, truth = target[:, SIZE_SLOPE], target[:, LOGIT] * (1 - 2 * _SMOOTHING) + _SMOOTHING
    logits = encoding.logit_at(output, SIZE_SLOPE, codes)
    verdict = ops.binary_crossentropy(truth, logits, from_logits=True)
    box = ops.sum(ops.abs(error(BOX)), axis=1)
    # A squared error makes the nose's vector shrink with doubt; the axis wants precision instead.
    nose = ops.sum(error(NOSE) ** 2, axis=1)
    axis = ops.sqrt(ops.sum(error(AXIS) ** 2, axis=1) + 1e-4)
    pose = 0.3 * (nose + axis) + _EXTENT_GAIN * ops.sum(ops.abs(error(EXTENT)), axis=1)
    total = 3 * mean(verdict, _LOGIT_WEIGHT) + mean(box, _BOX_WEIGHT) + mean(pose, _POSE_WEIGHT)
    if output.shape[1] <= KIND.start:
        return total
    kinds = target[:, KIND] * (1 - _KIND_SMOOTHING) + _KIND_SMOOTHING / (KIND.stop - KIND.start)
    kind = ops.categorical_crossentropy(kinds, output[:, KIND], from_logits=True)
    return total + 0.7 * mean(kind, _KIND_WEIGHT)
