"""The detections that a review looks at, held in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.results.overlaps import Rows
from planespotter.review.corrections import corners_of, outlines
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Indices, Mask
from planespotter.schemas.columns import AIRCRAFT_SCHEMA
from planespotter.schemas.decisions import Corners
from planespotter.schemas.errors import UsageError

MAX_AIRCRAFT = 2_000_000

LOWEST_SHOWN = 0.1
"""Candidates under the threshold are shown too, since that is where missed aircraft are."""


class Candidates:
    """A selection's detections, surest first, with some under the threshold."""

    def __init__(self, selection: Selection, threshold: float) -> None:
        if (count := sum(entry.aircraft or 0 for entry in selection.scenes)) > MAX_AIRCRAFT:
            raise UsageError(
                f"{count:,} aircraft are over the map's limit of {MAX_AIRCRAFT:,}. "
                "Choose some with --since, --until or --aoi."
            )
        rows_of = Rows(selection.scenes, selection.folder.stored, threshold, lowest=LOWEST_SHOWN)
        table = selection.within_area(
            pa.concat_tables([AIRCRAFT_SCHEMA.empty_table(), *map(rows_of, selection.scenes)])
        )
        self.table = table.sort_by([("score", "descending"), ("id", "ascending")]).combine_chunks()
        self.scores = self.table["score"].to_numpy()
        self.lonlat = np.column_stack([self.table[axis].to_numpy() for axis in ("lon", "lat")])
        self.shapes = shapely.from_wkb(self.table["geometry"])
        self._tree = shapely.STRtree(self.shapes)
        self.by_doubt = np.argsort(np.abs(self.scores - 0.5), kind="stable")
        acquisitions = self.table["acquisition"].combine_chunks().dictionary_encode()
        self._groups = acquisitions.indices.to_numpy()
        self._group_of = {
            name: index for index, name in enumerate(acquisitions.dictionary.to_pylist())
        }

    def of(self, acquisition: str) -> Mask:
        return np.asarray(self._groups == self._group_of.get(acquisition, -1))

    def inside(self, area: shapely.Geometry | None) -> Mask:
        if area is None:
            return np.ones(len(self.table), bool)
        west, south, east, north = area.bounds
        lon, lat = self.lonlat.T
        found = (lon >= west) & (lon <= east) & (lat >= south) & (lat <= north)
        shapely.prepare(area)
        found[found] = shapely.intersects_xy(area, lon[found], lat[found])
        return np.asarray(found)

    def near(self, boxes: Sequence[Corners]) -> Indices:
        return np.unique(self._tree.query(outlines(boxes))[1])

    def row_of(self, identity: str) -> int | None:
        row = pc.index(self.table["id"], identity).as_py()
        return None if row < 0 else int(row)

    def rows(self, indices: Indices) -> list[dict[str, Any]]:
        table = self.table.take(indices).drop_columns("acquired")
        pairs = zip(table.to_pylist(), self.shapes[indices], strict=True)
        return [row | {"corners": corners_of(shape)} for row, shape in pairs]
