"""Turn a result folder into each place's series of observations, once, for every answer to read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.analysis.coverage import Coverage
from planespotter.analysis.failures import failures_by_place
from planespotter.analysis.places import Place, airports_for, as_places, sites_round
from planespotter.analysis.series import Aircraft, Observation, Series
from planespotter.geo.airports import Airports
from planespotter.results.manifest import Entry
from planespotter.review.selection import Selection, sizes_m
from planespotter.schemas.arrays import Floats, Indices
from planespotter.schemas.kinds import KINDS, UNKNOWN_KIND
from planespotter.schemas.run import Period
from planespotter.schemas.sizes import size_classes

_READ = ("scene", "lon", "lat", "length_m", "wingspan_m", "kind", "review", "geometry")
_STAND_DEG = 0.00027
_ROW = np.dtype(
    [("lonlat", "f8", 2), ("scene", "i4"), ("size_class", "i1"), ("kind", "i1"), ("reviewed", "?")]
)


@dataclass(frozen=True, eq=False)
class Observations:
    """The series of every place that was imaged or is on the watch list: airports, then sites."""

    selection: Selection
    period: Period
    series: Sequence[Series]
    airports: Airports

    def aircraft_in(self, views: Sequence[tuple[Series, Observation]]) -> list[pa.Table]:
        """Return the rows of each view."""
        table = self.selection.only(
            {scene.scene for _, view in views for scene in view.scenes}
        ).table()
        lon, lat = table["lon"].to_numpy(), table["lat"].to_numpy()
        airport_of, rows_of = self.airports.codes_at(lon, lat).to_pylist(), defaultdict(list)
        for row, key in enumerate(zip(airport_of, table["acquisition"].to_pylist(), strict=True)):
            rows_of[key].append(row)
        tables = []
        for series, view in views:
            rows = np.array(rows_of[series.place.code, view.acquisition], int)
            inside = shapely.intersects_xy(series.place.extent, lon[rows], lat[rows])
            tables.append(table.take(rows if series.place.code else rows[inside]))
        return tables


def observe(
    selection: Selection, given: Airports | None = None, period: Period | None = None
) -> Observations:
    """`selection` holds every date, since parking ground and history are learned from them all."""
    scenes, period = sorted(selection.scenes, key=_in_order), period or Period()
    airports, listed = airports_for(selection, given)
    rows, places = _aircraft(selection, scenes), as_places(airports, listed)
    place_of = airports.locate(*rows["lonlat"].T)
    if (outside := np.flatnonzero(place_of < 0)).size and not airports.exclusive:
        outside = outside[np.argsort(rows["scene"][outside], kind="stable")]
        sites, site_of = sites_round(rows["lonlat"][outside], airports)
        place_of[outside], places = site_of + len(places), places + sites

    order = np.argsort(place_of, kind="stable")
    rows, starts = rows[order], np.searchsorted(place_of[order], np.arange(len(places) + 1))
    own = [rows[starts[index] : starts[index + 1]] for index in range(len(places))]
    frames = shapely.from_wkb(
        np.array(
            [each.extent if each.cloud_share and each.extent else each.geometry for each in scenes],
            object,
        )
    )
    tree = shapely.STRtree(frames)
    touching = [
        np.union1d(tree.query(place.extent, "intersects"), found["scene"])
        for place, found in zip(places, own, strict=True)
    ]
    failed = [entry for entry in selection.unsearched if entry.status == "failed"]
    failures = failures_by_place(
        failed,
        places,
        {index: [scenes[each] for each in near] for index, near in enumerate(touching)},
    )
    series = [
        _coverage(place, scenes, touching[index], own[index], failures.get(index, [])).series(
            period
        )
        for index, place in enumerate(places)
        if place.listed or len(touching[index]) or index in failures
    ]
    series.sort(key=lambda each: (each.place.code is None, each.place.label))
    return Observations(selection, period, series, airports)


def _in_order(entry: Entry) -> tuple[float, str, str]:
    return entry.acquired.timestamp() if entry.acquired else -np.inf, entry.acquisition, entry.scene


def _aircraft(selection: Selection, scenes: Sequence[Entry]) -> np.ndarray:
    """Return what the counts need of each aircraft, holding one partition's columns at a time."""
    names, parts = pa.array([entry.scene for entry in scenes], pa.string()), []
    for table in selection.tables(_READ):
        parts.append(rows := np.empty(len(table), _ROW))
        rows["lonlat"] = np.column_stack([table[axis].to_numpy() for axis in ("lon", "lat")])
        rows["scene"] = pc.index_in(table["scene"], names).to_numpy()
        rows["size_class"] = size_classes(sizes_m(table))
        rows["kind"] = (
            pc.index_in(table["kind"], pa.array(KINDS)).fill_null(UNKNOWN_KIND).to_numpy()
        )
        rows["reviewed"] = table["review"].is_valid().to_numpy()
    return np.concatenate(parts)


def _coverage(
    place: Place,
    scenes: Sequence[Entry],
    near: Indices,
    rows: np.ndarray,
    failures: Sequence[Entry],
) -> Coverage:
    groups: dict[str, list[Entry]] = {}
    for entry in (scenes[index] for index in near):
        groups.setdefault(entry.acquisition, []).append(entry)
    numbers = {name: index for index, name in enumerate(groups)}
    observation_of = np.array([numbers[scenes[index].acquisition] for index in near], np.intp)
    stands, stand_of = _stands(rows["lonlat"])
    observation = observation_of[np.searchsorted(near, rows["scene"])]
    aircraft = Aircraft(observation, stand_of, rows["size_class"], rows["kind"], rows["reviewed"])
    return Coverage(place, list(groups.values()), stands, aircraft, failures)


def _stands(lonlat: Floats) -> tuple[Floats, Indices]:
    """Return the middle of each stand's aircraft, and each aircraft's stand."""
    cells = np.floor(lonlat / _STAND_DEG).astype(np.int64) @ [2**21, 1]
    _, stand_of, taken = np.unique(cells, return_inverse=True, return_counts=True)
    return np.column_stack(
        [np.bincount(stand_of, axis, len(taken)) / taken for axis in lonlat.T]
    ), stand_of
