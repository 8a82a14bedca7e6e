"""Train one network, with checkpoints, validation and early stopping."""

import json
import logging
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from planespotter.model.export import as_function
from planespotter.model.networks import Net
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.errors import PlanespotterError
from planespotter.training.optimisers import make_optimiser
from planespotter.training.recipe import Stage

log = logging.getLogger(__name__)

Batch = tuple[Pixels, Floats]
Report = Callable[[int, dict[str, float]], None]


class DivergedError(PlanespotterError):
    """Training has blown the weights up."""


@dataclass(frozen=True)
class Progress:
    step: int = 0
    best_loss: float = float("inf")
    checks_without_gain: int = 0


def make_batch(sample: Callable[[], Batch], size: int) -> Batch:
    crops, targets = zip(*(sample() for _ in range(size)), strict=True)
    return np.stack(crops), np.stack(targets)


class Trainer:
    """Trains a network from its newest checkpoint in `folder`, if there is one."""

    def __init__(
        self, network: Net, loss: Callable[[Any, Any], Any], stage: Stage, folder: Path
    ) -> None:
        self.network, self.stage, self._folder, self._loss = network, stage, folder, loss
        optimizer = make_optimiser(stage)
        network.compile(optimizer, loss)
        optimizer.build(network.trainable_variables)
        self.progress = Progress()
        if saved := sorted(folder.glob("step-*")):
            network.load_weights(saved[-1] / "last.weights.h5")
            self.progress = Progress(**json.loads((saved[-1] / "progress.json").read_text()))
            log.info("%s: resuming from step %d", network.name, self.progress.step)

    @property
    def finished(self) -> bool:
        stalled = self.progress.checks_without_gain >= self.stage.patience
        return stalled or self.progress.step >= self.stage.steps

    def run(
        self, next_batch: Callable[[], Batch], validation: list[Batch], until: int, report: Report
    ) -> None:
        """Train up to step `until`. Crops are made while the last batch is being learned."""
        with ThreadPoolExecutor(1) as maker:
            coming = maker.submit(next_batch)
            while not self.finished and self.progress.step < until:
                losses = []
                for _ in range(min(self.stage.check_every, until - self.progress.step)):
                    batch = coming.result()
                    coming = maker.submit(next_batch)
                    self.network.reset_metrics()
                    losses.append(float(self.network.train_on_batch(*batch)))
                figures = {"loss": float(np.mean(losses))}
                if not np.isfinite(figures["loss"]):
                    raise DivergedError(
                        f"{self.network.name}: the loss is no longer a number. "
                        "Lower `learning_rate`."
                    )
                if validation:
                    figures["val_loss"] = self._validate(validation)
                self._check(self.progress.step + len(losses), figures.get("val_loss"))
                report(self.progress.step, figures)

    def _validate(self, batches: list[Batch]) -> float:
        answer = as_function(self.network, raw=True)
        return float(np.mean([self._loss(targets, answer(crops)) for crops, targets in batches]))

    def _check(self, step: int, val_loss: float | None) -> None:
        best = self._folder / "best.weights.h5"
        self._folder.mkdir(parents=True, exist_ok=True)
        if val_loss is None:
            self.progress = Progress(step)
        elif val_loss < self.progress.best_loss:
            self.progress = Progress(step, val_loss)
            self.network.save_weights(draft := self._folder / "draft.weights.h5")
            draft.replace(best)
        else:
            waited = self.progress.checks_without_gain + 1
            self.progress = replace(self.progress, step=step, checks_without_gain=waited)
            if waited >= self.stage.patience:
                log.info(
                    "%s: no gain in %d validations; keeping the best", self.network.name, waited
                )
                self.network.load_weights(best)
        self._save()

    def _save(self) -> None:
        """A checkpoint appears by a rename, so a kill leaves the old one or the new one."""
        older = list(self._folder.glob("step-*"))
        draft = self._folder / "draft"
        draft.mkdir(exist_ok=True)
        self.network.save_weights(draft / "last.weights.h5")
        (draft / "progress.json").write_text(json.dumps(asdict(self.progress)))
        draft.rename(self._folder / f"step-{self.progress.step:09d}")
        for folder in older:
            shutil.rmtree(folder)
