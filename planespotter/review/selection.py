"""Read a result folder's aircraft by area and date, with the reviewers' corrections."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.geo.areas import long_sides_m
from planespotter.results import aircraft
from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import Entry, envelopes
from planespotter.review import corrections
from planespotter.review.journal import Journal, standing
from planespotter.schemas.arrays import Floats
from planespotter.schemas.columns import AIRCRAFT_SCHEMA, REVIEW, REVIEWED_SCHEMA
from planespotter.schemas.run import Period

if TYPE_CHECKING:
    import geopandas

_MATCHED_ON = ("scene", "acquisition", "geometry")


@dataclass(frozen=True, eq=False)
class Selection:
    folder: ResultFolder
    scenes: Sequence[Entry]
    """Those that are `done`."""
    decisions: Sequence[corrections.Placed]
    unsearched: Sequence[Entry]
    """The folder's other scenes, of any date or place."""
    area: shapely.Geometry | None = None

    @classmethod
    def of(
        cls,
        folder: ResultFolder,
        period: Period | None = None,
        area: shapely.Geometry | None = None,
        review: bool = True,
    ) -> Self:
        folder.required_run()
        manifest = folder.manifest()
        scenes = [
            entry
            for entry in manifest.values()
            if entry.status == "done" and (not period or period.admits(entry.acquired))
        ]
        if area is not None:
            shapely.prepare(area)
            near = shapely.intersects(area, envelopes(scenes))
            scenes = [entry for entry, touches in zip(scenes, near, strict=True) if touches]
        decisions = standing(Journal(folder.uri).read()) if review else []
        unsearched = [entry for entry in manifest.values() if entry.status != "done"]
        return cls(folder, scenes, corrections.place(decisions, manifest), unsearched, area)

    def refreshed(self) -> Self:
        """Return the same scenes, as the folder and its decisions stand now."""
        now = self.of(self.folder, area=self.area)
        return now.only({entry.scene for entry in self.scenes})

    def only(self, scenes: Collection[str]) -> Self:
        return replace(self, scenes=[entry for entry in self.scenes if entry.scene in scenes])

    def tables(self, columns: Sequence[str] = REVIEWED_SCHEMA.names) -> Iterator[pa.Table]:
        """Yield the aircraft, reading only the partitions that hold some."""
        names = pa.array([entry.scene for entry in self.scenes], pa.string())
        partitions = {entry.partition for entry in self.scenes if entry.aircraft}
        needed = {*columns, "scene", "lon", "lat", *(_MATCHED_ON if self.decisions else ())}
        stored = [name for name in AIRCRAFT_SCHEMA.names if name in needed]
        for partition, uri in aircraft.files_in(self.folder.uri).items():
            if partition in partitions:
                table = corrections.unreviewed(self.decisions, aircraft.read_file(uri, stored))
                table = table.append_column(REVIEW, pa.nulls(len(table), REVIEW.type))
                yield self._chosen(table, names).select(columns)
        yield self._chosen(corrections.confirmed(self.decisions), names).select(columns)

    def table(self, columns: Sequence[str] = REVIEWED_SCHEMA.names) -> pa.Table:
        return pa.concat_tables(self.tables(columns))

    def _chosen(self, table: pa.Table, scenes: pa.Array) -> pa.Table:
        return self.within_area(table.filter(pc.is_in(table["scene"], scenes)))

    def within_area(self, table: pa.Table) -> pa.Table:
        if self.area is None:
            return table
        return table.filter(
            shapely.intersects_xy(self.area, table["lon"].to_numpy(), table["lat"].to_numpy())
        )


def to_frame(table: pa.Table) -> "geopandas.GeoDataFrame":
    import geopandas  # slow to import, and most commands do without it

    columns = table.drop_columns("geometry").to_pandas()
    return geopandas.GeoDataFrame(
        columns, geometry=shapely.from_wkb(table["geometry"]), crs="EPSG:4326"
    )


def sizes_m(table: pa.Table) -> Floats:
    """Return the greater of each row's length and wingspan, or else its box's longer side."""
    sizes = np.maximum(table["length_m"].to_numpy(), table["wingspan_m"].to_numpy())
    unknown = np.isnan(sizes)
    sizes[unknown] = long_sides_m(
        shapely.bounds(shapely.from_wkb(table["geometry"].filter(unknown)))
    )
    return sizes
