"""A loss for recall: any cell near an aircraft's centre may find it, and a miss costs dear.

A proposer this small cannot also say which cell is the very centre. Later passes discard its false
candidates cheaply, and nothing can bring back an aircraft that it missed.
"""

from typing import Any

from keras import ops

from planespotter.model.encoding import GSD_SLOPE, LOGIT, logit_at
from planespotter.training.losses.default import COUNTS, GSD_CODE, box_loss, encode

__all__ = ["encode", "loss"]

_NEAR_HEAT = 0.35
_MISS_COST = 3
_BOX_GAIN = 1.5


def loss(target: Any, output: Any) -> Any:
    heat, counts = target[..., LOGIT], target[..., COUNTS]
    logit = logit_at(output, GSD_SLOPE, target[..., GSD_CODE])
    centre, near = ops.cast(heat >= 1, "float32") * counts, heat >= _NEAR_HEAT
    best = ops.max_pool(ops.where(near, logit, -20.0)[..., None], 3, 1, "same")[..., 0]
    missed = centre * (_MISS_COST * ops.softplus(-best) + 0.1 * ops.softplus(-logit))
    invented = (
        counts * ops.relu(1 - heat / _NEAR_HEAT) ** 2 * ops.sigmoid(logit) * ops.softplus(logit)
    )
    return ops.sum(missed + invented) / (ops.sum(centre) + 1) + _BOX_GAIN * box_loss(target, output)
