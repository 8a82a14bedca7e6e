"""Train a detector: the proposer, then the verifier in rounds of mining. Or train a counter."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import chain

from planespotter.evaluation.metrics import calibrate
from planespotter.schemas.model import ModelDescription
from planespotter.training import proposer, verifier
from planespotter.training.dataset import Dataset
from planespotter.training.labels.chips import Chips
from planespotter.training.loop import Report, echoed, make_batch
from planespotter.training.mining import mine
from planespotter.training.run import Run
from planespotter.training.sampling import PictureSampler
from planespotter.training.validation import validate

log = logging.getLogger(__name__)

_VALIDATION_BATCHES = 16
_VALIDATED_PHOTOS = 2000
_MISTAKES_PER_PHOTO = 15
_MOST_MISTAKES = 40_000  # about 400 MB
_STEPS_PER_MINED_PHOTO = 1  # so that mining stays a small part of a short run
_MOST_MINED_PHOTOS = 5000
_DRAWN_PER_MINED_PHOTO = 0.1


def train_detector(run: Run, data: Dataset, chips: Sequence[Chips]) -> ModelDescription:
    """Return the model's description, calibrated if any photos are held out."""
    train_proposer(run, data)
    if "verifier" not in run.networks:
        return run.description
    steps = _train_verifier(run, data, chips)
    if data.val:
        return _validate(run, data, steps)
    log.info("validation: none, as there are too few images to keep one apart")
    return run.description


def train_proposer(run: Run, data: Dataset, report: Report | None = None) -> None:
    """A counter learns from the same crops, in the proposer's place.

    A caller with a `report` of its own does the validating too.
    """
    stage, design = run.recipe.proposer, run.recipe.network
    trainer = run.trainer(design.networks[0], proposer.objective(design).loss, stage)
    if trainer.finished:
        return
    validation = []
    if data.val and not report:
        held_out = partial(
            proposer.sample, PictureSampler(data.val, 0, rng := run.rng()), design, rng
        )
        validation = [make_batch(held_out, stage.batch_size) for _ in range(_VALIDATION_BATCHES)]
    rng = run.rng(trainer.progress.step)
    sampler = PictureSampler(data.train, stage.drawn_share, rng, run.recipe.stray_share)
    sample = partial(proposer.sample, sampler, design, rng)
    trainer.run(echoed(sample, rng), validation, stage.steps, report or run.reporter(trainer))


def _train_verifier(run: Run, data: Dataset, chips: Sequence[Chips]) -> int:
    stage, photos = run.recipe.verifier, data.train
    trainer = run.trainer("verifier", verifier.loss, stage)
    round_steps = -(-stage.steps // run.recipe.mining_rounds)
    validation = []
    if data.val and not trainer.finished:
        held_out = verifier.Sampler(PictureSampler(data.val, 0, rng := run.rng()), [], [], rng)
        validation = [make_batch(held_out, stage.batch_size) for _ in range(_VALIDATION_BATCHES)]
    while not trainer.finished:
        step = trainer.progress.step
        rng = run.rng(step)
        sampler = PictureSampler(photos, stage.drawn_share, rng)
        count = min(len(photos), round_steps * _STEPS_PER_MINED_PHOTO, _MOST_MINED_PHOTOS)
        real = (photos[index].load() for index in rng.permutation(len(photos))[:count])
        drawn = (sampler.draw_afresh() for _ in range(int(count * _DRAWN_PER_MINED_PHOTO)))
        taught = step > 0 or bool(run.description.weights)
        limit = min(count * _MISTAKES_PER_PHOTO, _MOST_MISTAKES)
        mistakes = mine(run.detector(), chain(real, drawn), limit, rng, verified=taught)
        log.info("verifier: mined %d hard negatives from %d photos", len(mistakes), count)
        until = min((step // round_steps + 1) * round_steps, stage.steps)
        trainer.run(
            echoed(verifier.Sampler(sampler, mistakes, chips, rng), rng),
            validation,
            until,
            run.reporter(trainer),
        )
        if data.val and not trainer.finished:
            _validate(run, data, trainer.progress.step)
    return trainer.progress.step


def _validate(run: Run, data: Dataset, step: int) -> ModelDescription:
    """Search the held-out photos, and return the description calibrated on them."""
    tally, sheet = validate(run.detector(), data.val[:_VALIDATED_PHOTOS])
    log.info("validation: AP50 %.3f on %d aircraft", tally.average_precision(), tally.aircraft)
    run.board.figure("validation/ap50", step, tally.average_precision())
    run.board.picture("validation/boxes", step, sheet)
    return calibrate(tally, run.description) or run.description
