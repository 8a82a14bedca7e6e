"""Find the places that a model mistakes for aircraft."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from planespotter.detection.proposals import propose
from planespotter.detection.sliding_window import slide
from planespotter.detection.verification import glance_at, judge
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model.calibration import sigmoid
from planespotter.model.detector import Detector
from planespotter.model.encoding import LOGIT, crop_squares
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.options import DEFAULT_TILE_PX
from planespotter.training.augment import log_uniform, resense
from planespotter.training.pictures import Picture

OTHER_OBJECT_IOU = 0.22
"""Below this IoU of their squares, a candidate is not the labelled aircraft."""
_CANDIDATE_SCORE = 0.2  # looser than a search's, since there is little ground to mine
_SCALES = ((0.4, 0.6), (0.6, 0.95), (0.95, 1.4))
_MOST_SUSPECTS = 30  # in one view, since a half-trained proposer suspects everything
_KEPT_PX = 36  # of the mistaken object: all that the verifier's crop can show
_KEPT_CONTEXT = 3.0
_AIRLINER_M, _BACKGROUND_GSD_M = 45, 1.5


@dataclass(frozen=True)
class Mistake:
    picture: Picture
    """Its surroundings, in which it is the only decoy."""
    score: float
    doubtful: bool
    """Whether it stands apart in a real image of aircraft, and so may be unlabelled."""

    def crop(self) -> Pixels:
        """Return it as the verifier sees it."""
        return glance_at(Patch.whole(self.picture.pixels))(
            crop_squares(self.picture.distractors[0])
        )


def mine(
    detector: Detector,
    pictures: Iterable[Picture],
    limit: int,
    rng: np.random.Generator,
    verified: bool = True,
) -> list[Mistake]:
    """Return the worst mistakes, worst first. Unless `verified`, the proposer ranks them."""
    worst: list[tuple[float, int, Mistake]] = []  # a heap, in which the earlier of equals stays
    order = count(0, -1)
    for picture in pictures:
        for found, scores in _suspects(detector, picture, rng, verified):
            for box, score in zip(found, scores.tolist(), strict=True):
                # Cutting one out costs more than finding it, so only those that rank are cut.
                if len(worst) < limit:
                    heapq.heappush(worst, (score, next(order), _mistake(picture, box, score)))
                elif worst and score > worst[0][0]:
                    heapq.heapreplace(worst, (score, next(order), _mistake(picture, box, score)))
    return [mistake for _, _, mistake in sorted(worst, reverse=True)]


def _suspects(
    detector: Detector, picture: Picture, rng: np.random.Generator, verified: bool
) -> Iterator[tuple[Boxes, Floats]]:
    """Yield the boxes and scores of what is not labelled, from each of several views."""
    sharpest = Patch.whole(picture.pixels)
    for scales in _SCALES:
        scale = log_uniform(rng, *scales)
        side = int(np.ceil(picture.size.max() * scale))
        mirror = rng.random() < 0.5
        patch = Patch.whole(
            resense(picture.view(picture.size / 2, side, scale, 0, mirror), rng).pixels
        )
        found, scores = _candidates(detector, patch, picture)
        surest = np.argsort(-scores)[: _MOST_SUSPECTS + len(picture.boxes)]
        found, scores = found[surest], scores[surest]
        centres = (boxes.centres(found) - side / 2) / scale * [1, -1 if mirror else 1]
        found = boxes.from_centres(centres + picture.size / 2, boxes.sizes(found) / scale)
        overlaps = boxes.iou(boxes.squares(found)[:, None], boxes.squares(picture.boxes))
        wrong = overlaps.max(axis=1, initial=0) < OTHER_OBJECT_IOU
        found, scores = found[wrong], scores[wrong]
        if verified and "verifier" in detector.networks:
            scores = sigmoid(judge(detector, glance_at(sharpest), found)[:, LOGIT])
        yield found, scores


def _candidates(detector: Detector, view: Patch, picture: Picture) -> tuple[Boxes, Floats]:
    if detector.description.architecture.tile:
        detections = slide(detector, view, view.rect, _nominal_gsd_m(picture))
        detections = detections[suppress(detections["box"], detections["score"])]
        return detections["box"], detections["score"]
    found, logits = propose(detector, view, view.rect, DEFAULT_TILE_PX, min_score=_CANDIDATE_SCORE)
    return found, sigmoid(logits)


def _nominal_gsd_m(picture: Picture) -> float:
    """A window is set in metres, so take a picture's aircraft for airliners."""
    sides = boxes.long_sides(picture.boxes)
    return (
        float(np.clip(_AIRLINER_M / np.median(sides), 0.5, 3)) if len(sides) else _BACKGROUND_GSD_M
    )


def _mistake(picture: Picture, box: Boxes, score: float) -> Mistake:
    real_airport = len(picture.boxes) and np.isnan(picture.poses).all()
    apart = boxes.shared_area(box, picture.boxes).max(initial=0) < boxes.areas(box) / 2
    return Mistake(_surroundings(picture, box), score, bool(real_airport and apart))


def _surroundings(picture: Picture, box: Boxes) -> Picture:
    size = float(boxes.long_sides(box))
    scale = min(1, _KEPT_PX / size)
    side = 2 * int(size * scale * _KEPT_CONTEXT / 2)
    # A whole-pixel centre keeps the pixels as sharp as the aircraft's that they are set against.
    view = replace(picture, distractors=box[None]).view(
        boxes.centres(box).round(), side, scale, 0, False
    )
    near = boxes.shared_area(view.boxes, np.array([0, 0, side, side])) > 0
    return replace(view, outlines=view.outlines[near], poses=view.poses[near])
