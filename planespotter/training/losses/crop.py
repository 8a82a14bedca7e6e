"""The crop on which the heads learn."""

import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats, Mask

CROP_PX = 128
_TOLERATED_PX = (6.0, 80.0)


def cell_centres(cell_px: int) -> Floats:
    """Return rows x columns x (x, y)."""
    return (np.stack(np.meshgrid(*[np.arange(CROP_PX // cell_px)] * 2), axis=-1) + 0.5) * cell_px


def centred_inside(labels: Boxes, margin_px: float = 0) -> Mask:
    return np.asarray(
        (np.abs(boxes.centres(labels) - CROP_PX / 2) < CROP_PX / 2 + margin_px).all(axis=1)
    )


def tolerated(labels: Boxes) -> Mask:
    """Return which aircraft are of a size to learn. The rest are neither demanded nor punished."""
    sides = boxes.long_sides(labels)
    return (sides >= _TOLERATED_PX[0]) & (sides <= _TOLERATED_PX[1])
