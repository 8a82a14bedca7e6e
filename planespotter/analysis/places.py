"""The places that the answers are about: airports, and sites where aircraft stand outside them."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from planespotter.geo import areas
from planespotter.geo.airports import Airports
from planespotter.geo.known_airports import default_airports
from planespotter.results.manifest import envelopes
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Floats

_SITE_CELL_DEG = 0.005  # aircraft within about a kilometre of each other make one site


@dataclass(frozen=True, eq=False)
class Place:
    """An airport, or a site."""

    code: str | None
    """None for a site."""
    name: str
    extent: shapely.Geometry
    lon: float
    lat: float
    listed: bool = False
    """Whether it is on the user's watch list."""

    @property
    def label(self) -> str:
        return self.code or self.name


def airports_for(selection: Selection, given: Airports | None = None) -> tuple[Airports, set[str]]:
    """Return the extents to count by, and the codes that the user listed, now or to `detect`."""
    if given:
        return given, set(given.codes)
    run = selection.folder.required_run()
    stored = selection.folder.watch_list(run)
    if stored and run.settings.only_airports:
        return replace(stored, exclusive=True), set(stored.codes)
    known = default_airports(envelopes(selection.scenes))
    return (stored.over(known), set(stored.codes)) if stored else (known, set())


def as_places(airports: Airports, listed: set[str]) -> list[Place]:
    middles = shapely.get_coordinates(
        shapely.point_on_surface(
            np.where(shapely.is_empty(airports.extents), shapely.Point(0, 0), airports.extents)
        )
    ).round(5)
    return [
        Place(code, name, extent, lon, lat, code in listed)
        for code, name, extent, (lon, lat) in zip(
            airports.codes, airports.names, airports.extents, middles.tolist(), strict=True
        )
    ]


def sites_round(lonlat: Floats, airports: Airports) -> tuple[list[Place], np.ndarray]:
    """Return the points' sites, each named by its first point, and each point's site."""
    cells, cell_of = np.unique(np.floor(lonlat / _SITE_CELL_DEG), axis=0, return_inverse=True)
    grounds = shapely.get_parts(shapely.union_all(shapely.box(*(cells - 0.6).T, *(cells + 1.6).T)))
    cell, ground = shapely.STRtree(grounds).query(shapely.points(cells + 0.5), "intersects")
    site_of = ground[np.argsort(cell)][cell_of.ravel()]
    tree, sites = shapely.STRtree(airports.extents), []
    grounds = shapely.transform(grounds, lambda points: points * _SITE_CELL_DEG)
    for outline, first in zip(grounds, np.unique(site_of, return_index=True)[1], strict=True):
        lon, lat = lonlat[first].tolist()
        name = f"Site at {abs(lat):.3f} {'NS'[lat < 0]}, {abs(lon):.3f} {'EW'[lon < 0]}"
        extent = outline.difference(shapely.union_all(airports.extents[tree.query(outline)]))
        sites.append(Place(None, name, areas.polygons_of(extent), round(lon, 5), round(lat, 5)))
    return sites, site_of
