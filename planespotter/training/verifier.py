"""What the verifier learns from: crops round true and false candidates, and the loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.model import encoding
from planespotter.model.encoding import AXIS, BOX, CROP_PX, EXTENT, LOGIT, NOSE, VERIFIER_CHANNELS
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.training.augment import cut_near, log_uniform, random_view, resense
from planespotter.training.labels.chips import Chips
from planespotter.training.mining import OTHER_OBJECT_IOU, Mistake
from planespotter.training.pictures import Picture
from planespotter.training.proposer import box_weights
from planespotter.training.sampling import PictureSampler

_SAME_OBJECT_IOU = 0.42
_CHIP_SHARE, _MINED_SHARE = 0.04, 0.3
_SEEN_PX = (9.0, 80.0)  # how large an object is in the pixels that its crop is made from
_SHARPEST_PX = 40.0
_VIEW_CONTEXT = 2.4
_UNLABELLED_AIRCRAFT_SCORE = 0.7  # among labelled aircraft, a surer "mistake" is mostly the label's
_MIDDLE = np.s_[CROP_PX // 4 : -CROP_PX // 4, CROP_PX // 4 : -CROP_PX // 4]
_MIN_CONTRAST = 6
_SMOOTHING = 0.005

# A target's channels, after the answer's own.
_LOGIT_WEIGHT, _BOX_WEIGHT, _POSE_WEIGHT = range(VERIFIER_CHANNELS, VERIFIER_CHANNELS + 3)


class Sampler:
    """Draws one crop and its target at each call."""

    def __init__(
        self,
        sampler: PictureSampler,
        mistakes: Sequence[Mistake],
        chips: Sequence[Chips],
        rng: np.random.Generator,
    ) -> None:
        self._sampler, self._chips, self._rng = sampler, chips, rng
        self._mistakes = [
            each
            for each in mistakes
            if not each.doubtful or each.score < _UNLABELLED_AIRCRAFT_SCORE
        ]
        self._odds = np.cumsum([(mistake.score + 0.003) ** 0.6 for mistake in self._mistakes])

    def __call__(self) -> tuple[Pixels, Floats]:
        rng, kind = self._rng, self._rng.random()
        if kind < _CHIP_SHARE and self._chips:
            return _chip(self._chips[int(rng.integers(len(self._chips)))], rng)
        if kind > 1 - _MINED_SHARE and self._mistakes:
            picture = self._mistakes[
                np.searchsorted(self._odds, rng.random() * self._odds[-1])
            ].picture
            return _example(picture, picture.distractors[0], rng)
        picture, kind = self._sampler.draw(), rng.random()
        if kind < 0.15 and len(picture.distractors):
            return _example(
                picture, picture.distractors[rng.integers(len(picture.distractors))], rng
            )
        if not len(picture.boxes):
            anywhere = boxes.from_centres(
                rng.random(2) * picture.size, np.array([log_uniform(rng, 8, 70)])
            )
            return _example(picture, anywhere, rng)
        aircraft = picture.boxes[rng.integers(len(picture.boxes))]
        if kind > 0.94:  # a tail or a wing, which is no aircraft while the rest is in sight
            spot = boxes.centres(aircraft) + rng.uniform(-0.42, 0.42, 2) * boxes.sizes(aircraft)
            return _example(
                picture,
                boxes.from_centres(
                    spot, boxes.long_sides(aircraft)[None] * rng.uniform(0.25, 0.45)
                ),
                rng,
            )
        return _example(
            picture, _jitter(aircraft, 0.45, 0.5, rng) if kind > 0.84 else aircraft, rng
        )


def _jitter(box: Boxes, shift: float, resize: float, rng: np.random.Generator) -> Boxes:
    side = boxes.long_sides(box)
    centre = boxes.centres(box) + rng.normal(0, shift, 2) * side
    return boxes.from_centres(centre, np.array([side * np.exp(rng.normal(0, resize))]))


def _example(picture: Picture, subject: Boxes, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Image the subject as some sensor would, then crop it as a search would."""
    size = max(float(boxes.long_sides(subject)), 3)
    seen = min(log_uniform(rng, *_SEEN_PX), _SHARPEST_PX, size * rng.uniform(0.9, 1.2))
    side = int(seen * _VIEW_CONTEXT) + 2
    view, square = random_view(picture, boxes.centres(subject), side, seen / size, rng)
    middle = np.full(2, side / 2)
    candidate = boxes.from_centres(middle, np.array([seen]))
    aircraft = _overlaps(candidate, view).max(initial=0) > 0.6
    while rng.random() < 0.15:
        view = cut_near(view, middle, seen * 0.6, rng)
    overlaps = _overlaps(candidate, view)
    if aircraft and overlaps.max(initial=0) > 0.1:  # the proposer boxes only what is left
        candidate = view.boxes[overlaps.argmax()]
    roughness = rng.uniform(0.3, 1.4)
    candidate = _jitter(candidate, 0.07 * roughness, 0.16 * roughness, rng)
    crop = Patch.whole(resense(view, rng).pixels).resample(
        encoding.crop_squares(candidate), CROP_PX
    )
    target = _encode(candidate, view, square)
    if target[LOGIT] and crop[_MIDDLE].std(axis=(0, 1)).max() < _MIN_CONTRAST:
        target[_LOGIT_WEIGHT:] = 0  # learning it would teach that any smudge is an aircraft
    return crop, target


