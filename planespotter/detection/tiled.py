"""Search with a detector that takes one size of image, in overlapping tiles."""

from itertools import product

import cv2
import numpy as np

from planespotter.detection.pyramid import LARGEST_AIRCRAFT_M
from planespotter.detection.verification import at_edge
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.geo.windows import Rect
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch
from planespotter.schemas.records import DETECTION, Detections

_PADDING = 114  # the grey with which such detectors are trained
_SLACK_PX = 8  # by which two tiles may disagree on a box's centre


def search_tiles(detector: Detector, patch: Patch, core: Rect, gsd_m: float) -> Detections:
    """Return the detections that `core` owns. Tiles lie on the scene's grid, not a block's."""
    settings = detector.description.onnx
    assert settings  # or this search would not be chosen
    step, found = settings.step(gsd_m), [np.empty(0, DETECTION)]
    sides = [round(side * step) for side in settings.size_px]
    spans = (_spans(sides[axis], gsd_m, patch.rect[axis::2], core[axis::2]) for axis in (0, 1))
    for (left, *across), (top, *down) in product(*spans):
        tile = Rect(left, top, left + sides[0], top + sides[1])
        if not patch.shows_ground(tile):
            continue
        pixels = np.full((tile.height, tile.width, 3), _PADDING, np.uint8)
        Patch(pixels, tile).paste(patch)
        resized = cv2.resize(pixels, settings.size_px) if step != 1 else pixels
        (rows,) = detector.infer("onnx", [np.asarray(resized, np.uint8)])
        detections = np.zeros(len(rows), DETECTION)
        detections["box"] = (
            rows[:, :4] * np.tile(np.divide(sides, settings.size_px), 2) + tile[:2] * 2
        )
        detections["score"], detections["kind"], detections["pose"] = rows[:, 4], rows[:, 5], np.nan
        detections = detections[suppress(detections["box"], detections["score"])]
        centres, owned = boxes.centres(detections["box"]), np.array([across, down]).T
        found.append(detections[((centres >= owned[0]) & (centres < owned[1])).all(axis=1)])
    detections = np.concatenate(found)
    detections["truncated"] = [at_edge(patch, box) for box in detections["box"]]
    return detections


def _spans(
    side: int, gsd_m: float, frame: tuple[int, ...], core: tuple[int, ...]
) -> list[tuple[int, int, int]]:
    """Along one axis, return where each tile starts, and the part of the core that it owns."""
    if (length := frame[1] - frame[0]) <= side:
        return [(frame[0] - (side - length) // 2, core[0], core[1])]
    overlap = int(np.fmin(np.fmax(LARGEST_AIRCRAFT_M / gsd_m, side / 5), side / 2))
    stride, spans = side - overlap, []
    last = -(-(frame[1] - side) // stride)
    for index in range(max(0, (core[0] - side) // stride), last + 1):
        start = index * stride + overlap // 2 - _SLACK_PX if index else 0
        stop = (index + 1) * stride + overlap // 2 + _SLACK_PX if index < last else frame[1]
        if max(start, core[0]) < min(stop, core[1]):
            spans.append(
                (min(index * stride, frame[1] - side), max(start, core[0]), min(stop, core[1]))
            )
    return spans
