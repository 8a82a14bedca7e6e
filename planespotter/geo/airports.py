"""Airports' extents, and which of them a place belongs to."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from planespotter.geo import areas
from planespotter.schemas.arrays import Floats, Indices

_SLIVER_DEG = 1e-4  # by which the rounded edges of two neighbours may overlap


@dataclass(frozen=True, eq=False)
class Airports:
    """Extents in longitude and latitude. They do not overlap, so an aircraft counts once."""

    codes: Sequence[str]
    names: Sequence[str]
    extents: np.ndarray
    exclusive: bool = False
    """Whether the user asks about these alone, and not about the ground outside them."""

    @classmethod
    def disjoint(cls, codes: Sequence[str], names: Sequence[str], drawn: np.ndarray) -> Self:
        """Where two extents overlap, the smaller takes the ground."""
        extents, ranks = drawn.copy(), np.argsort(shapely.area(drawn), kind="stable").argsort()
        for one, other in shapely.STRtree(drawn).query(drawn, predicate="intersects").T:
            if ranks[other] < ranks[one]:
                extents[one] = areas.polygons_of(extents[one].difference(drawn[other]))
        return cls(codes, names, extents)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        codes, names, extents, exclusive = json.loads(text)
        return cls(codes, names, shapely.from_wkb(np.array(extents, object)), exclusive)

    def to_json(self) -> str:
        extents = shapely.to_wkb(self.extents, hex=True).tolist()
        return json.dumps([list(self.codes), list(self.names), extents, self.exclusive])

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:12]

    def over(self, others: Airports) -> Airports:
        """Return these, and those of the others that none of these overlaps."""
        shrunk = shapely.buffer(self.extents, -_SLIVER_DEG)
        taken = shapely.STRtree(others.extents).query(shrunk, "intersects")[1]
        kept = [
            index
            for index in np.setdiff1d(np.arange(len(others.codes)), taken)
            if others.codes[index] not in self.codes
        ]
        return Airports(
            [*self.codes, *(others.codes[index] for index in kept)],
            [*self.names, *(others.names[index] for index in kept)],
            np.concatenate([self.extents, others.extents[kept]]),
        )

    def codes_at(self, lon: Floats, lat: Floats) -> pa.Array:
        found = self.locate(lon, lat)
        return pa.array(self.codes, pa.string()).take(pa.array(found, mask=found < 0))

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
