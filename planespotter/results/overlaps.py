"""One row for each aircraft, where scenes of one acquisition overlap or abut."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import shapely

from planespotter.geo import areas, boxes
from planespotter.geo.pairing import one_to_one, overlaps
from planespotter.geo.plane import Plane
from planespotter.results.manifest import Entry, SceneIndex, envelopes
from planespotter.schemas.arrays import Floats, Indices
from planespotter.schemas.columns import AIRCRAFT_SCHEMA
from planespotter.schemas.records import Findings

_ID_DIGITS = 5  # of a degree: a metre, so that a change of processor seldom changes an id
_SAME_IOU = 0.3  # looser than within a scene, since two frames can be a few metres apart
_SAME_SHARE, _CUT_SHARE = 0.7, 0.5
_SEAM_M = 2.5  # the box of a cut aircraft ends this near its scene's edge
_ALONG_SEAM = 0.5  # of the narrower piece, which two pieces of one aircraft share
_CACHED_SCENES = 256

Grounds = list[bytes | None]
"""What each of two scenes searched, as WKB."""


class Rows:
    """A source of each `done` scene's rows, less those that a neighbour shows better.

    A row's `airport` is left null. With `lowest`, there are rows under the threshold too, which
    never displace those that reach it.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        stored: Callable[[Entry], Findings],
        threshold: float,
        lowest: float = 1,
    ) -> None:
        # Of exact copies, one stands for all, so that many cost no more than one.
        self._copies: dict[object, list[Entry]] = defaultdict(list)
        for entry in sorted(
            (each for each in entries if each.status == "done"),
            key=lambda each: (each.arrival, str(each.id_seed)),
        ):
            self._copies[_copy_key(entry)].append(entry)
        self._threshold = threshold
        self._acquisitions = SceneIndex(copies[0] for copies in self._copies.values())
        self._own = lru_cache(_CACHED_SCENES)(
            lambda entry: _rows(entry, stored(entry), min(threshold, lowest))
        )

    def affected_by(self, entries: Iterable[Entry]) -> set[str]:
        """Return the scenes whose rows depend on any of these."""
        distinct = {_copy_key(entry): entry for entry in entries if entry.status == "done"}
        groups = (
            self._copies.get(key, []) + self._neighbours(entry) for key, entry in distinct.items()
        )
        return {each.scene for group in groups for each in group}

    def _neighbours(self, entry: Entry) -> list[Entry]:
        """Return the other scenes of its acquisition that may show the same aircraft."""
        scenes = self._acquisitions.get(entry.acquisition, [])
        if all(each.scene == entry.scene for each in scenes):
            return []
        near = self._acquisitions.near(entry.acquisition, envelopes([entry])[0])
        return [each for each in near if each.scene != entry.scene]

    def __call__(self, entry: Entry) -> pa.Table:
        if self._copies[_copy_key(entry)][0].scene != entry.scene:
            return AIRCRAFT_SCHEMA.empty_table()
        own = self._own(entry)
        rivals = [
            (rows, [entry.geometry, each.geometry])
            for each in (self._neighbours(entry) if len(own) else [])
            if len(rows := self._own(each))
        ]
        return _without_repeats(own, rivals, self._threshold) if rivals else own


def _copy_key(entry: Entry) -> object:
    return entry.acquisition, entry.search, entry.geometry, entry.image or entry.scene


def _rows(entry: Entry, findings: Findings, threshold: float) -> pa.Table:
    """Return a scene's rows from `threshold` up, given its stored aircraft, best first."""
    found = findings.aircraft[: findings.count_from(threshold)]
    places = zip(found["lon"].to_pylist(), found["lat"].to_pylist(), strict=True)
    keys = (f"{entry.id_seed} {lon:.{_ID_DIGITS}f} {lat:.{_ID_DIGITS}f}" for lon, lat in places)
    columns = {name: found[name] for name in found.column_names}
    for name in ("scene", "acquired", "acquisition", "model"):
        columns[name] = pa.repeat(
            pa.scalar(getattr(entry, name), AIRCRAFT_SCHEMA.field(name).type), len(found)
        )
    columns["id"] = [hashlib.sha256(key.encode()).hexdigest()[:16] for key in keys]
    columns["airport"] = pa.nulls(len(found), pa.string())
    return pa.table(columns, AIRCRAFT_SCHEMA)


