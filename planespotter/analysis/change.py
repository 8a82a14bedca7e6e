"""Which aircraft arrived, left and stayed between two looks at the same ground."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from planespotter.analysis.looks import Look
from planespotter.analysis.offset import MAX_OFFSET_M, offset_of_pictures, offset_of_votes
from planespotter.geo.airports import Airports
from planespotter.geo.pairs import one_to_one
from planespotter.geo.plane import Plane
from planespotter.geo.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.results.selection import sizes_m
from planespotter.schemas.arrays import Floats, Indices, Mask
from planespotter.schemas.columns import CHANGE_SCHEMA
from planespotter.schemas.sizes import SIZE_CLASSES, size_classes

_SAME_PLACE_M, _SAME_PLACE_SHARE = 5.0, 0.15  # the greater of these; the share is of its size
_UNKNOWN_OFFSET_M = 15.0
_SAME_SIZE, _SAME_BOX = 1.25, 1.45  # a ratio of measurements, and of boxes where those are null
_SAME_HEADING_DEG = 25
_PICTURE_PX, _PICTURE_GSD_M = 768, 1.0
_GROUP = ["before", "after", "place"]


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
    names = group["before"].iloc[0], group["after"].iloc[0]
    lonlat = group[["lon", "lat"]].to_numpy()
    plane = Plane(*lonlat[np.abs(lonlat - np.median(lonlat, axis=0)).sum(axis=1).argmin()])
    centres, later = plane.to_metres(lonlat), (group["side"] == "after").to_numpy()
    old, new = _alike(group, centres, later)

    square = NorthUp(
        plane,
        _PICTURE_PX,
        _PICTURE_PX,
        max(_PICTURE_GSD_M, before.gsd_m(names[0]), after.gsd_m(names[1])),
    )
    earlier_picture, later_picture = (imagery.draw(name, square.grid) for name in names)
    offset, source = offset_of_pictures(earlier_picture, later_picture, square.gsd_m), "imagery"
    if offset is None:
        offset, source = offset_of_votes(centres[new] - centres[old]), "aircraft"
    shift = np.zeros(2) if offset is None else offset

    sizes = group["size_m"].to_numpy(copy=True)
    gaps = np.hypot(*(centres[new] - centres[old] - shift).T)
    cut = group["truncated"].to_numpy()
    # A cut aircraft's box is centred on the piece that shows.
    slack = np.maximum(sizes[old], sizes[new]) * np.where(
        cut[old] | cut[new], 0.5, _SAME_PLACE_SHARE
    )
    slack = np.maximum(slack, _SAME_PLACE_M) + _UNKNOWN_OFFSET_M * (offset is None)
    kept = one_to_one(old, new, gaps, gaps <= slack)
    partner = np.full(len(group), -1)
    partner[old[kept]], partner[new[kept]] = new[kept], old[kept]
    sizes[new[kept]] = np.maximum(sizes[old[kept]], sizes[new[kept]])

    # To have come or gone, its whole box must lie on ground that the other look searched.
    classes, seen = size_classes(sizes), partner >= 0
    outlines = plane.flatten(shapely.from_wkb(group["geometry"].to_numpy()))
    for mine, own, other, sign in ((~later, 0, 1, 1), (later, 1, 0, -1)):
        looks, points = (before, after), shapely.points(lonlat[mine])
        shapes = np.where(seen[mine], shapely.points(centres[mine]), outlines[mine])
        there = shapely.transform(
            shapes, lambda metres, by=shift * sign: plane.to_lonlat(metres + by)
        )
        seen[mine] = looks[own].shows(names[own], points, classes[mine]) & looks[other].shows(
            names[other], there, classes[mine]
        )

    facts = (
        {}
        if offset is None
        else {
            "offset_east_m": round(shift[0], 1),
            "offset_north_m": round(shift[1], 1),
            "offset_from": source,
        }
    )
    records = group.astype(object).where(group.notna(), None).to_dict("records")
    for index in np.flatnonzero(seen & (later | (partner < 0))):
        record = records[index] | facts | {"size_class": SIZE_CLASSES[classes[index]].name}
        if partner[index] >= 0:
            yield record | {
                "change": "stayed",
                "id_before": records[partner[index]]["id"],
                "id_after": record["id"],
            }
        else:
            yield record | {
                "change": "arrived" if later[index] else "left",
                f"id_{record['side']}": record["id"],
            }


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
