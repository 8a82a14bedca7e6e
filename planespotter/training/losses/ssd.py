"""Default boxes are matched to aircraft by IoU, and learn against the hardest negatives."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.geo.windows import STRIDE_PX
from planespotter.model.encoding import BOX, LOGIT, encode_boxes
from planespotter.model.heads.grid import by_box
from planespotter.model.heads.ssd import CENTRES_PX, SIZES_PX
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.training.losses.crop import Truth, cell_centres, centred_inside

NEGATIVES_PER_POSITIVE = 3

_MATCH_IOU, _IGNORE_IOU = 0.5, 0.25
_MOST_NEGATIVES = 384  # in a crop
_BOX_GAIN = 2
_CENTRES = cell_centres(STRIDE_PX)[:, :, None] + CENTRES_PX
_DEFAULTS = boxes.from_centres(_CENTRES, SIZES_PX).reshape(-1, 4).astype(np.float32)
# The very hardest negatives look like aircraft to a new network, which then learns to give one
# score everywhere. With this jitter they are at first as good as random, and harden as it learns.
_JITTER = np.random.default_rng(0).gumbel(0, 0.3, len(_DEFAULTS)).astype(np.float32)

# A target's channels, after the answer's own.
_BOX_WEIGHT, _NEGATIVE = 5, 6


def encode(truth: Truth, _: Architecture) -> Floats:
    target = np.zeros((len(_DEFAULTS), 7), np.float32)
    target[:, _NEGATIVE] = 1
    labels, weights, wanted, _code = truth.near(STRIDE_PX)
    if len(labels):
        iou = _iou_with_defaults(labels)
        inside = np.flatnonzero(centred_inside(labels))
        iou[inside, iou[inside].argmax(axis=1)] = 1  # each aircraft has its best default box
        nearest, overlap = iou.argmax(axis=0), iou.max(axis=0)
        matched = (overlap >= _MATCH_IOU) & wanted[nearest]
        defaults = _DEFAULTS[matched]
        target[:, LOGIT], target[:, _NEGATIVE] = matched, overlap < _IGNORE_IOU
        target[matched, BOX] = encode_boxes(
            labels[nearest[matched]], boxes.centres(defaults), boxes.sizes(defaults)
        )
        target[matched, _BOX_WEIGHT] = weights[nearest[matched]]
    return target.reshape(*_CENTRES.shape[:3], -1)


def _iou_with_defaults(labels: Boxes) -> Floats:
    """Return aircraft x default boxes. Most pairs are far apart, and cost only a comparison."""
    meeting = np.ones((len(labels), len(_DEFAULTS)), bool)
    for axis in (0, 1):
        meeting &= (labels[:, axis, None] < _DEFAULTS[:, axis + 2]) & (
            labels[:, axis + 2, None] > _DEFAULTS[:, axis]
        )
    iou, (aircraft, default) = np.zeros(meeting.shape), np.nonzero(meeting)
    iou[aircraft, default] = boxes.iou(labels[aircraft], _DEFAULTS[default])
    return iou


def loss(target: Any, raw: Any) -> Any:
    """Cross entropy on each crop's matches and hardest negatives, and L1 loss on the boxes."""
    answer, target = (
        ops.reshape(each, (-1, len(_DEFAULTS), each.shape[-1])) for each in (by_box(raw), target)
    )
    logits, matched = answer[..., LOGIT], target[..., LOGIT]
    positives = ops.maximum(ops.sum(matched, axis=1), 1)
    invented = target[..., _NEGATIVE] * ops.softplus(logits)
    hardness = ops.where(target[..., _NEGATIVE] > 0, logits + _JITTER, -np.inf)
    hardest = ops.take_along_axis(invented, ops.top_k(hardness, _MOST_NEGATIVES)[1], axis=1)
    taken = ops.less(
        np.arange(_MOST_NEGATIVES, dtype=np.float32), positives[:, None] * NEGATIVES_PER_POSITIVE
    )
    errors = ops.sum(ops.abs(answer[..., BOX] - target[..., BOX]), axis=-1)
    missed = matched * ops.softplus(-logits) + _BOX_GAIN * target[..., _BOX_WEIGHT] * errors
    # Each crop weighs the same, or rows of tiny, doubtful aircraft would drown the rest.
    return ops.mean(
        (ops.sum(missed, axis=1) + ops.sum(ops.where(taken, hardest, 0), axis=1)) / positives
    )
