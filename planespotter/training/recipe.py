"""The settings of a training run."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from planespotter.schemas.architecture import Architecture
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription

Optimiser = Literal["adamw", "muon", "sgd", "rmsprop"]
Schedule = Literal["cosine", "step", "constant"]


class Stage(BaseModel):
    """How one network is trained."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int = Field(ge=0)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(default=0.003, gt=0)
    weight_decay: float = Field(default=0.03, ge=0)
    optimiser: Optimiser = "adamw"
    schedule: Schedule = "cosine"
    drawn_share: float = Field(default=0.4, ge=0, lt=1)
    """The share of crops that come from synthetic pictures."""
    check_every: int = Field(default=250, ge=1)
    """Steps between validations, each of which also saves a checkpoint."""
    patience: int = Field(default=8, ge=1)
    """Stop after this many validations in a row bring no gain."""


class Recipe(BaseModel):
    """Everything about a run but its data."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = 0
    workers: int = Field(default=0, ge=0, le=256)
    """Processes that make crops and mine. With none, one thread does, which is enough for a CPU."""
    label_margin_px: float = Field(default=0, ge=0)
    """How far the labels' boxes stand off their aircraft on each side."""
    stray_share: float = Field(default=0.15, ge=0, lt=1)
    """The share of the proposer's crops that show small aircraft moved onto the backgrounds."""
    keep_share: float = Field(default=0.5, ge=0, lt=1)
    """In fine-tuning, the starting model's share of each final weight (Wortsman et al., 2022)."""
    network: Architecture = Architecture()
    pretrained: str = "imagenet"
    """For the `resnet` backbone: `imagenet`, `none`, or a safetensors file."""
    proposer: Stage = Stage(steps=3000, batch_size=32)
    """The counter's too."""
    classifier: Stage = Stage(steps=5000, batch_size=96, check_every=1000)
    hold_out: Literal["airport", "random"] = "airport"
    """Which of a classifier's chips validate it. Those with no `lon` and `lat` go at random."""
    screener: Stage = Stage(steps=3000, batch_size=128)
    verifier: Stage = Stage(steps=3000, batch_size=64)
    refiner: Stage = Stage(steps=3000, batch_size=64)
    mining_rounds: int = Field(default=2, ge=1)
    """How many times the verifier's hard negatives are mined afresh."""
    model: ModelDescription = ModelDescription()
    """What is set here goes into `model.json`."""


def make_recipe(
    file: Path | None, start: ModelDescription | None, steps: int | None, network: dict[str, Any]
) -> Recipe:
    """Lay the file over the defaults, and the command's options over both."""
    settings = {
        name: stage.model_dump(exclude_unset=True)
        for name, stage in Recipe()
        if isinstance(stage, Stage)
    }
    if start:  # few, gentle steps, so that the model keeps what it knows
        settings = {
            name: stage | {"steps": 500, "learning_rate": 0.0003}
            for name, stage in settings.items()
        }
    chosen = {name: {"steps": steps} for name in settings if steps}
    chosen["network"] = {name: value for name, value in network.items() if value}
    settings["network"] = start.architecture.model_dump() if start else {}
    try:
        for layer in (tomllib.loads(file.read_text("utf-8-sig")) if file else {}, chosen):
            for name, value in layer.items():
                settings[name] = (
                    settings.get(name, {}) | value if isinstance(value, dict) else value
                )
        recipe = Recipe.model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{file}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"{file}: not a TOML recipe: {error}") from None
    if derived := recipe.model.model_fields_set & {"architecture", "reach_px", "weights"}:
        raise UsageError(
            f"{file}: model.{min(derived)}: training sets this. The design goes under [network]."
        )
    if start and recipe.network != start.architecture:
        raise UsageError(
            "--from keeps its model's design. Drop it, or the options that change the network."
        )
    return recipe
