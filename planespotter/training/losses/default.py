"""Focal loss on a heat map of centres, and L1 loss on the boxes near them."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.model.encoding import (
    BOX,
    CELL_PX,
    GSD_SLOPE,
    LOGIT,
    PROPOSER_UNIT_PX,
    encode_boxes,
    logit_at,
)
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Floats
from planespotter.training.losses.crop import Truth, cell_centres

# A target's channels, after the answer's own.
BOX_WEIGHT, COUNTS, GSD_CODE = 5, 6, 7
_CELLS = cell_centres(CELL_PX)


def encode(truth: Truth, _: Architecture) -> Floats:
    """Return each cell's heat, nearest box, that box's weight, and whether the cell counts."""
    target = np.zeros((*_CELLS.shape[:2], 8), np.float32)
    target[..., COUNTS], target[..., GSD_CODE] = 1, truth.gsd_code
    labels, weights, wanted, _code = truth.near(CELL_PX)
    if not len(labels):
        return target
    centres, sides = boxes.centres(labels), boxes.long_sides(labels)
    offsets = _CELLS[:, :, None] - centres
    spread = np.maximum(sides / 6, CELL_PX / 2)
    heat = np.exp(-(offsets**2).sum(axis=-1) / (2 * spread**2)).clip(max=0.99)
    heat[((offsets > -CELL_PX / 2) & (offsets <= CELL_PX / 2)).all(axis=-1)] = 1
    nearest, peak = heat.argmax(axis=-1), heat.max(axis=-1)
    wanted = wanted[nearest]
    target[..., LOGIT] = peak
    target[..., BOX] = encode_boxes(labels[nearest], _CELLS, PROPOSER_UNIT_PX)
    target[..., BOX_WEIGHT] = np.where(wanted & (peak > 0.2), peak * weights[nearest], 0)
    target[..., COUNTS] = wanted | (peak < 0.2)
    return target


def loss(target: Any, answer: Any) -> Any:
    heat, counts = target[..., LOGIT], target[..., COUNTS]
    logit = logit_at(answer, GSD_SLOPE, target[..., GSD_CODE])
    side = ops.exp(ops.max(target[..., BOX][..., 2:], axis=-1))
    importance = ops.clip(side, 1, 1.5)  # or the many small aircraft would drown the rest
    centre = ops.cast(heat >= 1, "float32") * counts * importance
    score = ops.sigmoid(logit)
    missed = centre * (1 - score) ** 2 * ops.softplus(-logit)
    invented = counts * (1 - heat) ** 4 * score**2 * ops.softplus(logit)
    return ops.sum(missed + invented) / (ops.sum(centre) + 1) + box_loss(target, answer)


def box_loss(target: Any, answer: Any) -> Any:
    side = ops.exp(ops.max(target[..., BOX][..., 2:], axis=-1))
    errors = ops.abs(answer[..., BOX] - target[..., BOX])
    # Offsets count by the aircraft's size, as they do in IoU.
    misplaced = 2 / side * ops.sum(errors[..., :2], axis=-1) + ops.sum(errors[..., 2:], axis=-1)
    weight = target[..., BOX_WEIGHT]
    return ops.sum(weight * misplaced) / (ops.sum(weight) + 1)
