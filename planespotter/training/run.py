"""What every training run has: a folder, networks to start from, a log, and an export."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np

from planespotter.model.detector import Detector
from planespotter.model.export import as_detector, write_model
from planespotter.model.folder import DESCRIPTION_FILE, read_description, weights_file
from planespotter.model.networks import Net
from planespotter.model.pretrained import load_pretrained
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription
from planespotter.storage import files
from planespotter.training.board import Board
from planespotter.training.loop import Report, Trainer
from planespotter.training.recipe import Recipe, Stage

log = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"


@dataclass(frozen=True)
class Run:
    """A training run in progress."""

    recipe: Recipe
    out: Path
    board: Board
    description: ModelDescription
    networks: dict[str, Net]
    start: Path | None
    """The model that it fine-tunes."""
    int8_samples: dict[str, Pixels] = field(default_factory=dict)
    """Typical inputs of each network that is to have an int8 form."""

    def rng(self, step: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, step])

    def detector(self) -> Detector:
        return as_detector(self.description, self.networks)

    def trainer(self, name: str, loss: Callable[[Any, Any], Any], stage: Stage) -> Trainer:
        return Trainer(self.networks[name], loss, stage, self.out / CHECKPOINTS / name)

    def reporter(self, trainer: Trainer) -> Report:
        def report(step: int, figures: dict[str, float]) -> None:
            name = trainer.network.name
            listed = ", ".join(f"{key} {value:.3f}" for key, value in figures.items())
            log.info("%s: step %d of %d, %s", name, step, trainer.stage.steps, listed)
            for key, value in figures.items():
                self.board.figure(f"{name}/{key}", step, value)

        return report

    def blend_with_start(self) -> None:
        """Move each weight back towards the starting model's, which guards against forgetting."""
        for name, network in self.networks.items():
            if self.start and (kept := self.recipe.keep_share):
                (original := Net(name, self.recipe.network)).load_weights(
                    weights_file(self.start, name)
                )
                pairs = zip(original.get_weights(), network.get_weights(), strict=True)
                network.set_weights([kept * old + (1 - kept) * new for old, new in pairs])

    def export(self, description: ModelDescription) -> ModelDescription:
        return write_model(self.out, list(self.networks.values()), description, self.int8_samples)


@contextmanager
def running(recipe: Recipe, out: Path, start: Path | None, data_digest: str) -> Iterator[Run]:
    """Begin a run in `out`, from scratch or from `start`, or take up its checkpoints."""
    cv2.setNumThreads(1)
    keras.utils.set_random_seed(recipe.seed)
    networks = {str(name): Net(name, recipe.network) for name in recipe.network.networks}
    description = ModelDescription(architecture=recipe.network)
    if "proposer" in networks:
        description = description.model_copy(update={"reach_px": networks["proposer"].reach_px})
    if start:
        description = read_description(start).model_copy(update={"smallest_aircraft_m": {}})
    for name, network in networks.items():
        if start:
            network.load_weights(weights_file(start, name))
        else:
            load_pretrained(network, recipe.pretrained)
    description = description.model_copy(update=recipe.model.model_dump(exclude_unset=True))
    design = [
        recipe.network.model_dump_json(),
        recipe.proposer.optimiser,
        recipe.verifier.optimiser,
    ]
    _claim(out, " ".join([data_digest, str(recipe.seed), description.weights, *design]))
    with closing(Board(out / "logs")) as board:
        yield Run(recipe, out, board, description, networks, start)


def _claim(out: Path, signature: str) -> None:
    """Take a folder that is new, or that holds this same run's checkpoints."""
    mark = out / CHECKPOINTS / "run.txt"
    if mark.exists() and mark.read_text() != signature:
        raise UsageError(
            f"{out}: it holds a run on other labels, of another design, or from another model. "
            "Choose a new folder."
        )
    if not mark.exists() and (out / DESCRIPTION_FILE).exists():
        raise UsageError(
            f"{out}: it already holds a model, which would be lost. Choose a new folder."
        )
    try:
        files.write(str(mark), signature.encode())
    except OSError as error:
        raise UsageError(f"{out}: cannot write a model here: {error.strerror}.") from None
