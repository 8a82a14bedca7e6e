"""Which aircraft arrived, left and stayed between two views of each place."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from planespotter.analysis import matching
from planespotter.analysis.alignment import offset_of_pictures, offset_of_votes
from planespotter.analysis.observations import Observations
from planespotter.analysis.series import USABLE_SHARE, Observation, Series
from planespotter.geo.plane import Plane
from planespotter.model.machine import core_count
from planespotter.raster.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.review.export import export
from planespotter.review.selection import sizes_m
from planespotter.schemas.arrays import Floats
from planespotter.schemas.columns import CHANGE_SCHEMA
from planespotter.schemas.errors import UsageError
from planespotter.schemas.sizes import SIZE_CLASSES, size_classes

_PICTURE_PX, _PICTURE_GSD_M = 640, 1.0


class Pair(NamedTuple):
    """Two views of one place."""

    series: Series
    before: Observation
    after: Observation


@dataclass(frozen=True)
class Change:
    """The comparison of a pair."""

    pair: Pair
    rows: list[dict[str, Any]]
    left_out: int = 0
    """The aircraft whose ground or class was not seen both times."""
    offset_m: Floats | None = None
    """How far east and north the later view puts the same ground. None if unknown."""
    offset_from: str | None = None

    @property
    def tally(self) -> Counter[str]:
        return Counter(row["change"] for row in self.rows)

    def __str__(self) -> str:
        return ", ".join(f"{self.tally[name]:,} {name}" for name in ("arrived", "left", "stayed"))


def latest_pairs(observations: Observations) -> list[Pair]:
    """Return each place's latest usable view, with the last before it that shares its ground."""
    pairs = []
    for series in observations.series:
        if len(views := [view for view in series.usable if view.acquired]) < 2:
            continue
        weights = series.occupancy * series.seen[views[-1].index]
        shared = [
            view
            for view in views[:-1]
            if series.seen[view.index] @ weights >= USABLE_SHARE * weights.sum()
        ]
        pairs += [Pair(series, view, views[-1]) for view in shared[-1:]]
    return pairs


def named_pairs(observations: Observations, earlier: str, later: str) -> list[Pair]:
    """Each name is a day in UTC, or an acquisition."""
    before, after = _named(observations, earlier), _named(observations, later)
    pairs = [
        Pair(series, view, after[series]) for series, view in before.items() if series in after
    ]
    if any(pair.before is pair.after for pair in pairs):
        raise UsageError(f"{earlier} and {later} share scenes. Name two different views.")
    if any(pair.before.index > pair.after.index and pair.after.acquired for pair in pairs):
        raise UsageError(f"{earlier} is later than {later}. Name the earlier first.")
    if not (pairs := [pair for pair in pairs if _share_ground(pair)]):
        raise UsageError(f"{earlier} and {later} searched no ground in common. Name two that did.")
    return pairs


def _share_ground(pair: Pair) -> bool:
    one, other = (shapely.from_wkb([each.geometry for each in view.scenes]) for view in pair[1:])
    return bool(shapely.intersects(one[:, None], other).any())


def _named(observations: Observations, name: str) -> dict[Series, Observation]:
    """Of a day's views of a place, take the fullest, the sharpest, and then the latest."""
    day, chosen = name.strip().replace("/", "-"), {}
    for series in observations.series:
        views = [
            each
            for each in series.observations
            if name == each.acquisition or day == each.when[:10]
        ]
        if views:
            chosen[series] = max(
                views, key=lambda each: (round(each.share, 1), -each.smallest_m, each.index)
            )
    days = sorted(
        {str(each.acquired.date()) for each in observations.selection.scenes if each.acquired}
    )
    if not chosen and day not in days:
        known = ", ".join(days[-5:]) or "none, as no scene is dated"
        raise UsageError(
            f"{name}: no searched scene has that day or acquisition. The latest days: {known}."
        )
    return chosen


