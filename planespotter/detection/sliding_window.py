"""Search with a tile classifier, as a sliding window at several scales."""

import cv2
import numpy as np

from planespotter.geo import boxes
from planespotter.geo.windows import Rect, plan_tiles
from planespotter.model.calibration import sigmoid
from planespotter.model.detector import Detector
from planespotter.model.encoding import CHIP_PX, CHIP_STRIDE_PX, CROP_CONTEXT
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.kinds import UNKNOWN_KIND
from planespotter.schemas.model import LOWEST_SCORE
from planespotter.schemas.records import DETECTION, Detections

WINDOWS_M = (48, 68, 96)
"""The ground that a window covers. PlanesNet's chips cover 60 m."""

_WINDOWS_ACROSS = 256  # at once, which bounds memory


def slide(detector: Detector, patch: Patch, core: Rect, gsd_m: float) -> Detections:
    """Return the peaks of the classifier's score that `core` owns, in the patch's pixels."""
    slope, offset = detector.description.calibration
    found = [np.empty(0, DETECTION)]
    for window_px in np.divide(WINDOWS_M, gsd_m):
        # Window (i, j) is centred at (i, j) * stride, whichever block asks for it.
        stride = window_px / CHIP_PX * CHIP_STRIDE_PX
        owned = Rect(*np.ceil(np.divide(core, stride)).astype(int).tolist())
        if not owned.width * owned.height:
            continue
        for tile in plan_tiles(owned, _WINDOWS_ACROSS, 0):
            (answers,) = detector.infer("classifier", [_windows(patch, tile.grown(1), stride)])
            logits = (answers[..., 1] - answers[..., 0]) * slope + offset
            peaks = np.where(logits >= cv2.dilate(logits, np.ones((3, 3))), sigmoid(logits), 0)
            peaks = peaks[1:-1, 1:-1][tile.within(owned).relative_to(tile).slices]
            rows, columns = np.nonzero(peaks >= LOWEST_SCORE)
            detections = np.zeros(len(rows), DETECTION)
            centres = (np.column_stack([columns, rows]) + tile[:2]) * stride
            detections["box"] = boxes.from_centres(centres, np.array([window_px / CROP_CONTEXT]))
            detections["score"], detections["pose"] = peaks[rows, columns], np.nan
            detections["kind"] = UNKNOWN_KIND
            found.append(detections)
    return np.concatenate(found)


def _windows(patch: Patch, windows: Rect, stride: float) -> Pixels:
    """Return the ground under a rectangle of windows, at the classifier's scale."""
    step = stride / CHIP_STRIDE_PX
    size = [(count - 1) * CHIP_STRIDE_PX + CHIP_PX for count in (windows.width, windows.height)]
    corner = np.multiply(windows[:2], stride) - CHIP_PX / 2 * step
    return patch.resample(np.concatenate([corner, corner + np.multiply(size, step)]), *size)
