"""Pair the shapes of two lists, one to one."""

from typing import NamedTuple

import numpy as np
import shapely

from planespotter.schemas.arrays import Floats, Indices, Mask


class Overlaps(NamedTuple):
    """Every pair of shapes whose envelopes meet."""

    mine: Indices
    theirs: Indices
    iou: Floats
    share_of_smaller: Floats


def overlaps(mine: np.ndarray, theirs: np.ndarray) -> Overlaps:
    one, other = shapely.STRtree(theirs).query(mine)
    shared = shapely.area(shapely.intersection(mine[one], theirs[other]))
    sizes = shapely.area(mine[one]), shapely.area(theirs[other])
    return Overlaps(one, other, shared / (sum(sizes) - shared), shared / np.minimum(*sizes))


def one_to_one(mine: Indices, theirs: Indices, costs: Floats, allowed: Mask) -> Indices:
    """Return which of the allowed pairs to keep, cheapest first, so that no index is used twice."""
    order = np.flatnonzero(allowed)
    order = order[np.argsort(costs[order], kind="stable")]
    kept, ones, others = [], set(), set()
    for pair, one, other in zip(order, mine[order].tolist(), theirs[order].tolist(), strict=True):
        if one not in ones and other not in others:
            kept.append(pair)
            ones.add(one)
            others.add(other)
    return np.array(kept, np.intp)
