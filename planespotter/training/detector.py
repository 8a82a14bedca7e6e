"""Train a detector: the proposer, then the verifier in rounds of mining. Or train a counter."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from planespotter.evaluation.figures import tally_of
from planespotter.evaluation.metrics import calibrate
from planespotter.evaluation.scenes import Scored, score_images
from planespotter.schemas.model import ModelDescription
from planespotter.training import proposer, verifier
from planespotter.training.chips import Chips
from planespotter.training.dataset import Dataset
from planespotter.training.loader import loading
from planespotter.training.loop import Report, make_batch
from planespotter.training.losses.verifier import loss
from planespotter.training.run import Run
from planespotter.training.sampling import PictureSampler
from planespotter.training.validation import sheet_of

log = logging.getLogger(__name__)

_SAME_SCORE = 0.002
_INT8_SAMPLES = 200
_VALIDATION_BATCHES = 16
_VALIDATED_PHOTOS = 2000
_STEPS_PER_MINED_PHOTO = 1  # so that mining stays a small part of a short run
_MOST_MINED_PHOTOS = 5000


def train_detector(run: Run, data: Dataset, chips: Sequence[Chips]) -> ModelDescription:
    """Return the model's description, calibrated if any photos are held out."""
    # A rerun's networks are still the starting model's here, since no checkpoint is loaded yet.
    before = (
        score_images(run.detector(), data.validation[:_VALIDATED_PHOTOS])
        if run.start and "verifier" in run.networks
        else []
    )
    train_proposer(run, data)
    if "verifier" not in run.networks:
        return run.description
    for name in run.recipe.network.networks[1:]:
        steps = train_on_crops(run, name, data, chips)
    run.blend_with_start()
    _sample_for_int8(run, data)
    if data.val:
        return _validate(run, data, steps, before)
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
    with loading(run.recipe, "proposer", data.train, (), trainer.progress.step) as loader:
        trainer.run(loader.batch, validation, stage.steps, report or run.reporter(trainer))


def train_on_crops(run: Run, name: str, data: Dataset, chips: Sequence[Chips]) -> int:
    """Train a network that judges crops, mining before each round. Return its step."""
    stage = getattr(run.recipe, name)
    trainer = run.trainer(name, loss, stage)
    if trainer.finished:
        return trainer.progress.step
    round_steps = -(-stage.steps // run.recipe.mining_rounds)
    count = min(len(data.train), round_steps * _STEPS_PER_MINED_PHOTO, _MOST_MINED_PHOTOS)
    first = "screener" if "screener" in run.networks else "verifier"
    validation = []
    if data.val:
        held_out = _crops(run, name, PictureSampler(data.val, 0, rng := run.rng()), rng)
        validation = [make_batch(held_out, stage.batch_size) for _ in range(_VALIDATION_BATCHES)]
    with loading(run.recipe, name, data.train, chips, trainer.progress.step) as loader:
        while not trainer.finished:
            step = trainer.progress.step
            # The refiner sees only what the verifier passes, so it learns from those mistakes.
            judge = "verifier" if name == "refiner" else name
            taught = step > 0 or bool(run.description.weights) or judge != name
            judges = tuple(dict.fromkeys([first, judge]))[: None if taught else -1]
            weights = {each: network.get_weights() for each, network in run.networks.items()}
            mined = loader.mine(run.description, weights, judges, count)
            log.info("%s: mined %d hard negatives from %d photos", name, mined, count)
            until = min((step // round_steps + 1) * round_steps, stage.steps)
            trainer.run(loader.batch, validation, until, run.reporter(trainer))
    return trainer.progress.step


def _crops(
    run: Run, name: str, pictures: PictureSampler, rng: np.random.Generator
) -> verifier.CropSampler:
    """A detector traces every network, and only the refiner's crops need one."""
    detector = run.detector() if name == "refiner" else None
    return verifier.CropSampler(pictures, [], [], name, run.recipe.network, rng, detector)


def _sample_for_int8(run: Run, data: Dataset) -> None:
    """Quantisation needs typical inputs."""
    design, sampler = run.recipe.network, PictureSampler(data.train, 0.5, rng := run.rng())
    if design.head in ("default", "subpixel") and design.activation == "relu":
        run.int8_samples["proposer"] = make_batch(
            partial(proposer.sample, sampler, design, rng), _INT8_SAMPLES
        )[0]
    for name in design.networks[1:]:
        if name != "verifier" or design.verifier == "plain":
            crops = _crops(run, name, sampler, rng)
            run.int8_samples[name] = make_batch(crops, _INT8_SAMPLES)[0]


def _validate(run: Run, data: Dataset, step: int, before: Sequence[Scored]) -> ModelDescription:
    """Search the held-out images, and compare the model with its starting one."""
    scenes, threshold = (
        score_images(run.detector(), data.validation[:_VALIDATED_PHOTOS]),
        run.description.threshold,
    )
    tally = tally_of(scenes)
    run.board.figure("validation/ap50", step, tally.average_precision())
    run.board.picture("validation/boxes", step, sheet_of(scenes, threshold))
    if not before:
        log.info("validation: AP50 %.3f on %d aircraft", tally.average_precision(), tally.aircraft)
        return calibrate(tally, run.description) or run.description
    scores = [(each.average_precision(), each.f1(threshold)) for each in (tally_of(before), tally)]
    for name, (ap50, f1) in zip(("starting", "new"), scores, strict=True):
        log.info(
            "validation: the %s model has AP50 %.3f and F1 %.3f on %d aircraft",
            name,
            ap50,
            f1,
            tally.aircraft,
        )
    if np.sum(scores[1]) < np.sum(scores[0]) - _SAME_SCORE:
        log.warning(
            "validation: the new model is worse than the starting one on these images. "
            "Check the labels with --dry-run, or add more"
        )
    # Calibrating on a few images of airports would lower the bar for all the empty ground.
    return run.description
