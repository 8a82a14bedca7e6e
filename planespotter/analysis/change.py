"""Which aircraft arrived, left and stayed between two looks at the same ground."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from planespotter.analysis.alignment import MAX_OFFSET_M, offset_of_pictures, offset_of_votes
from planespotter.analysis.observations import Look
from planespotter.geo.airports import Airports
from planespotter.geo.pairing import one_to_one
from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.review.selection import sizes_m
from planespotter.schemas.arrays import Floats, Indices, Mask
from planespotter.schemas.columns import CHANGE_SCHEMA
from planespotter.schemas.sizes import SIZE_CLASSES, size_classes

_SAME_PLACE_M, _SAME_PLACE_SHARE = 5.0, 0.15  # the greater of these; the share is of its size
_UNKNOWN_OFFSET_M = 15.0
_SAME_SIZE, _SAME_BOX = 1.25, 1.45  # a ratio of measurements, and of boxes where those are null
_SAME_HEADING_DEG = 25
_PICTURE_PX, _PICTURE_GSD_M = 768, 1.0
_GROUP = ["before", "after", "place"]

Side = tuple[Look, str]
"""A look, and which of its acquisitions shows a place."""


@dataclass(frozen=True)
class Change:
    aircraft: pa.Table
    unseen: int
    """The aircraft left out, as their ground or their class was not seen both times."""


def compare(before: Look, after: Look, airports: Airports, imagery: Imagery) -> Change:
    """Each airport gets an offset of its own, since that drifts along a strip."""
    rows = pd.concat(
        [_rows(side, before, after, airports) for side in ("before", "after")], ignore_index=True
    )
    comparable = rows[(rows["before"] != "") & (rows["after"] != "")]
    changes = [
        row
        for _, group in comparable.groupby(_GROUP)
        for row in _changes(group, before, after, imagery)
    ]
    table = pa.Table.from_pylist(changes, CHANGE_SCHEMA)
    used = sum(len(table) - table[name].null_count for name in ("id_before", "id_after"))
    return Change(table, len(rows) - used)


def _rows(side: str, before: Look, after: Look, airports: Airports) -> pd.DataFrame:
    """Return a side's aircraft, each with the two acquisitions in which to compare it."""
    table = (before if side == "before" else after).aircraft
    lon, lat = table["lon"].to_numpy(), table["lat"].to_numpy()
    points, place = shapely.points(lon, lat), airports.locate(lon, lat)
    rows = (
        table.drop_columns("acquired")
        .to_pandas()
        .assign(
            side=side,
            size_m=sizes_m(table),
            place=place,
            airport=np.array([*airports.codes, None], object)[place],
            before=before.best_at(points),
            after=after.best_at(points),
        )
    )
    return rows[(rows[side] == rows["acquisition"]) | (rows[side] == "")]


def _changes(
    group: pd.DataFrame, before: Look, after: Look, imagery: Imagery
) -> Iterator[dict[str, Any]]:
    """Yield the rows of one place, in one pair of acquisitions."""
    sides = (before, group["before"].iloc[0]), (after, group["after"].iloc[0])
    lonlat = group[["lon", "lat"]].to_numpy()
    plane = Plane(*lonlat[np.abs(lonlat - np.median(lonlat, axis=0)).sum(axis=1).argmin()])
    centres, later = plane.to_metres(lonlat), (group["side"] == "after").to_numpy()
    old, new = _alike(group, centres, later)

    offset, source = _offset(sides, plane, imagery, centres[new] - centres[old])
    old, new = _stayed(group, centres, old, new, offset)
    partner, sizes = np.full(len(group), -1), group["size_m"].to_numpy(copy=True)
    partner[old], partner[new] = new, old
    sizes[new] = np.maximum(sizes[old], sizes[new])
    classes = size_classes(sizes)

    # To have come or gone, its whole box must lie on ground that the other look searched.
    outlines = plane.flatten(shapely.from_wkb(group["geometry"].to_numpy()))
    shapes = np.where(partner >= 0, shapely.points(centres), outlines)
    seen, shift = np.zeros(len(group), bool), np.zeros(2) if offset is None else offset
    for mine, (own, other), by in ((~later, sides, shift), (later, sides[::-1], -shift)):
        here = shapely.points(lonlat[mine])
        there = shapely.transform(shapes[mine], lambda metres, by=by: plane.to_lonlat(metres + by))
        seen[mine] = _shows(own, here, classes[mine]) & _shows(other, there, classes[mine])

    if offset is not None:
        east, north = offset.round(1)
        group = group.assign(offset_east_m=east, offset_north_m=north, offset_from=source)
    records = group.astype(object).where(group.notna(), None).to_dict("records")
    for index in np.flatnonzero(seen & (later | (partner < 0))):
        record = records[index] | {"size_class": SIZE_CLASSES[classes[index]].name}
        record[f"id_{record['side']}"] = record["id"]
        if partner[index] >= 0:
            yield record | {"change": "stayed", "id_before": records[partner[index]]["id"]}
        else:
            yield record | {"change": "arrived" if later[index] else "left"}


