"""Gather a run's photos, and keep whole images apart for validation."""

import hashlib
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.errors import UsageError
from planespotter.storage.uris import RASTER_SUFFIXES
from planespotter.training.labels.coco import read_coco
from planespotter.training.labels.photos import Photo, read_backgrounds
from planespotter.training.labels.vector import read_vector
from planespotter.training.labels.yolo import read_yolo

_HELD_OUT_SHARE = 0.1
_MIN_IMAGES_TO_SPLIT = 3
_MOST_MARGIN_SHARE = 0.15  # of a box's side, so that a tiny box does not vanish


@dataclass(frozen=True)
class Dataset:
    train: list[Photo]
    val: list[Photo]

    @property
    def digest(self) -> str:
        """Changes with the labels, so that a run is never resumed on other data."""
        facts = [
            (photo.source.path.name, photo.region, photo.boxes.round(1).tolist())
            for photo in self.train
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def gather(
    labels: Sequence[Path],
    backgrounds: Sequence[Path] = (),
    margin_px: float = 0,
    scenes: Sequence[str] = (),
) -> Dataset:
    """Read labels of any format. `scenes` are the inputs under the vector layers among them."""
    rasters = [str(path) for path in labels if path.suffix.lower() in RASTER_SUFFIXES]
    sets = [
        [_tighten(photo, margin_px) for photo in _read(path, [*scenes, *rasters])]
        for path in labels
        if str(path) not in rasters
    ]
    if not any(len(photo.boxes) for photos in sets for photo in photos):
        raise UsageError(f"{', '.join(map(str, labels))}: no aircraft are labelled.")
    sets += [list(read_backgrounds(folder)) for folder in backgrounds]
    dataset = Dataset([], [])
    for photos in sets:
        held_out = _held_out(photos)
        for photo in photos:
            (dataset.val if photo.source.path in held_out else dataset.train).append(photo)
    return dataset


def _read(path: Path, scenes: Sequence[str]) -> Iterable[Photo]:
    if path.is_dir():
        coco = path / "annotations.json"
        return read_coco(coco) if coco.is_file() else read_yolo(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_yolo(path.parent)
    if path.suffix.lower() == ".json" and b'"FeatureCollection"' not in path.read_bytes():
        return read_coco(path)
    return read_vector(path, scenes)


def _held_out(photos: Sequence[Photo]) -> set[Path]:
    """Follow the labels' own split, or else choose a tenth of the images by their names."""
    if declared := {photo.source.path for photo in photos if photo.held_out}:
        return declared if any(not photo.held_out for photo in photos) else set()
    labelled = {photo.source.path for photo in photos if len(photo.boxes)}
    return _tenth(labelled) | _tenth({photo.source.path for photo in photos} - labelled)


def _tenth(paths: Iterable[Path]) -> set[Path]:
    ordered = sorted(paths, key=lambda path: (zlib.crc32(path.name.encode()), path))
    if len(ordered) < _MIN_IMAGES_TO_SPLIT:
        return set()
    return set(ordered[: max(1, round(len(ordered) * _HELD_OUT_SHARE))])


def _tighten(photo: Photo, margin_px: float) -> Photo:
    margins = np.minimum(margin_px / photo.factor, boxes.sizes(photo.boxes) * _MOST_MARGIN_SHARE)
    return replace(photo, boxes=photo.boxes + np.hstack([margins, -margins]))