def _without_repeats(
    own: pa.Table, rivals: Collection[tuple[pa.Table, Grounds]], threshold: float
) -> pa.Table:
    """Drop the rows that a rival beats. One that beats a piece of itself grows to hold it."""
    kept, pieces = np.ones(len(own), bool), defaultdict(list)
    for rival, grounds in rivals:
        # Both scenes must reach the same verdict, so the pair is always judged in one order.
        first = own["scene"][0].as_py() < rival["scene"][0].as_py()
        one, other, first_wins = _judge(
            *((own, rival) if first else (rival, own)), grounds, threshold
        )
        mine, theirs, won = (one, other, first_wins) if first else (other, one, ~first_wins)
        kept[mine[~won]] = False
        for index, piece in zip(mine[won], theirs[won], strict=True):
            if own["truncated"][index].as_py():
                pieces[index].append(rival["geometry"][piece].as_py())
    if pieces:
        rows = own.to_pylist()
        for index, more in pieces.items():
            rows[index] |= _joined(rows[index], shapely.from_wkb(more))
        own = pa.Table.from_pylist(rows, AIRCRAFT_SCHEMA)
    return own.filter(kept)


def _judge(
    first: pa.Table, second: pa.Table, grounds: Grounds, threshold: float
) -> tuple[Indices, Indices, np.ndarray]:
    """Pair two scenes' views of the same aircraft, and say where the first has the better."""
    plane = Plane(first["lon"][0].as_py(), first["lat"][0].as_py())
    shapes, cut, merit = [], [], []
    for table in (first, second):
        outlines = shapely.from_wkb(table["geometry"])
        flat = shapely.convex_hull(plane.flatten(outlines))
        truncated = table["truncated"].to_numpy()
        # Any uncut view beats any cut one. Among those, the larger piece is the better.
        # Its area is in degrees: on each pair's own plane, three equal pieces could all lose.
        scores = table["score"].to_numpy()
        quality = np.where(truncated, np.sqrt(shapely.area(outlines)) - 1, scores)
        merit.append(quality + 2 * (scores >= threshold))
        flat[truncated] = shapely.buffer(flat[truncated], _SEAM_M, join_style="mitre")
        shapes.append(flat)
        cut.append(truncated)
    one, other, iou, share = overlaps(*shapes)
    pieces, either = cut[0][one] & cut[1][other], cut[0][one] | cut[1][other]
    same = (iou > _SAME_IOU) | (share > np.where(either, _CUT_SHARE, _SAME_SHARE))
    if pieces.any():
        pair = shapes[0][one[pieces]], shapes[1][other[pieces]]
        seam = shapely.length(shapely.intersection(*pair)) / 2
        abutting = seam > _ALONG_SEAM * np.minimum(*shapely.length(pair)) / 4 + 4 * _SEAM_M
        # No seam crosses ground that both scenes show, so pieces that abut there are neighbours.
        shared = shapely.intersection_all(shapely.make_valid(shapely.from_wkb(grounds)))
        on_shared = [
            shapely.contains_xy(shared, table["lon"].take(rows), table["lat"].take(rows))
            for table, rows in ((first, one[pieces]), (second, other[pieces]))
        ]
        same[pieces] |= abutting & ~np.all(on_shared, axis=0)
    kept = one_to_one(one, other, -iou, same)
    return one[kept], other[kept], merit[0][one[kept]] >= merit[1][other[kept]]


def _joined(row: dict, pieces: np.ndarray) -> dict:
    """Return the place of a box that keeps a row's axes and holds the other pieces too."""
    plane, box = Plane(row["lon"], row["lat"]), shapely.from_wkb(row["geometry"])
    if not isinstance(box, shapely.Polygon):  # cut by the antimeridian
        return {}
    corners = plane.to_metres(shapely.get_coordinates(box))
    axes: Floats = corners[[1, 3]] - corners[0]
    points = plane.to_metres(shapely.get_coordinates([box, *pieces])) @ np.linalg.inv(axes)
    around = boxes.around(points)
    placed = plane.to_lonlat(
        np.vstack([boxes.corners(around), boxes.centres(around)]) @ axes
    ).round(7)
    (outline,) = areas.cut_each_at_antimeridian(shapely.polygons(placed[None, :4]))
    lon, lat = placed[4]
    return {"lon": lon, "lat": lat, "geometry": shapely.orient_polygons(outline).wkb}