def _shows(side: Side, shapes: np.ndarray, classes: Indices) -> Mask:
    look, acquisition = side
    return look.shows(acquisition, shapes, classes)


def _offset(
    sides: tuple[Side, Side], plane: Plane, imagery: Imagery, shifts_m: Floats
) -> tuple[Floats | None, str]:
    """Return how far the later look is displaced, if that can be told, and what told it."""
    gsd_m = max(_PICTURE_GSD_M, *(look.gsd_m(name) for look, name in sides))
    square = NorthUp(plane, _PICTURE_PX, _PICTURE_PX, gsd_m)
    earlier, later = (imagery.draw(name, square.grid) for _, name in sides)
    offset = offset_of_pictures(earlier, later, square.gsd_m)
    return (offset_of_votes(shifts_m), "aircraft") if offset is None else (offset, "imagery")


def _stayed(
    group: pd.DataFrame, centres: Floats, old: Indices, new: Indices, offset: Floats | None
) -> tuple[Indices, Indices]:
    """Return those of the like pairs that stand in one place, each aircraft at most once."""
    sizes, cut = group["size_m"].to_numpy(), group["truncated"].to_numpy()
    gaps = np.hypot(*(centres[new] - centres[old] - (0 if offset is None else offset)).T)
    # A cut aircraft's box is centred on the piece that shows.
    share = np.where(cut[old] | cut[new], 0.5, _SAME_PLACE_SHARE)
    slack = np.maximum(np.maximum(sizes[old], sizes[new]) * share, _SAME_PLACE_M)
    kept = one_to_one(old, new, gaps, gaps <= slack + _UNKNOWN_OFFSET_M * (offset is None))
    return old[kept], new[kept]


def _alike(group: pd.DataFrame, centres: Floats, later: Mask) -> tuple[Indices, Indices]:
    """Return the pairs, earlier and later, that are near and that agree in size and heading."""
    points, sizes = shapely.points(centres), group["size_m"].to_numpy()
    old, new = shapely.STRtree(points).query(points, "dwithin", MAX_OFFSET_M + sizes / 2)
    old, new = old[~later[old] & later[new]], new[~later[old] & later[new]]

    def differs(values: Floats, ratio: float) -> Mask:
        """A null differs from nothing."""
        return np.abs(np.log(values[old] / values[new])) > np.log(ratio)

    length, span, heading = group[["length_m", "wingspan_m", "heading_deg"]].to_numpy(float).T
    turned = np.abs((heading[old] - heading[new] + 180) % 360 - 180) > _SAME_HEADING_DEG
    whole = np.where(group["truncated"], np.nan, sizes)
    other = (
        turned | differs(length, _SAME_SIZE) | differs(span, _SAME_SIZE) | differs(whole, _SAME_BOX)
    )
    return old[~other], new[~other]
