"""The one rule by which decisions correct detections, whichever model made those.

1. Of the decisions on one subject, the latest stands.
2. A standing decision takes the place of each detection that it `claims`.
3. A confirmed aircraft counts, unless a later decision is about the same aircraft.

An added aircraft that is then rejected claims nothing, as if it had never been drawn. Each step
looks only at pairs of boxes, so the map and the counts agree whatever else either one holds.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.geo import areas
from planespotter.geo.nms import MAX_IOU
from planespotter.geo.pairing import overlaps
from planespotter.results.aircraft import with_airports
from planespotter.results.manifest import Entry, Manifest, SceneIndex
from planespotter.schemas.arrays import Indices
from planespotter.schemas.columns import REVIEWED_SCHEMA
from planespotter.schemas.decisions import MEASURED, Corners, Decision

# A drawn box may be far looser than a model's. Two aircraft in a tight row never nest like that.
_NESTED_SHARE, _NESTED_IOU = 0.85, 0.25

Placed = tuple[Decision, Entry]


def place(decisions: Sequence[Decision], manifest: Manifest, index: SceneIndex) -> list[Placed]:
    """Return each decision with its scene. One whose image has left the folder lies dormant."""
    if not decisions:
        return []
    placed = []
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
        # Another scene of its acquisition may show the same ground; a new image in its file not.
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


def corners_of(shape: shapely.Geometry) -> Corners:
    """Return a box's corners, or those of the tightest box round any other shape."""
    points = shapely.get_coordinates(shape)
    if len(points) != 5:
        points[:, 0] += 360 * np.round((points[0, 0] - points[:, 0]) / 360)  # the antimeridian
        squeeze = [np.cos(np.radians(points[0, 1])), 1]
        box = shapely.oriented_envelope(shapely.multipoints(points * squeeze))
        points = shapely.get_coordinates(box) / squeeze
    return [(x, y) for x, y in points[:4].tolist()]


def claims(
    placed: Sequence[Placed], acquisitions: Sequence[str], shapes: np.ndarray
) -> tuple[Indices, Indices]:
    """Pair decisions with the boxes of their own acquisitions that they are about."""
    rows_of, deciding = defaultdict(list), defaultdict(list)
    for index, (_, entry) in enumerate(placed):
        deciding[entry.acquisition].append(index)
    for row, acquisition in enumerate(acquisitions):
        rows_of[acquisition].append(row)
    pairs = [np.empty((2, 0), np.intp)]
    for acquisition, indices in deciding.items():
        if rows := rows_of.get(acquisition):
            mine, theirs = _claims([placed[index][0] for index in indices], shapes[rows])
            pairs.append(np.array([np.take(indices, mine), np.take(rows, theirs)]))
    decided, claimed = np.concatenate(pairs, axis=1)
    return decided, claimed


def _claims(decisions: Sequence[Decision], shapes: np.ndarray) -> tuple[Indices, Indices]:
    """A decision knows its aircraft by its first detection, or by the box it confirms."""
    known = [(index, each.detected, False) for index, each in enumerate(decisions) if each.detected]
    known += [(index, each.corners, True) for index, each in enumerate(decisions) if each.confirms]
    if not known:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    owners, corners, confirmed = zip(*known, strict=True)
    mine, theirs, iou, share = overlaps(outlines(corners), shapes)
    same = (iou > MAX_IOU) | (
        np.take(confirmed, mine) & (share > _NESTED_SHARE) & (iou > _NESTED_IOU)
    )
    return np.take(owners, mine[same]), theirs[same]


def unreviewed(placed: Sequence[Placed], table: pa.Table) -> pa.Table:
    """Return the rows that no decision claims."""
    if not placed:
        return table
    decided = pa.array({entry.acquisition for _, entry in placed}, pa.string())
    if not len(rows := np.flatnonzero(pc.is_in(table["acquisition"], decided).to_numpy())):
        return table
    shapes, kept = shapely.from_wkb(table["geometry"].take(rows)), np.ones(len(table), bool)
    kept[rows[claims(placed, table["acquisition"].take(rows).to_pylist(), shapes)[1]]] = False
    return table.filter(kept)


def prevailing(placed: Sequence[Placed]) -> list[Placed]:
    """Return the standing decisions that no later one replaces.

    Rejecting a detection does not reject an aircraft that was drawn in its place.
    """
    shapes = outlines(decision.corners for decision, _ in placed)
    pairs = claims(placed, [entry.acquisition for _, entry in placed], shapes)
    replaced = {
        old
        for new, old in zip(*(each.tolist() for each in pairs), strict=True)
        if (placed[new][0].at, placed[new][0].id) > (placed[old][0].at, placed[old][0].id)
        and (placed[new][0].confirms or placed[old][0].detected)
    }
    return [
        (decision, entry)
        for index, (decision, entry) in enumerate(placed)
        if index not in replaced and (decision.confirms or decision.detected)
    ]


def confirmed(placed: Sequence[Placed]) -> pa.Table:
    """Return a row for each aircraft that a reviewer vouches for, found by this model or not."""
    kept = [(decision, entry) for decision, entry in prevailing(placed) if decision.confirms]
    shapes = shapely.to_wkb(outlines(decision.corners for decision, _ in kept))
    rows = [as_row(*each) | {"geometry": shape} for each, shape in zip(kept, shapes, strict=True)]
    return with_airports(pa.Table.from_pylist(rows, REVIEWED_SCHEMA))


def as_row(decision: Decision, entry: Entry) -> dict[str, Any]:
    lon, lat = decision.centre
    return (
        {name: getattr(decision, name) for name in MEASURED}
        | {name: getattr(entry, name) for name in ("scene", "acquired", "acquisition")}
        | {"lon": np.round((lon + 180) % 360 - 180, 7), "lat": np.round(lat, 7)}
        | {"id": decision.subject, "review": decision.verdict}
    )
