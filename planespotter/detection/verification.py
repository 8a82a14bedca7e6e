"""Judge candidates with the verifier: a glance at each, then a closer look at the likely ones."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from planespotter.geo import boxes
from planespotter.model import encoding
from planespotter.model.calibration import sigmoid
from planespotter.model.detector import CPU_BATCH_PX, Detector, run_in_batches
from planespotter.model.encoding import AXIS, BOX, CROP_PX, EXTENT, LOGIT, NOSE
from planespotter.raster.patches import Patch, rect_around
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.model import LOWEST_SCORE
from planespotter.schemas.records import DETECTION, Detections

Look = Callable[[Boxes], Pixels]
"""Returns the verifier's crop of one square of ground."""
Flip = tuple[bool, bool]
"""Whether to mirror a crop left to right, and top to bottom."""

_CROPS_PER_BATCH = 32
_BATCH_MULTIPLE = 4
_SNAP_PX = 0.25  # so that rounding in the last digit of a box cannot change its crop
# What the proposer's logit and half the glance's must add up to. On validation scenes no aircraft
# was below -0.3, and a closer look costs two views and, for a small candidate, more decoding.
_LIKELY_LOGIT = -0.5
_PLAIN_LOGIT = 3.0  # a large aircraft this clear at a glance needs one more view, not two
_CLOSE_FLIPS = ((True, False), (False, True))
SHARP_PX = 22
"""An aircraft this large is judged well without sharper pixels."""
_MEASURABLE_PX = 12  # with fewer, one pixel is most of the 10% by which a length may be out
_SURE_POSE = 0.5
_BLANK_STRIP_PX = 4
_BLACK = np.zeros(3)


def verify(
    detector: Detector, patch: Patch, candidates: Boxes, logits: Floats, look: Look, zoom: float = 1
) -> Detections:
    """Return what may be aircraft. `look` may read pixels `zoom` times sharper."""
    candidates = _snap(candidates)
    glances = judge(detector, glance_at(patch), candidates)
    likely = logits + glances[:, LOGIT] / 2 >= _LIKELY_LOGIT
    candidates = _snap(_refine(candidates[likely], glances[likely]))
    plain = (glances[likely, LOGIT] >= _PLAIN_LOGIT) & (boxes.long_sides(candidates) >= SHARP_PX)
    answers = np.empty((len(candidates), encoding.VERIFIER_CHANNELS))
    answers[plain] = judge(detector, look, candidates[plain], _CLOSE_FLIPS[:1])
    answers[~plain] = judge(detector, look, candidates[~plain], _CLOSE_FLIPS)
    model, outlines = detector.description, _refine(candidates, answers)
    seen_px = boxes.long_sides(outlines) * zoom
    truncated = np.array([_at_edge(patch, box) for box in outlines], bool)

    blur = np.log(np.minimum(seen_px / SHARP_PX, 1))
    features = np.column_stack(
        [logits[likely], glances[likely, LOGIT], answers[:, LOGIT], blur, truncated]
    )
    slope, offset = model.calibration
    *weights, bias = model.score_weights.model_dump().values()
    angles, confidence = encoding.decode_angles(answers)
    extents = (
        np.exp(answers[:, EXTENT]) * boxes.long_sides(candidates)[:, None] * model.extent_gains
    )
    known = (confidence >= _SURE_POSE) & (seen_px >= _MEASURABLE_PX) & ~truncated

    detections = np.zeros(len(candidates), DETECTION)
    detections["score"] = sigmoid(slope * (features @ weights + bias) + offset)
    detections["box"] = boxes.from_centres(
        boxes.centres(outlines), boxes.sizes(outlines) * model.box_gain
    )
    detections["pose"] = np.where(known[:, None], np.column_stack([angles, extents]), np.nan)
    detections["truncated"] = truncated
    return detections[detections["score"] >= LOWEST_SCORE]


def glance_at(patch: Patch) -> Look:
    return lambda square: patch.resample(square, CROP_PX)


def judge(
    detector: Detector, look: Look, candidates: Boxes, flips: Sequence[Flip] = ((False, False),)
) -> Floats:
    """Return the verifier's answer for each candidate, averaged over mirror images of its crop."""
    crops = map(look, encoding.crop_squares(candidates))
    views = (crop[:: -1 if y else 1, :: -1 if x else 1] for crop in crops for x, y in flips)
    answers = _answers(detector, views).reshape(-1, len(flips), encoding.VERIFIER_CHANNELS)
    for index, flip in enumerate(flips):
        signs = np.where(flip, -1, 1)
        answers[:, index, BOX.start : BOX.start + 2] *= signs
        answers[:, index, NOSE] *= signs
        answers[:, index, AXIS] *= [1, signs.prod()]
    return answers.mean(axis=1)


def _answers(detector: Detector, crops: Iterable[Pixels]) -> Floats:
    batch_size = _CROPS_PER_BATCH * detector.batch_px // CPU_BATCH_PX
    return np.array(
        list(run_in_batches(detector.networks["verifier"], crops, batch_size, _BATCH_MULTIPLE)),
        float,
    )


def _snap(candidates: Boxes) -> Boxes:
    return np.round(candidates / _SNAP_PX) * _SNAP_PX


def _refine(candidates: Boxes, answers: Floats) -> Boxes:
    units = boxes.long_sides(candidates)[:, None]
    return encoding.decode_boxes(answers[:, BOX], boxes.centres(candidates), units)


def _at_edge(patch: Patch, box: Boxes) -> bool:
    """Whether unimaged ground lies along most of one side of a box."""
    strip = _BLANK_STRIP_PX
    around = rect_around(box).grown(strip)
    blank = cv2.inRange(patch.cut(around), _BLACK, _BLACK)
    sides = (blank[:strip], blank[-strip:], blank[:, :strip], blank[:, -strip:])
    return any(np.count_nonzero(side) > 0.6 * side.size for side in sides)
