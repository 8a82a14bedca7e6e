"""Focal loss on a heat map of centres, and L1 loss on the boxes near them."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.model.encoding import BOX, CELL_PX, LOGIT, PROPOSER_UNIT_PX, encode_boxes
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.training.losses.crop import cell_centres, centred_inside, tolerated

# A target's channels, after the answer's own.
_BOX_WEIGHT, _COUNTS = 5, 6
_CELLS = cell_centres(CELL_PX)


def encode(labels: Boxes, weights: Floats, _: Architecture) -> Floats:
    """Return each cell's heat, nearest box, that box's weight, and whether the cell counts."""
    target = np.zeros((*_CELLS.shape[:2], 7), np.float32)
    target[..., _COUNTS] = 1
    centres, sides = boxes.centres(labels), boxes.long_sides(labels)
    near = centred_inside(labels, CELL_PX)
    if not near.any():
        return target
    labels, weights, centres, sides = labels[near], weights[near], centres[near], sides[near]
    offsets = _CELLS[:, :, None] - centres
    spread = np.maximum(sides / 6, CELL_PX / 2)
    heat = np.exp(-(offsets**2).sum(axis=-1) / (2 * spread**2)).clip(max=0.99)
    heat[((offsets > -CELL_PX / 2) & (offsets <= CELL_PX / 2)).all(axis=-1)] = 1
    nearest, peak = heat.argmax(axis=-1), heat.max(axis=-1)
    wanted = tolerated(labels)[nearest]
    target[..., LOGIT] = peak
    target[..., BOX] = encode_boxes(labels[nearest], _CELLS, PROPOSER_UNIT_PX)
    target[..., _BOX_WEIGHT] = np.where(wanted & (peak > 0.2), peak * weights[nearest], 0)
    target[..., _COUNTS] = wanted | (peak < 0.2)
    return target


def loss(target: Any, answer: Any) -> Any:
    heat, logit, counts = target[..., LOGIT], answer[..., LOGIT], target[..., _COUNTS]
    side = ops.exp(ops.max(target[..., BOX][..., 2:], axis=-1))
    importance = ops.clip(side, 0.6, 2)  # or the many small, doubtful aircraft would drown the rest
    centre = ops.cast(heat >= 1, "float32") * counts * importance
    score = ops.sigmoid(logit)
    missed = centre * (1 - score) ** 2 * ops.softplus(-logit)
    invented = counts * (1 - heat) ** 4 * score**2 * ops.softplus(logit)
    errors = ops.abs(answer[..., BOX] - target[..., BOX])
    # Offsets count by the aircraft's size, as they do in IoU.
    misplaced = 2 / side * ops.sum(errors[..., :2], axis=-1) + ops.sum(errors[..., 2:], axis=-1)
    weight = target[..., _BOX_WEIGHT]
    heat_loss = ops.sum(missed + invented) / (ops.sum(centre) + 1)
    return heat_loss + ops.sum(weight * misplaced) / (ops.sum(weight) + 1)
