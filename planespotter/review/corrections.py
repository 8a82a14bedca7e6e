"""Lay the reviewers' decisions over the detections, whichever model made those."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.geo import areas
from planespotter.geo.nms import MAX_IOU
from planespotter.geo.pairing import one_to_one, overlaps
from planespotter.results.aircraft import with_airports
from planespotter.results.manifest import Entry, Manifest, SceneIndex
from planespotter.schemas.arrays import Indices
from planespotter.schemas.columns import REVIEWED_SCHEMA
from planespotter.schemas.decisions import Corners, Decision

# A drawn box may be far looser than a model's. Two aircraft in a tight row never nest like that.
_NESTED_SHARE, _NESTED_IOU = 0.85, 0.25
_COPIED = ("score", "heading_deg", "length_m", "wingspan_m", "truncated", "model")

Placed = tuple[Decision, Entry]


def place(decisions: Sequence[Decision], manifest: Manifest) -> list[Placed]:
    """Return each decision with its scene. One whose image has left the folder lies dormant."""
    if not decisions:
        return []
    index, placed = SceneIndex(manifest.values()), []
    holders = {
        fingerprint: entry
        for entry in sorted(manifest.values(), key=lambda entry: entry.status == "done")
        for fingerprint in (entry.fingerprint, *(entry.same_image or "").split())
    }
    replaced = {each for entry in manifest.values() for each in (entry.other_images or "").split()}
    for decision in decisions:
        holder = holders.get(decision.fingerprint)
        if holder and holder.status == "done":
            placed.append((decision, holder))
            continue
        # Another scene of its acquisition may show the same ground, but a new image in its file does not.
        near = index.near(
            holder.acquisition if holder else decision.acquisition, outlines([decision.corners])[0]
        )
        if not holder and decision.fingerprint in replaced:
            near = [each for each in near if decision.fingerprint not in (each.other_images or "")]
        placed += [(decision, scene) for scene in near[:1]]
    return placed


def outlines(corners: Iterable[Corners]) -> np.ndarray:
    points = np.array(list(corners), float).reshape(-1, 4, 2)
    points[..., 0] = np.where(
        np.abs(points[..., 0]) > 180, (points[..., 0] + 180) % 360 - 180, points[..., 0]
    )
    return shapely.orient_polygons(areas.cut_each_at_antimeridian(shapely.polygons(points)))


def claims(placed: Sequence[Placed], table: pa.Table) -> tuple[Indices, Indices]:
    """Pair decisions with the rows that they are about. Return the indices of each."""
    deciding = defaultdict(list)
    for index, (_, entry) in enumerate(placed):
        deciding[entry.acquisition].append(index)
    names = pa.array(list(deciding), pa.string())
    groups = pc.index_in(table["acquisition"], names).fill_null(-1).to_numpy()
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(len(deciding) + 1))
    shapes = shapely.from_wkb(table["geometry"].filter(groups >= 0))
    shapes_at = np.cumsum(groups >= 0) - 1
    pairs = [np.empty((2, 0), np.intp)]
    for group, indices in enumerate(deciding.values()):
        if len(rows := order[starts[group] : starts[group + 1]]):
            mine, theirs = _pair([placed[index][0] for index in indices], shapes[shapes_at[rows]])
            pairs.append(np.array([np.array(indices)[mine], rows[theirs]]))
    decided, claimed = np.concatenate(pairs, axis=1)
    return decided, claimed


def _pair(decisions: Sequence[Decision], shapes: np.ndarray) -> tuple[Indices, Indices]:
    """A decision knows its aircraft by the reviewer's box, or by the detection's."""
    known = [each.corners for each in decisions] + [
        each.detected or each.corners for each in decisions
    ]
    mine, theirs, iou, share = overlaps(outlines(known), shapes)
    mine %= len(decisions)
    rejected = np.array([each.verdict == "rejected" for each in decisions])[mine]
    nested = (share > _NESTED_SHARE) & (iou > _NESTED_IOU) & ~rejected
    kept = one_to_one(mine, theirs, -iou, (iou > MAX_IOU) | nested)
    return mine[kept], theirs[kept]


def unreviewed(placed: Sequence[Placed], table: pa.Table) -> pa.Table:
    """Return the rows that no decision is about."""
    if not placed:
        return table
    kept = np.ones(len(table), bool)
    kept[claims(placed, table)[1]] = False
    return table.filter(kept)


def confirmed(placed: Sequence[Placed]) -> pa.Table:
    """Return a row for each aircraft that a reviewer vouches for, found by this model or not."""
    kept = [(decision, entry) for decision, entry in placed if decision.verdict != "rejected"]
    shapes = shapely.to_wkb(outlines(decision.corners for decision, _ in kept))
    rows = [_row(*each) | {"geometry": shape} for each, shape in zip(kept, shapes, strict=True)]
    return with_airports(pa.Table.from_pylist(rows, REVIEWED_SCHEMA))


def _row(decision: Decision, entry: Entry) -> dict[str, Any]:
    lon, lat = np.mean(decision.corners, axis=0)
    return (
        {name: getattr(decision, name) for name in _COPIED}
        | {name: getattr(entry, name) for name in ("scene", "acquired", "acquisition")}
        | {"lon": round((lon + 180) % 360 - 180, 7), "lat": round(lat, 7)}
        | {"id": decision.subject, "review": decision.verdict}
    )
