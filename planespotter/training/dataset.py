"""Gather a run's photos, and keep whole images apart for validation."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from planespotter.geo import boxes
from planespotter.labels.files import files_under, is_image
from planespotter.labels.sets import LabelledImage, LabelSet
from planespotter.labels.sources import open_source
from planespotter.schemas.errors import UsageError
from planespotter.training.photos import Photo, pieces

_HELD_OUT_SHARE = 0.1
_MIN_IMAGES_TO_SPLIT = 3
_MOST_MARGIN_SHARE = 0.15  # of a box's side, so that a tiny box does not vanish


@dataclass(frozen=True)
class Dataset:
    """The images to train on and to validate on. `train` and `val` are their pieces."""

    training: list[LabelledImage]
    validation: list[LabelledImage]

    @cached_property
    def train(self) -> list[Photo]:
        return [photo for image in self.training for photo in pieces(image)]

    @cached_property
    def val(self) -> list[Photo]:
        return [photo for image in self.validation for photo in pieces(image)]

    @property
    def digest(self) -> str:
        """Changes with the labels, so that a run is never resumed on other data."""
        facts = [
            (each.source.path.name, each.boxes.round(1).tolist(), each.kinds.tolist())
            for each in self.training
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def gather(labels: LabelSet, backgrounds: Sequence[Path] = (), margin_px: float = 0) -> Dataset:
    """Follow the labels' own split, or else hold out a tenth of all their images."""
    images = [_tightened(image, margin_px) for image in labels.images((None, "train", "val"))]
    if not any(image.aircraft for image in images):
        raise UsageError(f"{labels.name}: no aircraft are labelled, outside any test split.")
    held_out = [image for image in images if image.split == "val"]
    if len(held_out) in (0, len(images)):
        held_out = _tenth([each for each in images if each.aircraft])
        held_out += _tenth([each for each in images if not each.aircraft]) if held_out else []
    for name, part in (("validation", held_out), ("training", set(images) - set(held_out))):
        if part and not any(image.aircraft for image in part):
            raise UsageError(
                f"{labels.name}: its {name} split has no aircraft. Label it, or remove the split."
            )
    empty = [image for folder in backgrounds for image in _backgrounds(folder)]
    apart = {*held_out, *(_tenth(empty) if held_out else ())}
    images += empty
    return Dataset(
        [each for each in images if each not in apart], [each for each in images if each in apart]
    )


def _backgrounds(folder: Path) -> list[LabelledImage]:
    """Return a folder's images, which the user vouches have no aircraft."""
    if not (paths := list(filter(is_image, files_under(folder)))):
        raise UsageError(f"{folder}: no images found to use as backgrounds.")
    return [LabelledImage(open_source(path)) for path in paths]


def _tenth(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    ordered = sorted(
        images, key=lambda each: (zlib.crc32(each.source.path.name.encode()), each.source.path)
    )
    return (
        ordered[: max(1, round(len(ordered) * _HELD_OUT_SHARE))]
        if len(ordered) >= _MIN_IMAGES_TO_SPLIT
        else []
    )


def _tightened(image: LabelledImage, margin_px: float) -> LabelledImage:
    margins = np.minimum(margin_px, boxes.sizes(image.boxes) * _MOST_MARGIN_SHARE)
    return replace(image, boxes=image.boxes + np.hstack([margins, -margins]))
