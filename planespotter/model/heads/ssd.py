"""Default boxes of several sizes on two feature maps (Liu et al., 2016)."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.model.heads.grid import QUARTERS, best_in_each_quarter, by_box
from planespotter.model.parts import EMPTY_GROUND_LOGIT, Map, Parts

_FINE_PX = ((10, 10), (16, 16), (24, 24))
_COARSE_PX = ((34, 34), (48, 48), (66, 66), (52, 26), (26, 52))

CENTRES_PX = np.vstack(
    [QUARTERS.repeat(len(_FINE_PX), axis=0), np.zeros((len(_COARSE_PX), 2), np.float32)]
)
SIZES_PX = np.array(_FINE_PX * len(QUARTERS) + _COARSE_PX, np.float32)
"""The default boxes of one 16 px cell: those of its four fine cells, and then its own."""

# Learning only from hard negatives, it puts empty ground and aircraft close together. This takes
# them to the default head's range, which the search's weights assume.
_LOGIT_GAIN, _LOGIT_OFFSET, _HIGHEST_LOGIT = 2, 1.6, 3


def build(parts: Parts, fine: Map, coarse: Map) -> Map:
    start = [EMPTY_GROUND_LOGIT, 0, 0, 0, 0]
    small = parts.answer(parts.merged(fine, coarse), start * len(_FINE_PX))
    large = parts.answer(coarse, start * len(_COARSE_PX))
    quarters = [small.tensor[:, row::2, column::2] for row, column in np.ndindex(2, 2)]
    return small._replace(tensor=ops.concatenate([*quarters, large.tensor], axis=-1))


def to_cells(raw: Any) -> Any:
    boxes = by_box(raw)
    offsets, sizes = (
        boxes[..., 1:3] * SIZES_PX + CENTRES_PX,
        ops.exp(ops.clip(boxes[..., 3:], -3, 3)) * SIZES_PX,
    )
    logits = boxes[..., 0] * _LOGIT_GAIN + _LOGIT_OFFSET
    logits = ops.minimum(logits, ops.tanh(logits / _HIGHEST_LOGIT) * _HIGHEST_LOGIT)
    return best_in_each_quarter(logits, offsets, sizes)
