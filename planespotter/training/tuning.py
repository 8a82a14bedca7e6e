"""Search for the proposer's best settings with Optuna, within a time budget and a speed limit."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import optuna
from filelock import FileLock, Timeout
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from planespotter.detection.pyramid import steps
from planespotter.model.detector import Detector, on_arrays
from planespotter.model.export import as_function
from planespotter.model.folder import read_description
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.errors import PlanespotterError, UsageError
from planespotter.training.dataset import Dataset
from planespotter.training.detector import train_proposer
from planespotter.training.loop import DivergedError
from planespotter.training.run import running
from planespotter.training.space import Space
from planespotter.training.validation import validate_proposer

log = logging.getLogger(__name__)

_VALIDATED_PHOTOS = 200
_TIMED_PX, _TIMINGS = 512, 3
_FIRST_AT_RANDOM = 6


class _OutOfTimeError(PlanespotterError):
    """The trial says nothing of its settings, so it must not count as pruned."""


@dataclass(frozen=True)
class Tuning:
    data: Dataset
    space: Space
    start: Path | None
    max_ms_per_km2: float

    @property
    def terms(self) -> str:
        """Everything that trials must share to be compared."""
        start = self.start and read_description(self.start).weights
        return repr(
            (self.data.digest, self.space, sorted(self.space.free), start, self.max_ms_per_km2)
        )


def tune(tuning: Tuning, out: Path, minutes: float, trials: int | None) -> optuna.Study:
    """Add trials to the study in `out` for `minutes`, or until it has `trials`."""
    if not any(len(photo.boxes) for photo in tuning.data.val):
        raise UsageError("Tuning needs labelled images to hold out: give at least three.")
    deadline = time.monotonic() + minutes * 60
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            study = _open_study(out, tuning)
            while time.monotonic() < deadline and len(finished(study)) < (trials or np.inf):
                study.optimize(
                    lambda trial: _try(trial, tuning, deadline), 1, catch=_OutOfTimeError
                )
    except Timeout:
        raise UsageError(f"{out}: another `tune` is running in it.") from None
    return study


def finished(study: optuna.Study) -> list[optuna.trial.FrozenTrial]:
    return study.get_trials(states=(TrialState.COMPLETE, TrialState.PRUNED))


def _open_study(out: Path, tuning: Tuning) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    backend = JournalFileBackend(str(out / "study.log"))
    study = optuna.create_study(
        storage=optuna.storages.JournalStorage(backend),
        study_name="planespotter",
        direction="maximize",
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
        load_if_exists=True,
    )
    if study.user_attrs.get("terms", tuning.terms) != tuning.terms:
        raise UsageError(
            f"{out}: it holds a study of other labels or settings. Choose a new folder."
        )
    study.set_user_attr("terms", tuning.terms)
    for trial in study.get_trials(states=(TrialState.RUNNING,)):  # a kill left it so
        study.tell(trial.number, state=TrialState.FAIL)
    if not study.trials:
        study.enqueue_trial(tuning.space.starting_point())
    elif (last := study.trials[-1]).state == TrialState.FAIL:
        study.enqueue_trial(last.params)
    seed = tuning.space.base.seed + len(study.trials)  # or a resumed study would repeat itself
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=_FIRST_AT_RANDOM, seed=seed)
    return study


def _try(trial: optuna.Trial, tuning: Tuning, deadline: float) -> float:
    """Return the proposer's own AP50 on the held-out photos."""
    keras.backend.clear_session()
    recipe = tuning.space.suggest(trial)
    photos, scores = tuning.data.val[:_VALIDATED_PHOTOS], []
    with (
        tempfile.TemporaryDirectory() as scratch,
        running(recipe, Path(scratch), tuning.start, "") as run,
    ):
        network = run.networks["proposer"]
        cost = _ms_per_km2(as_function(network), steps(run.description, 1))
        trial.set_user_attr("ms_per_km2", round(cost, 1))
        trial.set_user_attr("weights", network.count_params())
        design = f"{recipe.network.backbone} + {recipe.network.head}"
        title = f"trial {trial.number}: {design}, {cost:.0f} ms/km2"
        if cost > tuning.max_ms_per_km2:
            log.info("%s, too slow", title)
            raise optuna.TrialPruned

        def report(step: int, _: dict[str, float]) -> None:
            detector = Detector(run.description, {"proposer": on_arrays(as_function(network))})
            scores.append(validate_proposer(detector, photos).average_precision())
            trial.report(scores[-1], step)
            if step < recipe.proposer.steps and time.monotonic() > deadline:
                raise _OutOfTimeError
            if step < recipe.proposer.steps and trial.should_prune():
                log.info("%s, pruned at step %d with AP50 %.3f", title, step, scores[-1])
                raise optuna.TrialPruned

        try:
            train_proposer(run, tuning.data, report)
        except DivergedError:
            log.info("%s, diverged", title)
            return 0
    log.info("%s, AP50 %.3f", title, scores[-1])
    return scores[-1]


def _ms_per_km2(proposer: Callable[[Pixels], Floats], levels: Sequence[float]) -> float:
    """Return the CPU time to search every level of a km2 whose finest level has 1 m pixels."""
    tile, times = np.zeros((1, _TIMED_PX, _TIMED_PX, 3), np.uint8), []
    for _ in range(_TIMINGS + 1):
        started = time.process_time()
        proposer(tile)
        times.append(time.process_time() - started)
    return min(times) * 1e9 / _TIMED_PX**2 * sum(1 / step**2 for step in levels)
