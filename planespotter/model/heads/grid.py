"""What the heads with several boxes in each 16 px cell share."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.geo.windows import STRIDE_PX
from planespotter.model.encoding import CELL_PX, PROPOSER_CHANNELS, PROPOSER_UNIT_PX

QUARTERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]], np.float32) * (STRIDE_PX - CELL_PX) / 2
"""The centres of a cell's four 8 px quarters, from its own centre."""

_NO_BOX = -30.0


def by_box(raw: Any) -> Any:
    """Return batch x rows x columns x boxes x (logit, and four numbers for the box)."""
    return ops.stack(ops.split(raw, raw.shape[-1] // PROPOSER_CHANNELS, axis=-1), axis=3)


def best_in_each_quarter(logits: Any, offsets_px: Any, sizes_px: Any) -> Any:
    """Return the proposer's answer: in each 8 px cell, the surest box centred nearest it."""
    quarter = ops.sum(ops.cast(offsets_px > 0, "float32") * np.array([1, 2], np.float32), axis=-1)
    answers = []
    for index, centre in enumerate(QUARTERS):
        mine = ops.where(ops.equal(quarter, index), logits, _NO_BOX)
        codes = [
            ops.expand_dims(mine, -1),
            (offsets_px - centre) / PROPOSER_UNIT_PX,
            ops.log(sizes_px / PROPOSER_UNIT_PX + 1e-6),
        ]
        # LiteRT has no form of Keras's argmax, so ties are averaged.
        best = ops.cast(codes[0] >= ops.max(codes[0], axis=3, keepdims=True), "float32")
        answers.append(ops.sum(ops.concatenate(codes, axis=-1) * best, 3) / ops.sum(best, 3))
    return ops.nn.depth_to_space(ops.concatenate(answers, axis=-1), 2)
