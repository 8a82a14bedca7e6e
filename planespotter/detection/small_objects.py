"""Sweep all of a block for light aircraft, at twice the swept level's resolution.

The swept level shows one in about ten pixels, and misses up to a fifth of those that stand alone.
Following up enough of its faint answers to keep them all costs as much as this does.
"""

from typing import NamedTuple

import cv2
import numpy as np
import shapely

from planespotter.detection.proposals import propose
from planespotter.detection.refine import LIGHT_PX, SPECK_PX, rescaled
from planespotter.detection.verification import glance_at, verify
from planespotter.geo import boxes
from planespotter.geo.nms import MAX_IOU
from planespotter.geo.pairing import overlaps
from planespotter.geo.windows import Rect, level_halo
from planespotter.model.calibration import logit
from planespotter.model.detector import Detector
from planespotter.raster.levels import Level
from planespotter.raster.patches import Patch
from planespotter.raster.reader import Reader
from planespotter.raster.strips import read_strips
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.records import DETECTION, Detections

# In a town most of the swept level's candidates are fainter specks, which this sweep judges better.
_CLEAR_SPECK = 0.45


class LightSweep(NamedTuple):
    """What the sweep leaves, all in the swept level's pixels."""

    detections: Detections
    larger: Boxes
    """Candidates that are large enough to be judged on the swept level."""
    logits: Floats

    def pooled_with(self, candidates: Boxes, logits: Floats) -> tuple[Boxes, Floats]:
        """Return the swept level's candidates, less its faint specks and plus what it missed."""
        kept = (boxes.long_sides(candidates) >= SPECK_PX) | (logits >= logit(_CLEAR_SPECK))
        pairs = overlaps(shapely.box(*self.larger.T), shapely.box(*candidates[kept].T))
        missed = np.setdiff1d(np.arange(len(self.larger)), pairs.mine[pairs.iou > MAX_IOU])
        return (
            np.concatenate([candidates[kept], self.larger[missed]]),
            np.concatenate([logits[kept], self.logits[missed]]),
        )


def sweep_light(
    detector: Detector, reader: Reader, sharper: Level, window: Rect, core: Rect, tile_px: int
) -> tuple[Patch, LightSweep]:
    """Read a window of the swept level, sweeping its core on the way.

    The window is averaged from the sharper pixels, so that the file is decoded once.
    """
    patch, halo_px = Patch.blank(window), level_halo(detector.description.reach_px)
    parts = [LightSweep(np.empty(0, DETECTION), np.empty((0, 4)), np.empty(0))]
    window, core = (each.scaled(2).within(sharper.frame) for each in (window, core))
    for strip, sharp in read_strips(reader, sharper, window, core, halo_px):
        patch.paste(sharp.part(strip).coarser(2))
        owned = strip.within(core)
        if owned.height and cv2.hasNonZero(sharp.pixels.reshape(sharp.rect.height, -1)):
            parts.append(_sweep_strip(detector, sharp, owned, sharper.gsd_m, tile_px))
        del sharp  # before the next is read
    return patch, LightSweep(*map(np.concatenate, zip(*parts, strict=True)))


def _sweep_strip(
    detector: Detector, sharp: Patch, core: Rect, gsd_m: float, tile_px: int
) -> LightSweep:
    candidates, logits = propose(detector, sharp, core, tile_px, gsd_m=gsd_m, finest_only=True)
    light = boxes.long_sides(candidates) <= 2 * LIGHT_PX
    detections = verify(detector, sharp, candidates[light], logits[light], glance_at(sharp))
    return LightSweep(rescaled(detections, np.full(2, 0.5)), candidates[~light] / 2, logits[~light])
