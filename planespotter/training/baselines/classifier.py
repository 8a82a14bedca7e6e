"""Train a tile classifier on chips."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from keras import ops

from planespotter.geo.known_airports import airport_codes
from planespotter.model.encoding import CHIP_PX
from planespotter.schemas.arrays import Floats, Mask, Pixels
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription
from planespotter.training.chips import Chips
from planespotter.training.loop import make_batch
from planespotter.training.run import Run

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.2
_REGION_DEG = 0.1  # chips outside every airport are grouped by squares of this side
_VALIDATION_BATCH = 512


def digest(sets: Sequence[Chips], hold_out: str) -> str:
    contents = hashlib.sha256(hold_out.encode())
    for chips in sets:
        contents.update(chips.images.tobytes() + chips.is_aircraft.tobytes())
    return contents.hexdigest()[:16]


def train_classifier(run: Run, sets: Sequence[Chips]) -> ModelDescription:
    images = np.array(
        [
            cv2.resize(each, (CHIP_PX, CHIP_PX), interpolation=cv2.INTER_AREA)
            for chips in sets
            for each in chips.images
        ]
    )
    truth = np.concatenate([chips.is_aircraft for chips in sets])
    held = np.concatenate(
        [held_out(chips, run.recipe.hold_out == "airport", run.rng()) for chips in sets]
    )
    if len(set(truth[~held])) < 2:
        raise UsageError("A classifier needs chips both with aircraft and without.")
    stage, targets = run.recipe.classifier, np.eye(2, dtype=np.float32)[truth.astype(int)]
    trainer = run.trainer("classifier", loss, stage)
    rng, training = run.rng(trainer.progress.step), np.flatnonzero(~held)

    def sample() -> tuple[Pixels, Floats]:
        index = training[rng.integers(len(training))]
        return _varied(images[index], rng), targets[index]

    batches = np.array_split(np.flatnonzero(held), held.sum() // _VALIDATION_BATCH + 1)
    validation = [(images[batch], targets[batch]) for batch in batches if len(batch)]
    trainer.run(
        partial(make_batch, sample, stage.batch_size),
        validation,
        stage.steps,
        run.reporter(trainer),
    )
    if validation:
        answers = run.detector().infer("classifier", images[held])
        accuracy = np.mean([answer.argmax() for answer in answers] == truth[held])
        log.info(
            "validation: accuracy %.4f on %d chips, %d with aircraft",
            accuracy,
            held.sum(),
            truth[held].sum(),
        )
    return run.description


def held_out(chips: Chips, by_airport: bool, rng: np.random.Generator) -> Mask:
    """Choose about a fifth of the chips, at random or as whole airports."""
    if not chips.is_aircraft.any():  # mined mistakes, all of which are there to be learned
        return np.zeros(len(chips.images), bool)
    if chips.lonlat is None or not by_airport:
        return rng.random(len(chips.images)) < _HELD_OUT_SHARE
    codes, regions = (
        airport_codes(*chips.lonlat.T).to_pylist(),
        (chips.lonlat // _REGION_DEG).tolist(),
    )
    _, groups = np.unique(
        [code or str(region) for code, region in zip(codes, regions, strict=True)],
        return_inverse=True,
    )
    sizes = np.column_stack(
        [np.bincount(groups, kind) for kind in (chips.is_aircraft, ~chips.is_aircraft)]
    )
    room, chosen = sizes.sum(axis=0) * _HELD_OUT_SHARE, []
    for group in np.argsort(-sizes[:, 0], kind="stable"):
        if (sizes[group] <= room).all():
            room -= sizes[group]
            chosen.append(group)
    return np.isin(groups, chosen)


def _varied(chip: Pixels, rng: np.random.Generator) -> Pixels:
    across, down, turned, gain, offset = rng.random(5)
    chip = chip[:: 1 if down < 0.5 else -1, :: 1 if across < 0.5 else -1]
    chip = chip if turned < 0.5 else chip.swapaxes(0, 1)
    return np.asarray(
        cv2.addWeighted(chip, 0.75 + gain / 2, chip, 0, 60 * (offset - gain) - 10), np.uint8
    )


def loss(target: Any, answer: Any) -> Any:
    return ops.mean(
        ops.categorical_crossentropy(target, ops.reshape(answer, (-1, 2)), from_logits=True)
    )
