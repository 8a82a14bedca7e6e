"""The image pyramid: a base level and its halvings, each searched for one range of sizes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from planespotter.geo.windows import BLOCK_GRID_PX, STRIDE_PX
from planespotter.raster.patches import Patch
from planespotter.raster.stretch import CONTEXT_PX
from planespotter.schemas.arrays import Boxes, Pixels
from planespotter.schemas.model import ModelDescription

LARGEST_AIRCRAFT_M = 90
_MOST_LEVELS, _LEVELS_WITHOUT_SCALE = 4, 3
_ENLARGED_FROM_M = 1.8  # where an airliner shrinks to a few of the proposer's cells
_SMALLEST_ON_COARSER_PX = 13  # a finer level sees anything smaller better


def steps(model: ModelDescription, gsd_m: float) -> list[float]:
    """Return each level's pixel in base pixels, until any aircraft suits the proposer."""
    count = _LEVELS_WITHOUT_SCALE
    if not math.isnan(gsd_m):
        halvings = math.ceil(math.log2(LARGEST_AIRCRAFT_M / (model.aircraft_px[1] * gsd_m)))
        count = min(max(halvings, 0) + 1, _MOST_LEVELS)
    return [2.0**power for power in range(-1 if gsd_m > _ENLARGED_FROM_M else 0, count)]


def halo_px(model: ModelDescription, gsd_m: float) -> int:
    """Return the base pixels round a block's core that make it independent of its edges.

    That is the coarsest level's receptive field, with the ring of cells that a candidate must beat.
    """
    if model.onnx:  # a whole tile, in steps that keep the pyramid's grid
        return (
            -(-round(max(model.onnx.size_px) * model.onnx.step(gsd_m)) // BLOCK_GRID_PX)
            * BLOCK_GRID_PX
        )
    return max(int((model.reach_px + STRIDE_PX) * steps(model, gsd_m)[-1]), CONTEXT_PX)


@dataclass(frozen=True)
class Pyramid:
    """Pixels at each level, finest first. Boxes are always in the base level's pixels."""

    levels: tuple[Patch, ...]
    gsd_m: float
    """Of the base level. NaN for a photo of unknown scale."""

    @classmethod
    def over(cls, base: Patch, gsd_m: float, model: ModelDescription) -> Self:
        levels = [base]
        while 2 ** len(levels) <= steps(model, gsd_m)[-1]:
            levels.append(levels[-1].coarser(2))
        return cls(tuple(levels), gsd_m)

    def searched_levels(self, model: ModelDescription) -> Iterator[tuple[Patch, float, float]]:
        """Yield each level, its pixel in base pixels, and its shortest box in its own."""
        shortest = float(np.fmax(model.aircraft_px[0], model.shortest_m / self.gsd_m))
        if self.gsd_m > _ENLARGED_FROM_M:
            yield self.levels[0].enlarged(2), 0.5, 2 * shortest
        for index, level in enumerate(self.levels):
            yield level, 2**index, _SMALLEST_ON_COARSER_PX if index else shortest

    def crop(self, square: Boxes, side: int, angle: float = 0) -> Pixels:
        """Return a square of ground, from the coarsest level that has `side` pixels across it."""
        level = math.floor(math.log2(max(float(square[2] - square[0]) / side, 1)))
        level = min(level, len(self.levels) - 1)
        return self.levels[level].resample(square / 2**level, side, angle=angle)
