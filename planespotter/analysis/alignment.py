"""How far one view of the ground is displaced from another."""

import cv2
import numpy as np
import shapely

from planespotter.schemas.arrays import Floats, Pixels

MAX_OFFSET_M = 30.0

_MIN_CORRELATION = 0.08
_PEAK_PX, _CLEAR_PEAK = 4, 1.3  # a runway alone gives a ridge, along which nothing can be told
_RIM_PX = 6
_AGREEING_M, _MIN_VOTES = 3.0, 3


def offset_of_pictures(before: Pixels, after: Pixels, gsd_m: float) -> Floats | None:
    """Return metres east and north, from two north-up pictures of one square, or None."""
    if not (before.any() and after.any()):
        return None
    reach = round(MAX_OFFSET_M / gsd_m)
    edges = _edges(before), _edges(after)
    both = (edges[0] != 0) & (edges[1] != 0)
    energy = np.sqrt(np.prod([np.square(each[both], dtype=float).sum() for each in edges]))
    if not energy:
        return None
    scores = cv2.matchTemplate(np.pad(edges[1], reach), edges[0], cv2.TM_CCORR) / energy
    row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
    rows, columns = np.indices(scores.shape)
    distance = np.hypot(rows - row, columns - column)
    rival = max(scores[distance > _PEAK_PX].max() * _CLEAR_PEAK, _MIN_CORRELATION)
    if scores[row, column] < rival or not 0 < min(row, column) <= max(row, column) < 2 * reach:
        return None
    near = distance < 1.5
    weights = scores[near] - scores[near].min()
    peak = np.average([columns[near], rows[near]], axis=1, weights=weights)
    return np.asarray((peak - reach) * [gsd_m, -gsd_m])


def _edges(pixels: Pixels) -> np.ndarray:
    """Edges stay put when the season, the sun or the sensor changes the tones."""
    grey = cv2.GaussianBlur(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8
    )
    strength = np.sqrt(cv2.magnitude(cv2.Scharr(grey, -1, 1, 0), cv2.Scharr(grey, -1, 0, 1)))
    imaged = np.asarray(pixels.any(axis=-1), np.uint8)
    inside = cv2.erode(imaged, np.ones((2 * _RIM_PX + 1,) * 2, np.uint8))
    return np.asarray((strength - cv2.GaussianBlur(strength, (0, 0), 2.5)) * inside, np.float32)


def offset_of_votes(shifts_m: Floats) -> Floats | None:
    """Return the shift on which most pairs of like aircraft agree, or None if there is a tie."""
    if len(shifts_m) < _MIN_VOTES:
        return None
    points = shapely.points(shifts_m)
    voters, backers = shapely.STRtree(points).query(points, "dwithin", _AGREEING_M)
    votes = np.bincount(voters)
    best = votes.argmax()
    rivals = votes[np.hypot(*(shifts_m - shifts_m[best]).T) > 2 * _AGREEING_M]
    if votes[best] < max(_MIN_VOTES, rivals.max(initial=0) + 1):
        return None
    return np.median(shifts_m[backers[voters == best]], axis=0)
