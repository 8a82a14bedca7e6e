"""The world's airports, with extents round their runways, or else round their points."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import shapely

from planespotter.geo import areas
from planespotter.geo.airports import Airports
from planespotter.geo.plane import Plane
from planespotter.schemas.arrays import Floats, Indices

MARGIN_SHARE, MARGINS_M = 0.6, (800, 2200)
"""An extent reaches past the runways by this share of the longest, within these limits."""
MAJOR_RADIUS_M, MINOR_RADIUS_M = 4000, 2000
"""Of the extent of an airport whose runways are not known, with an IATA code and without."""

_POINT_TRUSTED_M = 3000  # from its runways. `airportsdata` has some points 40 km out
_SAME_AIRPORT_M = 400  # the lists have some airports twice, under an old code and a new one
_FARTHEST_DEG = 0.1  # of latitude, from an airport's middle to the edge of any extent
_EDGE_STEP_M = 200


class _Gazetteer(NamedTuple):
    table: pa.Table
    middles: Floats
    runways: Floats
    """Runways x ends x (longitude, latitude)."""
    owners: Indices
    """Each runway's row of the table."""


def default_airports(near: np.ndarray) -> Airports:
    """Return the known airports whose extents may touch any of these shapes."""
    bounds = shapely.bounds(near).reshape(-1, 4)
    return _airports(_rows_near(bounds[~np.isnan(bounds[:, 0])]))


def airports_named(codes: Iterable[str]) -> tuple[Airports, list[str]]:
    """Return the airports that have these ICAO or IATA codes, and the codes that none has."""
    table, codes = _gazetteer().table, list(codes)
    wanted = pa.array([code.upper() for code in codes], pa.string())
    rows = pc.coalesce(*(pc.index_in(wanted, table[name]) for name in ("icao", "iata", "lid")))
    unknown = [code for code, row in zip(codes, rows.to_pylist(), strict=True) if row is None]
    return _airports(dict.fromkeys(map(_standing_for, rows.drop_null().to_pylist()))), unknown


def iata_code(icao: str) -> str:
    table = _gazetteer().table
    row = pc.index(table["icao"], icao).as_py()
    return "" if row < 0 else table["iata"][row].as_py() or ""


def airport_codes(lon: Floats, lat: Floats, own: Airports | None = None) -> pa.Array:
    """Return the code of each point's extent, or null. The user's `own` come first."""
    if not len(lon):
        return pa.array([], pa.string())
    cells = np.unique(np.column_stack([lon, lat]).round(2), axis=0)
    airports = default_airports(shapely.points(cells))
    return (own.over(airports) if own else airports).codes_at(lon, lat)


def _airports(rows: Iterable[int]) -> Airports:
    table, kept = _gazetteer().table, [row for row in map(int, rows) if _standing_for(row) == row]
    taken = table.take(pa.array(kept, pa.int64()))
    names = taken["name"].fill_null("").to_pylist()
    return Airports(taken["icao"].to_pylist(), names, np.array(list(map(_extent, kept)), object))


@cache
def _gazetteer() -> _Gazetteer:
    def read(package: str, name: str, columns: list[str]) -> pa.Table:
        text = dict.fromkeys(("icao", "iata", "lid", "name"), pa.string())
        options = pyarrow.csv.ConvertOptions(
            include_columns=columns, column_types=text, strings_can_be_null=True, null_values=[""]
        )
        with (files(package) / name).open("rb") as file:
            return pyarrow.csv.read_csv(file, convert_options=options)

    points = read("airportsdata", "airports.csv", ["icao", "iata", "lid", "name", "lon", "lat"])
    runways = read("planespotter.geo", "runways.csv", [])
    unlisted = pc.unique(
        runways["icao"].filter(pc.invert(pc.is_in(runways["icao"], points["icao"])))
    )
    table = pa.concat_tables([points, pa.table({"icao": unlisted})], promote_options="default")
    ends = np.column_stack([column.to_numpy() for column in runways.columns[1:]]).reshape(-1, 2, 2)
    owners = pc.index_in(runways["icao"], table["icao"]).to_numpy()
    middles = np.column_stack([table[axis].to_numpy() for axis in ("lon", "lat")])
    middles[owners] = ends[:, 0]
    return _Gazetteer(table.combine_chunks(), middles, ends, owners)


