"""Which airport a place belongs to: by default extents round known points, or by a user's layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import shapely

from planespotter.geo import areas
from planespotter.geo.plane import Plane
from planespotter.geo.vectors import read_shapes
from planespotter.schemas.arrays import Floats, Indices
from planespotter.schemas.errors import UsageError

MAJOR_REACH_M, MINOR_REACH_M = 4000, 2000
"""The radius of a default extent, for an airport with an IATA code and for one without."""

_SAME_AIRPORT_M = 250  # the list has some airports twice, under an old code and a new one
_METRES_PER_DEGREE = 110_000  # a little under the least, so that envelopes err on the large side
_EDGE_STEP_M = 500
_CODE_COLUMNS = ("airport", "icao", "code", "name")


@dataclass(frozen=True, eq=False)
class Airports:
    """Extents in longitude and latitude. They do not overlap, so an aircraft counts once."""

    codes: Sequence[str]
    names: Sequence[str]
    extents: np.ndarray

    def locate(self, lon: Floats, lat: Floats) -> Indices:
        """Return the index of each point's airport, or -1."""
        found, order = np.full(len(lon), -1, np.intp), np.argsort(lon)
        lon, lat = lon[order], lat[order]
        parts, owners = self._parts
        west, south, east, north = shapely.bounds(parts).T
        starts, stops = np.searchsorted(lon, west), np.searchsorted(lon, east, "right")
        for part in np.flatnonzero(stops > starts):
            strip = lat[starts[part] : stops[part]]
            near = starts[part] + np.flatnonzero((strip >= south[part]) & (strip <= north[part]))
            inside = shapely.intersects_xy(parts[part], lon[near], lat[near])
            found[order[near[inside]]] = owners[part]
        return found

    @cached_property
    def _parts(self) -> tuple[np.ndarray, Indices]:
        parts, owners = shapely.get_parts(self.extents, return_index=True)
        shapely.prepare(parts)
        return parts, owners


def default_airports(near: np.ndarray) -> Airports:
    """Return the known airports whose extents may touch any of these shapes."""
    table, tree = _known()
    rows = np.unique(tree.query(near)[1] % len(table))
    return Airports(
        table["icao"].take(rows).to_pylist(),
        table["name"].take(rows).to_pylist(),
        np.array([_default_extent(row) for row in rows.tolist()], object),
    )


def airport_codes(lon: Floats, lat: Floats) -> pa.Array:
    """Return the code of the default extent in which each point lies, or null."""
    if not len(lon):
        return pa.array([], pa.string())
    airports = default_airports(shapely.points(lon, lat))
    found = airports.locate(lon, lat)
    return pa.array(airports.codes, pa.string()).take(pa.array(found, mask=found < 0))


@cache
def _known() -> tuple[pa.Table, shapely.STRtree]:
    """Return the airports, and an index of their envelopes, repeated across the antimeridian."""
    with (files("airportsdata") / "airports.csv").open("rb") as file:
        wanted = pyarrow.csv.ConvertOptions(include_columns=["icao", "iata", "name", "lon", "lat"])
        table = pyarrow.csv.read_csv(file, convert_options=wanted).combine_chunks()
    lon, lat = table["lon"].to_numpy(), table["lat"].to_numpy()
    down = MAJOR_REACH_M / _METRES_PER_DEGREE
    across = down / np.cos(np.radians(np.minimum(np.abs(lat) + down, 90)))
    envelopes = shapely.box(lon - across, lat - down, lon + across, lat + down)
    wrapped, beyond = np.full(len(lon), None), np.abs(lon) + across > 180
    turned = (lon - np.copysign(360, lon))[beyond]
    wrapped[beyond] = shapely.box(
        turned - across[beyond], lat[beyond] - down, turned + across[beyond], lat[beyond] + down
    )
    return table, shapely.STRtree(np.concatenate([envelopes, wrapped]))


@lru_cache(maxsize=2**15)
def _default_extent(row: int) -> shapely.MultiPolygon:
    """Return an airport's disc, less the parts of other discs that are nearer their own centres."""
    table, tree = _known()
    rows = np.unique(tree.query(tree.geometries[row]) % len(table))
    places = np.column_stack([table[axis].to_numpy()[rows] for axis in ("lon", "lat")])
    reaches = [
        MAJOR_REACH_M if code else MINOR_REACH_M for code in table["iata"].take(rows).to_pylist()
    ]
    own = int(np.searchsorted(rows, row))
    plane = Plane(*places[own])
    points = plane.to_metres(places)
    discs = shapely.buffer(shapely.points(points), reaches, quad_segs=12)
    extent = discs[own]
    for other in np.flatnonzero(rows != row):
        distance = np.hypot(*points[other])
        if distance >= _SAME_AIRPORT_M:
            forward = points[other] / distance * 3 * MAJOR_REACH_M
            spine = shapely.LineString([points[other] / 2, points[other] / 2 + forward])
            theirs = spine.buffer(2 * MAJOR_REACH_M, cap_style="flat")
            extent = extent.difference(theirs.intersection(discs[other]))
        elif (reaches[other], -other) > (reaches[own], -own):
            return shapely.MultiPolygon()
    placed = shapely.transform(shapely.segmentize(extent, _EDGE_STEP_M), plane.to_lonlat)
    return shapely.orient_polygons(areas.merged(areas.cut_each_at_antimeridian(np.array([placed]))))


def read_airports(file: Path) -> Airports:
    """Read a user's extents. Those of one name are joined; where two overlap, the smaller wins."""
    try:
        shapes, (codes, names) = read_shapes(file, _CODE_COLUMNS, ("name",))
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    if not len(shapes):
        raise UsageError(f"{file}: it has no airports.")
    members: dict[str, list[int]] = {}
    for index, (shape, code) in enumerate(zip(shapes, codes, strict=True)):
        if areas.merged(np.array([shape])).is_empty:
            raise UsageError(f"{file}: feature {index + 1} has no area. Draw each as a polygon.")
        if not code:
            raise UsageError(
                f"{file}: feature {index + 1} has no `airport` or `name`. Give it one."
            )
        members.setdefault(code, []).append(index)
    drawn = np.array([areas.merged(shapes[group]) for group in members.values()], object)
    extents, ranks = drawn.copy(), np.argsort(shapely.area(drawn), kind="stable").argsort()
    for one, other in shapely.STRtree(drawn).query(drawn, predicate="intersects").T:
        if ranks[other] < ranks[one]:
            extents[one] = areas.polygons_of(extents[one].difference(drawn[other]))
    return Airports(list(members), [names[group[0]] for group in members.values()], extents)
