"""Run a network on a crop round each candidate."""

from collections.abc import Sequence
from itertools import repeat

import cv2
import numpy as np

from planespotter.detection.pyramid import Pyramid
from planespotter.geo import boxes
from planespotter.model import encoding
from planespotter.model.detector import Detector
from planespotter.model.encoding import AXIS, BOX, LOGIT, NOSE, SIZE_SLOPE
from planespotter.schemas.arrays import Boxes, Floats

Flip = tuple[bool, bool]
"""Whether to mirror a crop left to right, or top to bottom."""

_SNAP_PX = 0.25


def judge(
    detector: Detector,
    network: str,
    pyramid: Pyramid,
    candidates: Boxes,
    flips: Sequence[Flip] = ((False, False),),
    angles: Floats | float = 0,
) -> Floats:
    """Return a network's outputs for each candidate, at its scale, averaged over flips.

    With `angles`, each crop has that direction along x, and so have its outputs.
    """
    if not len(candidates):
        return np.empty((0, encoding.VERIFIER_CHANNELS))
    side = detector.description.architecture.crop_px(network)
    turns = np.broadcast_to(angles, len(candidates)).tolist()
    crops = map(pyramid.crop, encoding.crop_squares(candidates), repeat(side), turns)
    views = (
        np.asarray(cv2.flip(crop, int(x)), np.uint8) if x or y else crop
        for crop in crops
        for x, y in flips
    )
    raw = np.array(list(detector.infer(network, views)), np.float64)
    outputs = np.zeros((len(candidates), len(flips), encoding.VERIFIER_CHANNELS))
    outputs[..., : raw.shape[1]] = raw.reshape(len(candidates), len(flips), -1)
    for index, flip in enumerate(flips):
        signs = np.where(flip, -1, 1)
        outputs[:, index, BOX.start : BOX.start + 2] *= signs
        outputs[:, index, NOSE] *= signs
        outputs[:, index, AXIS] *= [1, signs.prod()]
    mean, codes = (
        outputs.mean(axis=1),
        encoding.size_code(boxes.long_sides(candidates) * pyramid.gsd_m),
    )
    mean[:, LOGIT] = encoding.logit_at(mean, SIZE_SLOPE, codes)
    return mean


def boxes_of(candidates: Boxes, outputs: Floats) -> Boxes:
    """Return the boxes that a network drew in these candidates' crops."""
    units = boxes.long_sides(candidates)[:, None]
    return encoding.decode_boxes(outputs[:, BOX], boxes.centres(candidates), units)


def snap(candidates: Boxes) -> Boxes:
    """Round boxes, so that an error in a last digit cannot change their crops."""
    return np.round(candidates / _SNAP_PX) * _SNAP_PX
