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
from planespotter.results.imagery import Imagery
from planespotter.results.manifest import Entry, Manifest, SceneIndex, envelopes
from planespotter.review import corrections
from planespotter.review.journal import read_journal
from planespotter.review.recurrence import Recurrences
from planespotter.schemas.arrays import Floats
from planespotter.schemas.columns import AIRCRAFT_SCHEMA, REVIEW, REVIEWED_SCHEMA
from planespotter.schemas.decisions import Corners
from planespotter.schemas.run import Period

if TYPE_CHECKING:
    import geopandas

_MATCHED_ON = ("id", "acquired", "acquisition", "geometry")


@dataclass(frozen=True, eq=False)
class Selection:
    """Some of a result folder's searched scenes, with the decisions that apply to them."""

    folder: ResultFolder
    manifest: Manifest
    index: SceneIndex
    imagery: Imagery
    recurrences: Recurrences
    """These four are of the whole folder."""
    scenes: Sequence[Entry]
    area: shapely.Geometry | None = None
    decisions: Sequence[corrections.Placed] = ()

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
        scenes = [entry for entry in manifest.values() if entry.status == "done"]
        index, imagery = SceneIndex(scenes), Imagery(scenes)
        if area is not None:
            shapely.prepare(area)
            near = shapely.intersects(area, envelopes(scenes))
            scenes = [entry for entry, touches in zip(scenes, near, strict=True) if touches]
        whole = cls(
            folder, manifest, index, imagery, Recurrences(folder.uri, imagery), scenes, area
        )
        return (whole.reviewed() if review else whole).during(period or Period())

    @property
    def unsearched(self) -> list[Entry]:
        """The folder's scenes that are not `done`, of any date or place."""
        return [entry for entry in self.manifest.values() if entry.status != "done"]

    def reopened(self) -> Self:
        """Return the same area of the folder as it stands now, without its review."""
        return self.of(self.folder, area=self.area, review=False)

    def reviewed(self) -> Self:
        standing = read_journal(self.folder.uri).standing()
        return replace(self, decisions=corrections.place(standing, self.manifest, self.index))

    def during(self, period: Period) -> Self:
        return replace(self, scenes=[each for each in self.scenes if period.admits(each.acquired)])

    def scene_under(self, acquisition: str, corners: Corners) -> Entry | None:
        """Return the scene of an acquisition that shows a box, cloud or not."""
        centre = shapely.point_on_surface(corrections.outlines([corners])[0])
        near = self.index.near(acquisition, centre)
        return next(
            (
                each
                for each in near
                if each.cloud_share or shapely.from_wkb(each.geometry).intersects(centre)
            ),
            None,
        )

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
                if len(again := self.recurrences.among(self.decisions, table)):
                    table = table.take(np.delete(np.arange(len(table)), again))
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


def to_frame(table: pa.Table) -> geopandas.GeoDataFrame:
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
