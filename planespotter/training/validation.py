"""Search whole held-out photos with a model in training."""

from collections.abc import Sequence

import numpy as np
import shapely

from planespotter.detection.image import search_image
from planespotter.detection.proposals import propose
from planespotter.evaluation import sheets
from planespotter.evaluation.metrics import Tally, match
from planespotter.geo.nms import suppress
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.options import DEFAULT_TILE_PX
from planespotter.training.labels.photos import Photo

_SHOWN_PHOTOS, _SHOWN_PX = 8, 384
_LOW_SCORE = 0.15


def validate(detector: Detector, photos: Sequence[Photo]) -> tuple[Tally, Pixels]:
    """Return the tally, and a sheet of the first photos with true and found boxes."""
    tallies, shown = [], list[tuple[Pixels, str]]()
    for photo in photos:
        pixels = photo.load().pixels
        found = search_image(detector, pixels)
        tallies.append(_tally(found["box"], found["score"], photo))
        if len(photo.boxes) and len(shown) < _SHOWN_PHOTOS:
            reported = found["box"][found["score"] >= detector.description.threshold]
            marked = sheets.with_boxes(pixels, photo.boxes, sheets.TRUTH_COLOUR)
            patch = Patch.whole(sheets.with_boxes(marked, reported, sheets.FOUND_COLOUR))
            square = np.array([0, 0, *[max(pixels.shape)] * 2])
            shown.append((patch.resample(square, _SHOWN_PX), photo.source.path.name))
    return Tally.joined(tallies), sheets.contact_sheet(shown, _SHOWN_PX)


def validate_proposer(detector: Detector, photos: Sequence[Photo]) -> Tally:
    """Score the proposer's own boxes, with no verifier, down to a low score."""
    tallies = []
    for photo in photos:
        patch = Patch.whole(photo.load().pixels)
        found, logits = propose(detector, patch, patch.rect, DEFAULT_TILE_PX, min_score=_LOW_SCORE)
        kept = suppress(found, logits)
        tallies.append(_tally(found[kept], logits[kept], photo))
    return Tally.joined(tallies)


def _tally(found: Boxes, scores: Floats, photo: Photo) -> Tally:
    matches = match(shapely.box(*found.T), scores, shapely.box(*photo.boxes.T))
    return Tally(scores, matches[:, 0] >= 0, len(photo.boxes))
