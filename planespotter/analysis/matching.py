"""Tell whether two views show the same aircraft on a stand."""

import numpy as np
import pyarrow as pa
import shapely

from planespotter.analysis.alignment import MAX_OFFSET_M
from planespotter.geo.pairing import one_to_one
from planespotter.review.selection import sizes_m
from planespotter.schemas.arrays import Floats, Indices, Mask

_SAME_PLACE_M, _SAME_PLACE_SHARE = 5.0, 0.15  # the greater of these; the share is of its size
_UNKNOWN_OFFSET_M = 15.0
_SAME_SIZE, _SAME_BOX = 1.25, 1.45  # a ratio of measurements, and of boxes where those are null
_SAME_HEADING_DEG = 25
_SAME_HUE, _SAME_LIGHTNESS = 0.3, 0.65  # as differences of logarithms
_DARK = 30  # added to each channel, since the hue of a dark thing is mostly noise
_MISTAKEN_KINDS = {
    frozenset(pair.split())
    for pair in (
        *(
            "light turboprop",
            "light business_jet",
            "turboprop business_jet",
            "turboprop narrow_body",
        ),
        *("business_jet narrow_body", "narrow_body wide_body", "turboprop military_large"),
        *("military_large wide_body", "fighter business_jet"),
    )
}
"""These kinds are too often confused for a change between them to prove a swap."""


def alike(table: pa.Table, centres: Floats, later: Mask) -> tuple[Indices, Indices]:
    """Return the pairs of rows, earlier and later, that are near and agree in size and heading."""
    points, sizes = shapely.points(centres), sizes_m(table)
    old, new = shapely.STRtree(points).query(points, "dwithin", MAX_OFFSET_M + sizes / 2)
    old, new = old[~later[old] & later[new]], new[~later[old] & later[new]]

    def differs(values: Floats, ratio: float) -> Mask:
        """A null differs from nothing."""
        return np.abs(np.log(values[old] / values[new])) > np.log(ratio)

    length, span, heading = (
        table[name].to_numpy() for name in ("length_m", "wingspan_m", "heading_deg")
    )
    turned = np.abs((heading[old] - heading[new] + 180) % 360 - 180) > _SAME_HEADING_DEG
    whole = np.where(table["truncated"].to_numpy(), np.nan, sizes)
    other = (
        turned | differs(length, _SAME_SIZE) | differs(span, _SAME_SIZE) | differs(whole, _SAME_BOX)
    )
    return old[~other], new[~other]


def in_one_place(
    table: pa.Table, centres: Floats, old: Indices, new: Indices, offset: Floats | None
) -> tuple[Indices, Indices]:
    """Return those of the pairs that stand in one place, each aircraft at most once."""
    sizes, cut = sizes_m(table), table["truncated"].to_numpy()
    gaps = np.hypot(*(centres[new] - centres[old] - (0 if offset is None else offset)).T)
    # A cut aircraft's box is centred on the piece that shows.
    share = np.where(cut[old] | cut[new], 0.5, _SAME_PLACE_SHARE)
    slack = np.maximum(np.maximum(sizes[old], sizes[new]) * share, _SAME_PLACE_M)
    kept = one_to_one(old, new, gaps, gaps <= slack + _UNKNOWN_OFFSET_M * (offset is None))
    return old[kept], new[kept]


def swapped(table: pa.Table, old: Indices, new: Indices) -> Mask:
    """Return which pairs differ in kind or in paint. Without a pose, neither can be trusted."""
    kinds = table["kind"].to_pylist()
    pairs = [frozenset({kinds[one], kinds[other]}) for one, other in zip(old, new, strict=True)]
    other_kind = [len(pair - {None}) == 2 and pair not in _MISTAKEN_KINDS for pair in pairs]
    posed = np.isfinite(table["heading_deg"].to_numpy())
    return np.asarray(
        posed[old] & posed[new] & (np.array(other_kind, bool) | _repainted(table, old, new))
    )


def _repainted(table: pa.Table, old: Indices, new: Indices) -> Mask:
    """The colour must also differ against the ground, which shares any cast or haze."""
    paint, ground = (
        np.log(
            _DARK
            + np.array(
                [
                    list(bytes.fromhex(each[1:])) if each else [np.nan] * 3
                    for each in table[name].to_pylist()
                ]
            ).reshape(-1, 3)
        )
        for name in ("colour", "ground_colour")
    )
    grey = (np.ptp(paint, axis=1) == 0) & (np.ptp(ground, axis=1) == 0)
    changes = np.array([each[new] - each[old] for each in (paint, paint - ground)])
    hue = (np.ptp(changes, axis=2) > _SAME_HUE).all(axis=0) & ~(grey[old] | grey[new])
    return np.asarray(hue | (np.abs(changes.mean(axis=2)) > _SAME_LIGHTNESS).all(axis=0))
