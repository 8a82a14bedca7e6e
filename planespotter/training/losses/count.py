"""The counter is told only how many aircraft a crop holds, not where."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Floats
from planespotter.training.losses.crop import Truth

_EMPTY_WEIGHT = 20.0  # most training crops hold aircraft, and most of a scene holds none


def encode(truth: Truth, _: Architecture) -> Floats:
    return np.array([truth.near(0).wanted.sum()], np.float32)


def loss(target: Any, answer: Any) -> Any:
    """The Poisson deviance, which forgives being one out among many."""
    deviance = answer - target + target * ops.log((target + 1e-6) / (answer + 1e-6))
    return ops.mean(deviance * ops.where(target > 0, 1.0, _EMPTY_WEIGHT))
