"""The crop on which the heads learn."""

from typing import NamedTuple

import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats, Mask

CROP_PX = 128
_TOLERATED_PX = (7.0, 64.0)


class Truth(NamedTuple):
    """What a crop shows."""

    boxes: Boxes
    weights: Floats
    """How far each box is to be trusted."""
    wanted: Mask
    """Which must be found. The rest are neither demanded nor punished."""
    gsd_code: float = 0

    def near(self, margin_px: float) -> Truth:
        kept = centred_inside(self.boxes, margin_px)
        return Truth(self.boxes[kept], self.weights[kept], self.wanted[kept], self.gsd_code)


def cell_centres(cell_px: int) -> Floats:
    """Return rows x columns x (x, y)."""
    return (np.stack(np.meshgrid(*[np.arange(CROP_PX // cell_px)] * 2), axis=-1) + 0.5) * cell_px


def centred_inside(labels: Boxes, margin_px: float = 0) -> Mask:
    return np.asarray(
        (np.abs(boxes.centres(labels) - CROP_PX / 2) < CROP_PX / 2 + margin_px).all(axis=1)
    )


def tolerated(labels: Boxes) -> Mask:
    """Return which aircraft are of a size to learn."""
    sides = boxes.long_sides(labels)
    return (sides >= _TOLERATED_PX[0]) & (sides <= _TOLERATED_PX[1])
