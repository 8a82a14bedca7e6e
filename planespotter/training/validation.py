"""Search whole held-out photos with a model in training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planespotter.detection.proposals import propose
from planespotter.detection.pyramid import Pyramid
from planespotter.evaluation import sheets
from planespotter.evaluation.metrics import Tally, match
from planespotter.evaluation.scenes import Scored
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.options import DEFAULT_TILE_PX
from planespotter.training.photos import PIECE_PX, Photo

_SHOWN_PHOTOS, _SHOWN_PX = 8, 384
_LOW_SCORE = 0.15


def sheet_of(scenes: Sequence[Scored], threshold: float) -> Pixels:
    """Return the first images that have aircraft, with their true and found boxes."""
    shown = []
    for scene in [each for each in scenes if len(each.truth)][:_SHOWN_PHOTOS]:
        side = min(float(scene.bounds.max()), PIECE_PX)
        corner = (boxes.centres(scene.truth[0]) - side / 2).clip(
            0, np.maximum(scene.bounds[2:] - side, 0)
        )
        pixels = scene.draw(np.array([*corner, *corner + side]), _SHOWN_PX)
        for marks, colour in (
            (scene.truth, sheets.TRUTH_COLOUR),
            (scene.found[scene.scores >= threshold], sheets.FOUND_COLOUR),
        ):
            pixels = sheets.with_boxes(
                pixels, (marks - np.tile(corner, 2)) * _SHOWN_PX / side, colour
            )
        shown.append((pixels, scene.name.rpartition("/")[2]))
    return sheets.contact_sheet(shown, _SHOWN_PX)


def validate_proposer(detector: Detector, photos: Sequence[Photo]) -> Tally:
    """Score the proposer's own boxes, with no verifier, down to a low score."""
    lenient = detector.description.model_copy(update={"candidate_score": _LOW_SCORE})
    detector, tallies = replace(detector, description=lenient), []
    for photo in photos:
        patch = Patch.whole(photo.load().pixels)
        found, logits, _ = propose(
            detector,
            Pyramid.over(patch, photo.gsd_m, detector.description),
            patch.rect,
            DEFAULT_TILE_PX,
        )
        kept = suppress(found, logits)
        tallies.append(_tally(found[kept], logits[kept], photo))
    return Tally.joined(tallies)


def _tally(found: Boxes, scores: Floats, photo: Photo) -> Tally:
    matches = match(found, scores, photo.boxes)
    return Tally(scores, matches[:, 0] >= 0, len(photo.boxes))
