"""The places at which an airport's aircraft have stood, and how many of them a look saw.

A share of an extent cannot tell a look that misses the apron from one that misses a field.
"""

import numpy as np
import pandas as pd
import shapely

from planespotter.geo.airports import Airports
from planespotter.results.manifest import SceneIndex
from planespotter.review.selection import Selection

_CELL_DEG = 0.001


class ParkingAreas:
    def __init__(self, selection: Selection, airports: Airports) -> None:
        cells = [_thinned(table.to_pandas()) for table in selection.tables(("lon", "lat"))]
        parking = _thinned(pd.concat(cells))
        places = airports.locate(parking["lon"].to_numpy(), parking["lat"].to_numpy())
        self._stands = {
            airports.codes[place]: group.to_numpy()
            for place, group in parking.groupby(places)
            if place >= 0
        }
        self._scenes = SceneIndex(selection.scenes)

    def share_seen(self, airport: str | None, acquisition: str) -> float:
        if airport not in self._stands:
            return 1
        grounds = shapely.from_wkb([entry.geometry for entry in self._scenes[acquisition]])
        return float(
            shapely.intersects_xy(grounds[:, None], *self._stands[airport].T).any(axis=0).mean()
        )


def _thinned(lonlat: pd.DataFrame) -> pd.DataFrame:
    return lonlat[~np.floor(lonlat / _CELL_DEG).duplicated().to_numpy()]
