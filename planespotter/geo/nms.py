"""Keep one box for each aircraft."""

import numpy as np
import shapely

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats, Indices, Mask

MAX_IOU = 0.45
MAX_SHARE_OF_SMALLER = 0.7
"""A tail has a low IoU with its aircraft, but lies nearly all inside it."""

_CHUNK = 100_000  # boxes queried at once, which bounds the pairs held in memory


def same_aircraft(
    one: Boxes, other: Boxes, max_iou: float = MAX_IOU, max_share: float = MAX_SHARE_OF_SMALLER
) -> Mask:
    return (boxes.iou(one, other) > max_iou) | (boxes.share_of_smaller(one, other) > max_share)


def suppress(
    boxes_px: Boxes,
    scores: Floats,
    max_iou: float = MAX_IOU,
    max_share: float = MAX_SHARE_OF_SMALLER,
) -> Indices:
    """Return the boxes to keep, best first. The result does not depend on input order."""
    order = np.lexsort((*boxes_px.T, -scores))
    ranked = boxes_px[order]
    # A diagonal has its box's envelope, which is all that the index looks at, and is quick to make.
    diagonals = shapely.linestrings(ranked.reshape(-1, 2, 2))
    tree = shapely.STRtree(diagonals)
    kept = bytearray(b"\1" * len(ranked))
    for start in range(0, len(ranked), _CHUNK):
        better, worse = tree.query(diagonals[start : start + _CHUNK])
        better += start
        forward = better < worse
        better, worse = better[forward], worse[forward]
        same = same_aircraft(ranked[better], ranked[worse], max_iou, max_share)
        for winner, loser in zip(better[same].tolist(), worse[same].tolist(), strict=True):
            if kept[winner]:  # pairs come in order of `better`, so its own fate is settled
                kept[loser] = 0
    return order[np.frombuffer(kept, bool)]
