"""Each aircraft goes to one box of its own cell, and perhaps of two neighbouring cells."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.geo.windows import STRIDE_PX
from planespotter.model.heads.yolo import decode
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Floats
from planespotter.training.losses.crop import Truth, cell_centres

_CELLS = cell_centres(STRIDE_PX)
_SPECIALITIES_PX = (10, 60)  # a cell's boxes each prefer a size, spread between these

# A target's channels.
_OBJECT, _OFFSET, _SIZE, _BOX_WEIGHT, _COUNTS = 0, slice(1, 3), slice(3, 5), 5, 6


def encode(truth: Truth, design: Architecture) -> Floats:
    target = np.zeros((*_CELLS.shape[:2], design.boxes_per_cell, 7), np.float32)
    target[..., _SIZE] = target[..., _COUNTS] = 1
    specialities = np.log(np.geomspace(*_SPECIALITIES_PX, design.boxes_per_cell))
    labels, weights, wanted, _ = truth.near(STRIDE_PX / 2)
    centres, sizes = boxes.centres(labels), boxes.sizes(labels).clip(min=1)
    own = (centres // STRIDE_PX).astype(int)
    towards = np.where(centres % STRIDE_PX < STRIDE_PX / 2, -1, 1)
    # Own cells choose first, so that a neighbour never takes the last box from a crowded cell.
    for step in ([0, 0], [1, 0], [0, 1])[: 3 if design.assign_neighbours else 1]:
        for index, (column, row) in enumerate(own + towards * step):
            if not (min(row, column) >= 0 and max(row, column) < len(_CELLS)):
                continue
            cell = target[row, column]
            cell[cell[:, _OBJECT] == 0, _COUNTS] = 0  # its other boxes may see the aircraft too
            misfit = np.abs(specialities - np.log(sizes[index].max())) + 1e3 * cell[:, _OBJECT]
            if wanted[index] and not cell[slot := misfit.argmin(), _OBJECT]:
                cell[slot] = (
                    1,
                    *(centres[index] - _CELLS[row, column]),
                    *sizes[index],
                    weights[index],
                    1,
                )
    return target


def loss(target: Any, raw: Any) -> Any:
    """Focal loss on the confidence, and L1 loss on the box, as a share of its size."""
    logit, offsets, sizes = decode(raw)
    present, score = target[..., _OBJECT], ops.sigmoid(logit)
    missed = present * (1 - score) ** 2 * ops.softplus(-logit)
    invented = target[..., _COUNTS] * (1 - present) * score**2 * ops.softplus(logit)
    true_sizes, weight = target[..., _SIZE], target[..., _BOX_WEIGHT]
    errors = 2 * ops.abs(offsets - target[..., _OFFSET]) / true_sizes + ops.abs(
        ops.log(sizes / true_sizes + 1e-6)
    )
    box_loss = ops.sum(weight * ops.sum(errors, axis=-1)) / (ops.sum(weight) + 1)
    return ops.sum(missed + invented) / (ops.sum(present) + 1) + box_loss
