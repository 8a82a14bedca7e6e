"""Size classes, by the greater of an aircraft's length and wingspan."""

from typing import NamedTuple

import numpy as np

from planespotter.schemas.arrays import Floats, Indices


class SizeClass(NamedTuple):
    name: str
    from_m: float
    typical_m: float
    """A sensor counts the class only if it finds aircraft this small."""
    meaning: str


SIZE_CLASSES = (
    SizeClass("light", 0, 10, "under 15 m"),
    SizeClass("small", 15, 15, "15 to 25 m"),
    SizeClass("medium", 25, 30, "25 to 45 m"),
    SizeClass("large", 45, 45, "over 45 m"),
)


def size_classes(sizes_m: Floats) -> Indices:
    return np.digitize(sizes_m, [each.from_m for each in SIZE_CLASSES[1:]])


def visible(smallest_m: Floats) -> np.ndarray:
    """Return ... x classes: whether a sensor that finds aircraft from this size counts each."""
    return np.asarray(smallest_m)[..., None] <= [each.typical_m for each in SIZE_CLASSES]
