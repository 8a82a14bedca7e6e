"""Derive the package's table of runways: derive_runways.py RUNWAYS_CSV OUT_CSV.

The source is OurAirports' runways.csv, which is in the public domain. Each runway is put under the
code that `airportsdata` has for its airport, where there is one.
"""

import sys

import airportsdata
import numpy as np
import pandas as pd
import shapely

from planespotter.geo.georeference import EARTH

ENDS = ["le_longitude_deg", "le_latitude_deg", "he_longitude_deg", "he_latitude_deg"]
SAME_AIRPORT_M, FARTHEST_RUNWAY_M, LONGEST_M = 2500, 8000, 7000


def main(source: str, out: str) -> None:
    runways = pd.read_csv(source, keep_default_na=False, na_values=[""]).dropna(subset=ENDS)
    lengths = EARTH.inv(*runways[ENDS].to_numpy().T)[2]
    stated = (runways.length_ft * 0.3048).fillna(LONGEST_M)
    runways = runways[(lengths > 100) & (lengths < np.minimum(1.5 * stated + 300, LONGEST_M))]
    longest = runways.sort_values("length_ft").groupby("airport_ident")[ENDS[:2]].last()
    gaps = EARTH.inv(
        *runways[ENDS[:2]].to_numpy().T, *longest.loc[runways.airport_ident].to_numpy().T
    )
    runways = runways[gaps[2] < FARTHEST_RUNWAY_M]

    known = pd.DataFrame(airportsdata.load().values()).set_index("icao")
    free = known[~known.index.isin(runways.airport_ident)]
    strangers = longest[~longest.index.isin(known.index)]
    tree = shapely.STRtree(shapely.points(free[["lon", "lat"]]))
    nearest = free.iloc[tree.nearest(shapely.points(strangers))]
    near = EARTH.inv(*strangers.to_numpy().T, nearest.lon, nearest.lat)[2] < SAME_AIRPORT_M
    renamed = dict(zip(strangers.index[near], nearest.index[near], strict=True))
    table = runways[ENDS].round(4).set_axis(["lon", "lat", "end_lon", "end_lat"], axis=1)
    table.insert(0, "icao", [renamed.get(code, code) for code in runways.airport_ident])
    table.sort_values(list(table.columns)).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
