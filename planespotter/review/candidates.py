"""The detections that a review looks at, held in memory."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.results.overlaps import Rows
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Indices, Mask
from planespotter.schemas.columns import AIRCRAFT_SCHEMA
from planespotter.schemas.decisions import Corners
from planespotter.schemas.errors import UsageError

MAX_AIRCRAFT = 2_000_000

LOWEST_SHOWN = 0.1
"""Candidates under the threshold are shown too, since that is where missed aircraft are."""


class Candidates:
    """Surest first."""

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
        self.by_doubt = np.argsort(np.abs(self.scores - 0.5), kind="stable")
        acquisitions = self.table["acquisition"].combine_chunks().dictionary_encode()
        self._groups = acquisitions.indices.to_numpy()
        self._group_of = {
            name: index for index, name in enumerate(acquisitions.dictionary.to_pylist())
        }

    def of(self, acquisition: str) -> Mask:
        return np.asarray(self._groups == self._group_of.get(acquisition, -1))

    def within(self, acquisition: str, bounds: tuple[float, float, float, float]) -> Indices:
        rows = np.flatnonzero(self.of(acquisition))
        return rows[
            ((self.lonlat[rows] >= bounds[:2]) & (self.lonlat[rows] <= bounds[2:])).all(axis=1)
        ]

    def find(self, identity: str) -> int:
        if (row := pc.index(self.table["id"], identity).as_py()) < 0:
            raise UsageError("No aircraft has that id. Reload the page.")
        return int(row)

    def rows(self, indices: Indices) -> list[dict[str, Any]]:
        table = self.table.take(indices).drop_columns("acquired")
        shapes = shapely.from_wkb(table["geometry"])
        return [
            row | {"corners": _corners(shape, row["lon"])}
            for row, shape in zip(table.to_pylist(), shapes, strict=True)
        ]


def _corners(shape: shapely.Geometry, lon: float) -> Corners:
    points = shapely.get_coordinates(shape)
    if not isinstance(shape, shapely.Polygon):  # cut by the antimeridian
        points[:, 0] += 360 * np.round((lon - points[:, 0]) / 360)
        points = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(points)))
    return [(x, y) for x, y in points[:4].tolist()]
