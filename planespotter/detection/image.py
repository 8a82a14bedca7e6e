"""From pixels in memory to detections. Every interface, and training too, goes through here."""

import numpy as np

from planespotter.detection.proposals import propose
from planespotter.detection.pyramid import Pyramid
from planespotter.detection.rescoring import suppress_and_rescore, with_neighbour
from planespotter.detection.screening import screen
from planespotter.detection.sliding_window import slide
from planespotter.detection.tiled import search_tiles
from planespotter.detection.verification import Verified, verify
from planespotter.geo.windows import Rect
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.model import LOWEST_SCORE
from planespotter.schemas.options import DEFAULT_TILE_PX
from planespotter.schemas.records import Detections


def detect_in(
    detector: Detector, pyramid: Pyramid, core: Rect, tile_px: int = DEFAULT_TILE_PX
) -> Verified:
    """Return the detections that `core` owns, before non-max suppression."""
    with detector.session():
        if detector.description.onnx or detector.description.architecture.tile:
            search = search_tiles if detector.description.onnx else slide
            detections = search(detector, pyramid.levels[0], core, pyramid.gsd_m)
            return Verified(detections, np.empty((len(detections), 0)))
        candidates = propose(detector, pyramid, core, tile_px)
        detector.meter.candidates += len(candidates.boxes)
        verified = verify(detector, pyramid, screen(detector, pyramid, candidates))
    kept = with_neighbour(verified.detections["score"], detector.description) >= LOWEST_SCORE
    return Verified(verified.detections[kept], verified.features[kept])


def search_image(detector: Detector, pixels: Pixels, gsd_m: float = np.nan) -> Detections:
    """Return one detection for each aircraft, best first, in the image's pixels."""
    pyramid = Pyramid.over(Patch.whole(pixels), gsd_m, detector.description)
    detections = detect_in(detector, pyramid, pyramid.levels[0].rect).detections
    return suppress_and_rescore(detections, pixels.shape[1::-1], detector.description)
