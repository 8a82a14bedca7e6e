"""Draw the walk-through's imagery: python examples/draw_archive.py DIR

It is not real imagery. It imitates a thermal scanner, with dark aircraft and striped columns, and
the shipped model has never seen the like.
"""

import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

from planespotter.training.synthetic.airport import GSD_M, draw_airport

CRS, GRID = "EPSG:32601", from_origin(462_300, 3_119_900, GSD_M, GSD_M)  # on Midway's airfield
WEEKS = {"week1": (1, 2, 3, 4), "week2": (11, 12, 13)}


def draw_day(file: Path, day: int) -> list[dict]:
    """Write one day's scene, and return the true boxes of its aircraft."""
    absent = np.random.default_rng(day).choice(22, 2 + day % 5, replace=False)
    airport = draw_airport(seed=day, absent=absent)
    stripes = np.random.default_rng(day).normal(0, 22, len(airport.pixels) // 2).repeat(2)
    warmth = (255 - airport.pixels.mean(axis=2) + stripes).clip(1, 254).astype(np.uint8)
    with rasterio.open(file, "w", "COG", *warmth.shape, 1, CRS, GRID, "uint8") as raster:
        raster.write(warmth, 1)
    return [
        {"scene": file.name, "geometry": shapely.box(*GRID @ box[:2], *GRID @ box[2:])}
        for box in airport.boxes
    ]


if __name__ == "__main__":
    out = Path(sys.argv[1])
    for week, days in WEEKS.items():
        (out / week).mkdir(parents=True, exist_ok=True)
        rows = [
            row for day in days for row in draw_day(out / week / f"thermal_202405{day:02}.tif", day)
        ]
        geopandas.GeoDataFrame(rows, crs=CRS).to_file(out / f"{week}-truth.gpkg")
