"""Choose the resolution at which a scene is read, by distance on the ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from planespotter.geo.windows import Rect

_SQUARE_ENOUGH = 1.08

Pair = tuple[float, float]


@dataclass(frozen=True)
class Level:
    """A scene at one resolution, with pixels that are square on the ground."""

    overview: int | None
    """Which of the file's overviews serves it."""
    group: tuple[int, int]
    """How many of those pixels, across and down, are averaged into one."""
    squeeze: Pair
    """What is left to make pixels square: averaged pixels per pixel of the level."""
    scale: Pair
    """The scene's own pixels per pixel of the level."""
    frame: Rect
    gsd_m: float


def plan_level(
    size: tuple[int, int], pixel_m: Pair, overviews: Sequence[tuple[int, int]], factor: int
) -> Level:
    """`factor` is a power of two, which overviews serve directly; other ratios read far slower."""
    gsd_m = max(pixel_m) * factor
    wanted = [gsd_m / each if max(pixel_m) / each > _SQUARE_ENOUGH else factor for each in pixel_m]
    overview, stored, reduction = None, size, 1
    for index, candidate in enumerate(overviews):
        by = round(size[0] / candidate[0])
        if by > reduction and factor % by == 0 and abs(size[0] / by - candidate[0]) <= 1:
            overview, stored, reduction = index, candidate, by

    def axis(index: int) -> tuple[int, float, float, int]:
        """Return the group, squeeze, scale and length along one axis."""
        remaining = wanted[index] / reduction
        group = max(1, math.floor(remaining * 1.001))
        squeeze = max(1, remaining / group)
        return (
            group,
            squeeze,
            size[index] / stored[index] * group * squeeze,
            math.ceil(stored[index] / group / squeeze),
        )

    x, y = axis(0), axis(1)
    return Level(overview, (x[0], y[0]), (x[1], y[1]), (x[2], y[2]), Rect(0, 0, x[3], y[3]), gsd_m)
