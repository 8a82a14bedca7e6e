"""A stage's optimiser and its schedule."""

from typing import Any

import keras
from keras import ops
from keras.optimizers import schedules

from planespotter.training.recipe import Stage

_WARM_UP_SHARE = 0.03
_FINAL_RATE_SHARE = 0.01
_NEWTON_SCHULZ_STEPS = 4
_FEWEST_CHANNELS = 16
_STEP_DOWNS = (0.6, 0.85)
_LARGEST_GRADIENT = 10.0  # SGD has no scale of its own to keep one wild batch from ending a run


class Muon(keras.optimizers.AdamW):
    """AdamW, but hidden kernels follow their orthogonalised momentum (Jordan et al., 2024).

    Small networks learn in about half the steps. Keras's own Muon passes over convolutions.
    """

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        shape = tuple(variable.shape)
        if len(shape) != 4 or shape[-1] < _FEWEST_CHANNELS or shape[-1] % 8:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, momentum * self.beta_1 + gradient)
        matrix = ops.reshape(gradient + momentum * self.beta_1, (-1, shape[-1]))
        tall = matrix.shape[0] > matrix.shape[1]
        x = (ops.transpose(matrix) if tall else matrix) / (ops.norm(matrix) + 1e-7)
        for _ in range(_NEWTON_SCHULZ_STEPS):
            square = ops.matmul(x, ops.transpose(x))
            x = 3.4445 * x + ops.matmul(-4.775 * square + 2.0315 * ops.matmul(square, square), x)
        size = 0.2 * max(matrix.shape) ** 0.5  # that of an AdamW step, so that rates carry over
        step = ops.reshape(ops.transpose(x) if tall else x, shape)
        self.assign_sub(variable, ops.cast(learning_rate, variable.dtype) * size * step)


def make_optimiser(stage: Stage) -> keras.optimizers.Optimizer:
    shared = {"learning_rate": _schedule(stage), "weight_decay": stage.weight_decay}
    if stage.optimiser == "sgd":
        optimiser = keras.optimizers.SGD(
            **shared, momentum=0.9, nesterov=True, global_clipnorm=_LARGEST_GRADIENT
        )
    else:
        optimiser = {
            "adamw": keras.optimizers.AdamW,
            "muon": Muon,
            "rmsprop": keras.optimizers.RMSprop,
        }[stage.optimiser](**shared)
    optimiser.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimiser


def _schedule(stage: Stage) -> schedules.LearningRateSchedule:
    """Each begins with a warm-up at a tenth of the rate."""
    rate, warm_up = stage.learning_rate, int(stage.steps * _WARM_UP_SHARE) + 1
    if stage.schedule == "step":
        steps = [warm_up, *(max(warm_up, int(stage.steps * share)) for share in _STEP_DOWNS)]
        return schedules.PiecewiseConstantDecay(steps, [rate / 10, rate, rate / 10, rate / 100])
    return schedules.CosineDecay(
        rate / 10,
        decay_steps=max(stage.steps - warm_up, 1),
        alpha=_FINAL_RATE_SHARE if stage.schedule == "cosine" else 1,
        warmup_target=rate,
        warmup_steps=warm_up,
    )
