"""The settings that `tune` searches."""

from dataclasses import dataclass
from typing import Any, get_args

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import BaseTrial

from planespotter.schemas.architecture import Activation, Head
from planespotter.training.recipe import Optimiser, Recipe, Schedule

# `resnet` is left to be named: it needs a download, and has one shape.
_NETWORK: dict[str, BaseDistribution] = {
    "backbone": CategoricalDistribution(("default", "plain", "squeezenet", "darknet", "inception")),
    "head": CategoricalDistribution(get_args(Head)),
    "width": FloatDistribution(0.5, 2, step=0.25),
    "depth": IntDistribution(1, 2),
    "dropout": FloatDistribution(0, 0.3, step=0.05),
    "batch_norm": CategoricalDistribution((True, False)),
    "activation": CategoricalDistribution(get_args(Activation)),
}
_STAGE: dict[str, BaseDistribution] = {
    "learning_rate": FloatDistribution(1e-4, 3e-2, log=True),
    "weight_decay": FloatDistribution(1e-4, 0.3, log=True),
    "optimiser": CategoricalDistribution(get_args(Optimiser)),
    "schedule": CategoricalDistribution(get_args(Schedule)),
    "drawn_share": FloatDistribution(0, 0.8, step=0.05),
}
_CHECKS = 4
_PRETRAINED = ("width", "batch_norm", "activation")


@dataclass(frozen=True)
class Space:
    base: Recipe
    """What it sets explicitly stays fixed, but for the learning rate, which is only a start."""
    trial_steps: int

    @property
    def free(self) -> dict[str, BaseDistribution]:
        network, stage = self.base.network, self.base.proposer
        fixed = (network.model_fields_set | stage.model_fields_set) - {"learning_rate"}
        if network.backbone == "resnet" and self.base.pretrained != "none":
            fixed |= set(_PRETRAINED)
        return {name: each for name, each in (_NETWORK | _STAGE).items() if name not in fixed}

    def starting_point(self) -> dict[str, Any]:
        """Return the base's own values, so that the best trial is never worse than those."""
        settings = self.base.network.model_dump() | self.base.proposer.model_dump()
        return {name: settings[name] for name in self.free}

    def suggest(self, trial: BaseTrial) -> Recipe:
        """Return a trial's recipe, which is short and checked often."""
        recipe = self.recipe(
            {name: _suggest(trial, name, each) for name, each in self.free.items()}
        )
        short = {"steps": self.trial_steps, "check_every": -(-self.trial_steps // _CHECKS)}
        return recipe.model_copy(update={"proposer": recipe.proposer.model_copy(update=short)})

    def recipe(self, values: dict[str, Any]) -> Recipe:
        network, stage = (
            {name: values[name] for name in values if name in names} for names in (_NETWORK, _STAGE)
        )
        return self.base.model_copy(
            update={
                "network": self.base.network.model_copy(update=network),
                "proposer": self.base.proposer.model_copy(update=stage),
            }
        )


def _suggest(trial: BaseTrial, name: str, values: BaseDistribution) -> Any:
    if isinstance(values, CategoricalDistribution):
        return trial.suggest_categorical(name, values.choices)
    if isinstance(values, IntDistribution):
        return trial.suggest_int(name, values.low, values.high)
    assert isinstance(values, FloatDistribution)
    return trial.suggest_float(name, values.low, values.high, step=values.step, log=values.log)
