"""What the networks after the proposer learn from: crops round true and false candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planespotter.geo import boxes
from planespotter.model import encoding
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.kinds import IGNORED
from planespotter.training.augment import (
    cut_near,
    log_uniform,
    presumed_gsd_m,
    random_view,
    resense,
)
from planespotter.training.chips import Chips
from planespotter.training.headings import Headings
from planespotter.training.losses import verifier as targets
from planespotter.training.mining import Mistake
from planespotter.training.pictures import Picture
from planespotter.training.proposer import COARSEST_M, box_weights
from planespotter.training.sampling import PictureSampler

_CHIP_SHARE, _EMPTY_SHARE = 0.04, 0.07
_SEEN_PX = (11.5, 70.0)  # how large an object is in the pixels that its crop is made from
_CUT_SHARE = 0.18
_CUT_FROM_PX = 20  # a piece of anything smaller is a smudge
_HEADING_SPREAD, _WRONG_HEADING_SHARE = 0.05, 0.05
_UNLABELLED_AIRCRAFT_SCORE = 0.7  # among labelled aircraft, a surer "mistake" is mostly the label's
_MIN_CONTRAST = 5.5
_CHIP_AIRCRAFT_M = (30, 55)
_PLANESNET_PX = 20


class _Settings(NamedTuple):
    """How one network's crops differ, as its candidates do in a search."""

    mined_share: float = 0.35
    context: float = 2.4
    """A view's side over its subject's, with room for the crop to shift and turn."""
    box_gain: float = 1
    jitter: float = 1
    mined_jitter: float = 1 / 3
    """Of a mistake's box, when it is shown as it was found."""


_SETTINGS = {
    # The proposer's boxes are rough, and often too small.
    "screener": _Settings(mined_share=0.5, box_gain=0.9, jitter=1.4, mined_jitter=1.4 / 3),
    "verifier": _Settings(),
    "refiner": _Settings(context=2.9, jitter=1 / 1.7),  # the verifier has mended its boxes
}