def _overlaps(candidate: Boxes, view: Picture) -> Floats:
    return boxes.iou(boxes.squares(candidate), boxes.squares(view.boxes))


def _encode(candidate: Boxes, view: Picture, square: bool) -> Floats:
    target = np.zeros(_POSE_WEIGHT + 1, np.float32)
    overlaps = _overlaps(candidate, view)
    overlap = overlaps.max(initial=0)
    target[LOGIT] = overlap >= _SAME_OBJECT_IOU
    target[_LOGIT_WEIGHT] = not OTHER_OBJECT_IOU <= overlap < _SAME_OBJECT_IOU
    if overlap >= OTHER_OBJECT_IOU:
        best, unit = overlaps.argmax(), float(boxes.long_sides(candidate))
        target[BOX] = encoding.encode_boxes(view.boxes[best], boxes.centres(candidate), unit)
        target[_BOX_WEIGHT] = box_weights(view, square)[best]
        angle, length, wingspan = view.poses[best]
        if target[LOGIT] and np.isfinite(angle):
            target[NOSE.start : EXTENT.stop] = encoding.encode_pose(angle, length, wingspan, unit)
            target[_POSE_WEIGHT] = 1
    return target


def _chip(chips: Chips, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    index = rng.integers(len(chips.images))
    pixels = np.rot90(chips.images[index], int(rng.integers(4)))[:: rng.choice([1, -1])]
    inset = 0.5 + rng.uniform(0, 0.06) * len(pixels)
    chip = Patch.whole(resense(Picture.empty(np.ascontiguousarray(pixels)), rng).pixels)
    target = np.zeros(_POSE_WEIGHT + 1, np.float32)
    target[[LOGIT, _LOGIT_WEIGHT]] = chips.is_aircraft[index], 1
    return chip.resample(np.array([inset] * 2 + [len(pixels) - inset] * 2), CROP_PX), target


def loss(target: Any, answer: Any) -> Any:
    """Cross entropy on the verdict, and distances on the box and the pose where they are known."""

    def error(channels: slice) -> Any:
        return answer[:, channels] - target[:, channels]

    def mean(values: Any, weight: int) -> Any:
        return ops.sum(values * target[:, weight]) / (ops.sum(target[:, weight]) + 1)

    truth = target[:, LOGIT] * (1 - 2 * _SMOOTHING) + _SMOOTHING
    verdict = ops.binary_crossentropy(truth, answer[:, LOGIT], from_logits=True)
    box = ops.sum(ops.abs(error(BOX)), axis=1)
    # A squared error makes the nose's vector shrink with doubt; the axis wants precision instead.
    nose = ops.sum(error(NOSE) ** 2, axis=1)
    axis = ops.sqrt(ops.sum(error(AXIS) ** 2, axis=1) + 1e-4)
    pose = 0.3 * (nose + axis) + ops.sum(ops.abs(error(EXTENT)), axis=1)
    return 2 * mean(verdict, _LOGIT_WEIGHT) + mean(box, _BOX_WEIGHT) + mean(pose, _POSE_WEIGHT)