def _rows_near(bounds: Floats, reach_deg: float = _FARTHEST_DEG) -> Indices:
    tree = _index()
    across = reach_deg / np.cos(
        np.radians(np.minimum(np.abs(bounds[:, 1::2]).max(axis=1, initial=0) + reach_deg, 90))
    )
    grown = bounds + np.column_stack(
        [-across, [-reach_deg] * len(bounds), across, [reach_deg] * len(bounds)]
    )
    turns = np.vstack([grown + [shift, 0, shift, 0] for shift in (-360, 0, 360)])
    return np.unique(tree.query(shapely.box(*turns.T))[1])


@cache
def _index() -> shapely.STRtree:
    return shapely.STRtree(shapely.points(_gazetteer().middles))


@lru_cache(maxsize=2**16)
def _core(row: int) -> tuple[Floats, float]:
    """Return the points that outline an airport's runways, and the margin round them."""
    table, middles, runways, owners = _gazetteer()
    if not len(ends := runways[owners == row]):
        return middles[[row]], MAJOR_RADIUS_M if table["iata"][row].is_valid else MINOR_RADIUS_M
    plane, corners = Plane(*middles[row]), ends.reshape(-1, 2)
    flat = plane.to_metres(corners)
    margin = np.clip(np.hypot(*(flat[::2] - flat[1::2]).T).max() * MARGIN_SHARE, *MARGINS_M)
    if table["lon"][row].is_valid:
        point = np.array([[table[axis][row].as_py() for axis in ("lon", "lat")]])
        if np.hypot(*(flat - plane.to_metres(point)).T).min() < _POINT_TRUSTED_M:
            corners = np.vstack([corners, point])
    return corners, float(margin)


def _neighbours(row: int) -> tuple[Plane, dict[int, shapely.Geometry]]:
    """Return the cores, in metres, of an airport and of those near it."""
    middle = _gazetteer().middles[row]
    plane, rows = Plane(*middle), _rows_near(np.tile(middle, (1, 2)), 1.5 * _FARTHEST_DEG).tolist()
    return plane, {
        each: shapely.multipoints(plane.to_metres(_core(each)[0])).convex_hull for each in rows
    }


@lru_cache(maxsize=2**16)
def _standing_for(row: int) -> int:
    """Of one airport's entries, keep that with an IATA code, or else with runways."""
    table, cores = _gazetteer().table, _neighbours(row)[1]

    def merit(each: int) -> tuple[object, ...]:
        return table["iata"][each].is_valid, len(_core(each)[0]) > 1, _core(each)[1], -each

    best = max(
        (each for each in cores if cores[each].distance(cores[row]) < _SAME_AIRPORT_M), key=merit
    )
    return row if best == row else _standing_for(best)


@lru_cache(maxsize=2**15)
def _extent(row: int) -> shapely.MultiPolygon:
    """Ground that two airports reach goes to the one whose runways are nearer."""
    plane, cores = _neighbours(row)
    own = cores.pop(row)
    extent = own.buffer(_core(row)[1], quad_segs=12)
    for other, core in cores.items():
        reach = core.buffer(_core(other)[1], quad_segs=12)
        if reach.intersects(extent) and _standing_for(other) == other:
            extent = extent.difference(reach.intersection(_nearer(core, own, extent)))
    placed = shapely.transform(shapely.segmentize(extent, 2 * _EDGE_STEP_M), plane.to_lonlat)
    return shapely.orient_polygons(areas.merged(areas.cut_each_at_antimeridian(np.array([placed]))))


def _nearer(
    core: shapely.Geometry, rival: shapely.Geometry, frame: shapely.Geometry
) -> shapely.Geometry:
    theirs, others = (
        np.unique(shapely.get_coordinates(shapely.segmentize(each, _EDGE_STEP_M)), axis=0)
        for each in (core, rival)
    )
    sites = shapely.multipoints(np.vstack([theirs, others]))
    cells = shapely.get_parts(shapely.voronoi_polygons(sites, extend_to=frame, ordered=True))
    return shapely.union_all(shapely.make_valid(cells[: len(theirs)]))
