"""The colour of each aircraft and its ground, which tells it from the next on its stand."""

import numpy as np

from planespotter.geo import boxes
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.records import Detections

_ALONG_FUSELAGE = np.linspace(-0.36, 0.36, 13)[:, None]
_AROUND = 0.8 * np.exp(2j * np.pi * np.arange(24) / 24).view(float).reshape(-1, 2)


def colours_of(patch: Patch, detections: Detections) -> Pixels:
    """Return detections x (fuselage, ground) x RGB. Without a pose, its middle stands for it."""
    centres, sides = boxes.centres(detections["box"]), boxes.long_sides(detections["box"])
    angle, length, _ = np.nan_to_num(detections["pose"]).T
    axes = np.column_stack([np.cos(angle), np.sin(angle)]) * np.maximum(length, 3)[:, None]

    def median(offsets: np.ndarray) -> np.ndarray:
        points = (centres[:, None] + offsets - patch.rect[:2]).astype(int)
        x, y = np.moveaxis(points.clip(0, [patch.rect.width - 1, patch.rect.height - 1]), -1, 0)
        return np.asarray(np.median(patch.pixels[y, x], axis=1))

    samples = axes[:, None] * _ALONG_FUSELAGE, sides[:, None, None] * _AROUND
    return np.stack(list(map(median, samples)), axis=1).astype(np.uint8)


def hex_colours(colours: Pixels) -> list[str]:
    return [f"#{bytes(each).hex()}" for each in colours]
