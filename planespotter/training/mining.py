"""Hard-negative mining: find the places that a model mistakes for aircraft."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from planespotter.detection.crops import judge
from planespotter.detection.proposals import propose
from planespotter.detection.pyramid import Pyramid
from planespotter.detection.screening import screener_of
from planespotter.detection.sliding_window import slide
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model.calibration import sigmoid
from planespotter.model.detector import Detector
from planespotter.model.encoding import LOGIT, crop_squares, decode_angles
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.options import DEFAULT_TILE_PX
from planespotter.training.augment import log_uniform, presumed_gsd_m, resense
from planespotter.training.pictures import Picture

OTHER_OBJECT_IOU = 0.22
"""Below this IoU of their squares, a candidate is not the labelled aircraft."""

_LENIENCE = 0.7  # times a search's candidate score, since there is little ground to mine
_SCALES = ((0.45, 0.85), (0.85, 1.5))
_SIDE_STEP_PX = 64  # so that views come in few shapes
# In one view, since a half-trained network suspects everything.
_PX_PER_SUSPECT, _PX_PER_VERIFIED = 4000, 40_000
_KEPT_PX = 56  # of the mistaken object: all that the verifier's crop can show
_KEPT_CONTEXT = 2.7
_CHIP_PX = 48
_AIRLINER_M, _BACKGROUND_GSD_M = 45, 1.5


@dataclass(frozen=True)
class Mistake:
    picture: Picture
    """Its surroundings, as they looked when they fooled the model. It is the only distractor."""
    score: float
    doubtful: bool
    """Whether it stands apart in a real image of aircraft, and so may be unlabelled."""
    heading: float
    """The angle of its nose to the last of its judges. NaN if it had none."""

    def crop(self) -> Pixels:
        """Return it with the context that the verifier sees."""
        square = crop_squares(self.picture.distractors[0])
        return Patch.whole(self.picture.pixels).resample(square, _CHIP_PX)


def mine(
    detector: Detector,
    pictures: Iterable[Picture],
    limit: int,
    rng: np.random.Generator,
    judges: tuple[str, ...] | None = None,
) -> list[Mistake]:
    """Return the worst mistakes, worst first, from turned, scaled and toned views of each picture.

    The proposer ranks them, and then each of `judges` in turn. By default that is every network.
    """
    lower = detector.description.candidate_score * _LENIENCE
    model = detector.description.model_copy(update={"candidate_score": lower})
    detector = replace(detector, description=model)
    if judges is None:
        judges = () if model.architecture.tile else (screener_of(detector), "verifier")
    worst: list[tuple[float, int, Mistake]] = []  # a heap, in which the earlier of equals stays
    order = count(0, -1)
    for picture in pictures:
        for scales in _SCALES:
            view = _view(picture, log_uniform(rng, *scales), rng)
            for box, score, heading in zip(*_suspects(detector, view, judges), strict=True):
                # Cutting one out costs more than finding it, so only those that rank are cut.
                if len(worst) < limit or (worst and score > worst[0][0]):
                    keep = heapq.heappush if len(worst) < limit else heapq.heapreplace
                    mistake = _mistake(view, box, float(score), float(heading))
                    keep(worst, (mistake.score, next(order), mistake))
    return [mistake for _, _, mistake in sorted(worst, reverse=True)]


def _view(picture: Picture, scale: float, rng: np.random.Generator) -> Picture:
    side = int(-(-picture.size.max() * scale // _SIDE_STEP_PX) * _SIDE_STEP_PX)
    angle = rng.integers(4) * np.pi / 2 if len(picture.boxes) else rng.uniform(0, 2 * np.pi)
    view = picture.view(
        picture.size / 2, side, scale, angle, mirror=rng.random() < 0.5, edged=rng.random() < 0.15
    )
    if not len(view.boxes) and rng.random() < 0.1:  # shadows and dark roofs have shapes too
        view = replace(view, pixels=-view.pixels)  # black stays black
    gsd_m = presumed_gsd_m(view if len(view.boxes) else replace(view, gsd_m=np.nan), rng)
    return replace(resense(view, rng), gsd_m=gsd_m)


def _suspects(
    detector: Detector, view: Picture, judges: tuple[str, ...]
) -> tuple[Boxes, Floats, Floats]:
    """Return the boxes, scores and headings of the likeliest things that are not labelled."""
    patch = Patch.whole(view.pixels)
    if detector.description.architecture.tile:
        windows = slide(detector, patch, patch.rect, _nominal_gsd_m(view))
        windows = windows[suppress(windows["box"], windows["score"])]
        found, scores = windows["box"], windows["score"]
    else:
        pyramid = Pyramid.over(patch, view.gsd_m, detector.description)
        found, logits, _ = propose(detector, pyramid, patch.rect, DEFAULT_TILE_PX)
        scores = sigmoid(logits)
    overlaps = boxes.iou(boxes.squares(found)[:, None], boxes.squares(view.boxes))
    wrong = overlaps.max(axis=1, initial=0) < OTHER_OBJECT_IOU
    found, scores = found[wrong], scores[wrong]
    headings: Floats = np.full(len(found), np.nan)
    for network, px_each in zip(judges, (_PX_PER_SUSPECT, _PX_PER_VERIFIED), strict=False):
        found = found[np.argsort(-scores)[: int(view.size.prod() // px_each) + 2]]
        outputs = judge(detector, network, pyramid, found)
        scores, (headings, _) = sigmoid(outputs[:, LOGIT]), decode_angles(outputs)
    return found, scores, headings


def _nominal_gsd_m(picture: Picture) -> float:
    """A window is set in metres, so take a picture's aircraft for airliners."""
    sides = boxes.long_sides(picture.boxes)
    return (
        float(np.clip(_AIRLINER_M / np.median(sides), 0.5, 3)) if len(sides) else _BACKGROUND_GSD_M
    )


def _mistake(picture: Picture, box: Boxes, score: float, heading: float) -> Mistake:
    real_airport = np.isnan(picture.poses).all() and len(picture.boxes)
    apart = boxes.shared_area(box, picture.boxes).max(initial=0) < boxes.areas(box) / 2
    return Mistake(_surroundings(picture, box), score, bool(real_airport and apart), heading)


def _surroundings(picture: Picture, box: Boxes) -> Picture:
    size = float(boxes.long_sides(box))
    scale = min(1, _KEPT_PX / size)
    side = 2 * int(size * scale * _KEPT_CONTEXT / 2)
    # A whole-pixel centre keeps the pixels as sharp as the aircraft's that they are set against.
    view = replace(picture, distractors=box[None]).view(
        boxes.centres(box).round(), side, scale, 0, mirror=False, edged=True
    )
    return view.only(boxes.shared_area(view.boxes, np.array([0, 0, side, side])) > 0)
