"""Labels as every format's reader gives them, before any class is chosen."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import shapely

from planespotter.labels.sources import Source
from planespotter.schemas.errors import UsageError

Split = Literal["train", "val", "test"]

_SPLITS: dict[Split, re.Pattern[str]] = {
    "train": re.compile(r"train(ing|val)?\d*"),
    "val": re.compile(r"val(id|idation|idate)?\d*"),
    "test": re.compile(r"test(ing)?\d*"),
}


class Label(NamedTuple):
    """One object."""

    where: str
    """Its file and its record, for messages."""
    name: str
    """Its class."""
    box: tuple[float, ...]
    """Left, top, right and bottom. A point has no size."""
    crowd: bool = False
    hint: str = ""
    """A second name, such as COCO's supercategory, for when the first says too little."""


@dataclass
class Labelled:
    """An image and its labels."""

    path: Path
    labels: list[Label] = field(default_factory=list)
    split: Split | None = None
    in_fractions: bool = False
    """Whether its boxes are in fractions of the image, and not in pixels."""
    size: tuple[int, int] | None = None
    """Of the image that was labelled, if the labels say."""
    gsd_m: float = np.nan
    source: Source | None = None
    area: shapely.Geometry | None = None
    """The only part of it that was labelled, in its pixels."""


class Feature(NamedTuple):
    """One object in a vector layer."""

    where: str
    name: str
    shape: shapely.Geometry
    """In longitude and latitude."""
    scene: str = ""
    split: Split | None = None
    hint: str = ""


@dataclass
class Reading:
    """What was read from one set of labels."""

    images: list[Labelled] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """A line for each label that could not be used."""
    notes: list[str] = field(default_factory=list)


def split_named(names: Iterable[str]) -> Split | None:
    """Return the split that the last such name gives, as `valid` or `instances_Train` does."""
    words = [word for name in names for word in re.findall("[a-z0-9]+", name.lower())]
    found = (
        split for word in reversed(words) for split in _SPLITS if _SPLITS[split].fullmatch(word)
    )
    return next(found, None)


def split_of(path: Path, root: Path) -> Split | None:
    """Return the split that a file's folders give. Above `root`, only a bare name does."""
    inside = path.parent.relative_to(root).parts if path.is_relative_to(root) else path.parts[-3:-1]
    return split_named([root.name] * root.name.isalnum() + list(inside))


def read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file}: not UTF-8 text. Save it as UTF-8.") from None


def box_round(coordinates: Iterable[float]) -> tuple[float, ...]:
    """Return the box round an outline, given as x, y, x, y and so on."""
    values = list(map(float, coordinates))
    if not np.isfinite(sum(values)):
        raise ValueError("not a number")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
