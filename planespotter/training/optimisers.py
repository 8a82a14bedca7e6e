"""A stage's optimiser and its schedule."""

import keras
from keras.optimizers import schedules

from planespotter.training.recipe import Stage

_WARM_UP_SHARE = 0.03
_FINAL_RATE_SHARE = 0.01
_STEP_DOWNS = (0.6, 0.85)
_LARGEST_GRADIENT = 10.0  # SGD has no scale of its own to keep one wild batch from ending a run


def make_optimiser(stage: Stage) -> keras.optimizers.Optimizer:
    shared = {"learning_rate": _schedule(stage), "weight_decay": stage.weight_decay}
    if stage.optimiser == "sgd":
        optimiser = keras.optimizers.SGD(
            **shared, momentum=0.9, nesterov=True, global_clipnorm=_LARGEST_GRADIENT
        )
    else:
        optimiser = {"adamw": keras.optimizers.AdamW, "rmsprop": keras.optimizers.RMSprop}[
            stage.optimiser
        ](**shared)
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
