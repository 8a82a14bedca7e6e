"""The counter is told only how many aircraft a crop holds, not where."""

from typing import Any

import numpy as np
from keras import ops

from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Floats
from planespotter.training.losses.crop import Truth


def encode(truth: Truth, _: Architecture) -> Floats:
    return np.array([truth.near(0).wanted.sum()], np.float32)


def loss(target: Any, answer: Any) -> Any:
    """The Poisson deviance, which forgives being one out among many."""
    return ops.mean(answer - target + target * ops.log((target + 1e-6) / (answer + 1e-6)))
