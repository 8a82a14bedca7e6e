"""Flat ground about one point, in metres, for work on which degrees would mislead."""

from dataclasses import dataclass

import numpy as np
import shapely

from planespotter.geo.georeference import EARTH
from planespotter.schemas.arrays import Floats


@dataclass(frozen=True)
class Plane:
    """An azimuthal equidistant projection: x runs east and y north."""

    lon: float
    lat: float

    def to_metres(self, lonlat: Floats) -> Floats:
        azimuth, _, distance = EARTH.inv(*self._origins(len(lonlat)), *lonlat.T)
        return distance[:, None] * np.column_stack(
            [np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))]
        )

    def to_lonlat(self, points_m: Floats) -> Floats:
        azimuth = np.degrees(np.arctan2(*points_m.T))
        lon, lat, _ = EARTH.fwd(*self._origins(len(points_m)), azimuth, np.hypot(*points_m.T))
        return np.column_stack([lon, lat])

    def flatten(self, shapes: np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, self.to_metres)

    def _origins(self, count: int) -> tuple[Floats, Floats]:
        return np.full(count, self.lon), np.full(count, self.lat)