def compare(observations: Observations, pairs: Sequence[Pair]) -> list[Change]:
    tables = observations.aircraft_in([(pair.series, view) for pair in pairs for view in pair[1:]])
    with ThreadPoolExecutor(core_count()) as pool:
        return list(
            pool.map(
                _compare,
                pairs,
                tables[::2],
                tables[1::2],
                [observations.selection.imagery] * len(pairs),
            )
        )


def write_change(changes: Sequence[Change], file: str) -> None:
    rows = [row for change in changes for row in change.rows]
    export("change", CHANGE_SCHEMA, [pa.Table.from_pylist(rows, CHANGE_SCHEMA)], file)


def _compare(pair: Pair, before: pa.Table, after: pa.Table, imagery: Imagery) -> Change:
    """Each place gets an offset of its own, since that drifts along a strip."""
    if not len(table := pa.concat_tables([before, after])):
        return Change(pair, [])
    lonlat = np.column_stack([table[axis].to_numpy() for axis in ("lon", "lat")])
    plane = Plane(*lonlat[np.abs(lonlat - np.median(lonlat, axis=0)).sum(axis=1).argmin()])
    centres, later = plane.to_metres(lonlat), np.arange(len(table)) >= len(before)
    old, new = matching.alike(table, centres, later)
    offset, source = _offset(pair, plane, imagery, centres[new] - centres[old])
    old, new = matching.in_one_place(table, centres, old, new, offset)
    same = ~matching.swapped(table, old, new)
    old, new = old[same], new[same]
    partner, sizes = np.full(len(table), -1), sizes_m(table)
    partner[old], partner[new] = new, old
    sizes[new] = np.maximum(sizes[old], sizes[new])
    classes = size_classes(sizes)

    # To have come or gone, its whole box must lie on ground that the other view saw clearly.
    outlines, shift = (
        plane.flatten(shapely.from_wkb(table["geometry"])),
        np.zeros(2) if offset is None else offset,
    )
    told = later & (partner >= 0)
    for mine, own, other, by in (
        (~later, pair.before, pair.after, shift),
        (later, pair.after, pair.before, -shift),
    ):
        mine = mine & (partner < 0)
        there = shapely.transform(
            outlines[mine], lambda metres, by=by: plane.to_lonlat(metres + by)
        )
        counted = np.array([each is not None for each in own.classes])[classes[mine]]
        told[mine] = counted & other.shows(there, classes[mine])

    east, north = (None, None) if offset is None else offset.round(1).tolist()
    shared = {
        "airport": pair.series.place.code,
        "name": pair.series.place.name,
        "acquired_before": pair.before.acquired,
        "acquired_after": pair.after.acquired,
        "offset_east_m": east,
        "offset_north_m": north,
        "offset_from": source,
    }
    records, rows = table.to_pylist(), []
    for index in np.flatnonzero(told):
        earlier = partner[index] if later[index] else index
        rows.append(records[index] | shared | {
            "change": "left" if not later[index] else "arrived" if earlier < 0 else "stayed",
            "size_class": SIZE_CLASSES[classes[index]].name,
            "id_before": records[earlier]["id"] if earlier >= 0 else None,
            "id_after": records[index]["id"] if later[index] else None,
        })  # fmt: skip
    return Change(pair, rows, len(table) - len(rows) - len(old), offset, source)


def _offset(
    pair: Pair, plane: Plane, imagery: Imagery, shifts_m: Floats
) -> tuple[Floats | None, str | None]:
    """Return how far the later view is displaced, if that can be told, and what told it."""
    gsd_m = max(
        _PICTURE_GSD_M, *(min(each.gsd_m or 0 for each in view.scenes) for view in pair[1:])
    )
    square = NorthUp(plane, _PICTURE_PX, _PICTURE_PX, gsd_m)
    earlier, later = (imagery.draw(view.acquisition, square.grid) for view in pair[1:])
    if (offset := offset_of_pictures(earlier, later, square.gsd_m)) is not None:
        return offset, "imagery"
    offset = offset_of_votes(shifts_m)
    return offset, None if offset is None else "aircraft"
