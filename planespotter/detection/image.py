"""Search an image that is already in memory and has no place on the ground."""

from planespotter.detection.proposals import propose
from planespotter.detection.verification import glance_at, verify
from planespotter.geo.nms import suppress
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.options import DEFAULT_TILE_PX
from planespotter.schemas.records import Detections


def search_image(detector: Detector, pixels: Pixels) -> Detections:
    """Return one sighting for each aircraft, best first, in the image's pixels."""
    patch = Patch.whole(pixels)
    candidates, logits = propose(detector, patch, patch.rect, DEFAULT_TILE_PX)
    detections = verify(detector, patch, candidates, logits, glance_at(patch))
    return detections[suppress(detections["box"], detections["score"])]