class CropSampler:
    """Draws one crop and its target at each call. A `detector` turns the refiner's real ones."""

    def __init__(
        self,
        sampler: PictureSampler,
        mistakes: Sequence[Mistake],
        chips: Sequence[Chips],
        network: str,
        design: Architecture,
        rng: np.random.Generator,
        detector: Detector | None = None,
    ) -> None:
        self._sampler, self._chips, self._network, self._rng = sampler, chips, network, rng
        self._crop_px, self._settings = design.crop_px(network), _SETTINGS[network]
        self._headings = Headings(detector) if network == "refiner" else None
        self._mistakes = [
            each
            for each in mistakes
            if not each.doubtful or each.score < _UNLABELLED_AIRCRAFT_SCORE
        ]
        self._odds = np.cumsum([(mistake.score + 0.003) ** 0.5 for mistake in self._mistakes])

    def __call__(self) -> tuple[Pixels, Floats]:
        rng, choice = self._rng, self._rng.random()
        if choice < _CHIP_SHARE and self._chips:
            return self._chip(self._chips[int(rng.integers(len(self._chips)))])
        if choice > 1 - self._settings.mined_share and self._mistakes:
            mistake = self._mistakes[np.searchsorted(self._odds, rng.random() * self._odds[-1])]
            picture, heading = mistake.picture, mistake.heading
            return self._example(picture, picture.distractors[0], heading, rng.random() < 0.5)
        empty = rng.random() < _EMPTY_SHARE
        picture = self._sampler.without_aircraft() if empty else self._sampler.with_aircraft()
        subject = self._subject(picture)
        heading = self._headings(picture, subject) if self._headings else np.nan
        return self._example(picture, subject, heading)

    def _subject(self, picture: Picture) -> Boxes:
        rng, choice = self._rng, self._rng.random()
        wanted = picture.boxes[picture.kinds != IGNORED]
        if len(picture.distractors) and (choice < 0.08 or not len(wanted)):
            return picture.distractors[rng.integers(len(picture.distractors))]
        if not len(wanted):
            return boxes.from_centres(
                rng.random(2) * picture.size, np.array([log_uniform(rng, 10, 70)])
            )
        aircraft = wanted[rng.integers(len(wanted))]
        if self._network != "verifier":
            return aircraft
        if choice > 0.96:  # a tail or a wing, which is no aircraft while the rest is in sight
            spot = boxes.centres(aircraft) + rng.uniform(-0.42, 0.42, 2) * boxes.sizes(aircraft)
            return boxes.from_centres(
                spot, boxes.long_sides(aircraft)[None] * rng.uniform(0.25, 0.45)
            )
        return _jitter(aircraft, 0.45, 0.5, rng) if choice > 0.89 else aircraft

    def _example(
        self, picture: Picture, subject: Boxes, heading: float, as_found: bool = False
    ) -> tuple[Pixels, Floats]:
        """Image the subject as some sensor would, then crop it as a search would."""
        rng, settings, size = self._rng, self._settings, max(float(boxes.long_sides(subject)), 3)
        sharpest = min(_SEEN_PX[1], size * 1.2, self._crop_px)
        coarsest = min(np.fmax(_SEEN_PX[0], size * picture.gsd_m / COARSEST_M), sharpest)
        seen = (
            min(size, sharpest)
            if as_found or rng.random() < 0.25
            else log_uniform(rng, coarsest, sharpest)
        )
        side = 2 * int(seen * settings.context / 2) + 2
        view, turn = random_view(picture, boxes.centres(subject), side, seen / size, rng)
        view = view.only(boxes.shared_area(view.boxes, np.array([0, 0, side, side])) > 0)
        middle = np.full(2, side / 2)
        candidate = boxes.from_centres(middle, np.array([seen]))
        aircraft = targets.overlaps(candidate, view).max(initial=0) > 0.6
        while rng.random() < _CUT_SHARE and seen >= _CUT_FROM_PX:
            view = cut_near(view, middle, seen * 0.6, rng)
        overlaps = targets.overlaps(candidate, view)
        if aircraft and overlaps.max(initial=0) > 0.1:  # the proposer boxes only what is left
            candidate = view.boxes[overlaps.argmax()]
        candidate = boxes.from_centres(
            boxes.centres(candidate), boxes.sizes(candidate) * settings.box_gain
        )
        jitter = rng.uniform(0.2, 1.3) * (settings.mined_jitter if as_found else settings.jitter)
        candidate = _jitter(candidate, 0.07 * jitter, 0.15 * jitter, rng)
        sensed = view if as_found else resense(view, rng, most_blur_px=0.25 + max(seen, 8) / 40)
        angle = _as_verified(turn.of(heading), rng) if self._headings else 0
        candidate = encoding.turned_squares(candidate, angle)
        square = encoding.crop_squares(candidate)
        crop = Patch.whole(sensed.pixels).resample(square, self._crop_px, angle=angle)
        if angle:  # the labels turn with the crop
            view = view.view(boxes.centres(candidate), side, 1, -angle, mirror=False)
            candidate = boxes.from_centres(middle, boxes.sizes(candidate))
        size_m = float(boxes.long_sides(candidate)) * presumed_gsd_m(view, rng)
        weights = box_weights(view, turn.square and not angle)
        target = targets.encode(candidate, view, weights, size_m, self._network)
        middle_third = crop[
            len(crop) // 4 : -len(crop) // 4 : 2, len(crop) // 4 : -len(crop) // 4 : 2
        ]
        if target[encoding.LOGIT] and middle_third.std(axis=(0, 1)).max() < _MIN_CONTRAST:
            target[targets.WEIGHTS] = 0  # learning it would teach that any smudge is an aircraft
        return crop, target

    def _chip(self, chips: Chips) -> tuple[Pixels, Floats]:
        rng, index = self._rng, self._rng.integers(len(chips.images))
        pixels = np.rot90(chips.images[index], int(rng.integers(4)))[:: rng.choice([1, -1])]
        inset = 0.5 + rng.uniform(0, 0.06) * len(pixels)
        chip = resense(Picture.empty(np.ascontiguousarray(pixels)), rng, most_blur_px=0.4)
        square = np.array([inset] * 2 + [len(pixels) - inset] * 2)
        # Chips as small as PlanesNet's are of airliners at 3 m. Others may be of any scale.
        size_m = log_uniform(rng, *(_CHIP_AIRCRAFT_M if len(pixels) <= _PLANESNET_PX else (7, 80)))
        return (
            Patch.whole(chip.pixels).resample(square, self._crop_px),
            targets.encode_verdict(chips.is_aircraft[index], size_m),
        )


def _as_verified(heading: float, rng: np.random.Generator) -> float:
    """Return a heading with the verifier's errors, or any if it is NaN."""
    if np.isnan(heading) or rng.random() < _WRONG_HEADING_SHARE:
        return rng.uniform(0, 2 * np.pi)
    return heading + rng.normal(0, _HEADING_SPREAD)


def _jitter(box: Boxes, shift: float, resize: float, rng: np.random.Generator) -> Boxes:
    side = boxes.long_sides(box)
    centre = boxes.centres(box) + rng.normal(0, shift, 2) * side
    return boxes.from_centres(centre, np.array([side * np.exp(rng.normal(0, resize))]))
