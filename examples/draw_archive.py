"""Draw the walk-through's imagery, which is not real: python examples/draw_archive.py DIR"""

import sys
from pathlib import Path

import cv2
import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

from planespotter.training.synthetic.airport import GSD_M, SIDE_PX, draw_airport

PLACES = {
    "midway": ("EPSG:32601", from_origin(462_300, 3_119_900, GSD_M, GSD_M)),
    "wake": ("EPSG:32658", from_origin(671_700, 2_133_300, GSD_M, GSD_M)),
}
WEEKS = {"week1": (1, 2, 3, 4), "week2": (11, 12, 13)}
STANDS, LAST_DAY = 22, 7


def save(file: Path, pixels: np.ndarray, place: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    bands = np.atleast_3d(pixels).clip(1, 254).astype(np.uint8).transpose(2, 0, 1)
    with rasterio.open(
        file, "w", "COG", SIDE_PX, SIDE_PX, len(bands), *PLACES[place], "uint8", compress="jpeg"
    ) as raster:
        raster.write(bands)


def draw_watched(out: Path) -> None:
    """Nine aircraft at each airport. On the last day one fills up, and cloud hides the other."""
    for day in range(1, LAST_DAY + 1):
        for number, place in enumerate(PLACES):
            absent = np.random.default_rng([number, day]).choice(STANDS, STANDS - 9, replace=False)
            surge = (place, day) == ("midway", LAST_DAY)
            pixels = draw_airport(absent=() if surge else absent).pixels
            if (place, day) == ("wake", LAST_DAY):
                cloud = cv2.circle(np.zeros((SIDE_PX, SIDE_PX)), (330, 400), 330, 1, cv2.FILLED)
                cloud = cv2.GaussianBlur(cloud, (0, 0), 25)[..., None]
                pixels = pixels * (1 - cloud) + 245 * cloud
            save(out / f"{place}_202405{day:02}.tif", pixels, place)


def draw_thermal(file: Path, day: int) -> list[dict]:
    """Imitate a scanner with dark aircraft and striped columns, and return the true boxes."""
    absent = np.random.default_rng(day).choice(STANDS, 2 + day % 5, replace=False)
    airport = draw_airport(seed=day, absent=absent)
    stripes = np.random.default_rng(day).normal(0, 22, SIDE_PX // 2).repeat(2)
    save(file, 255 - airport.pixels.mean(axis=2) + stripes, "midway")
    grid = PLACES["midway"][1]
    return [
        {"scene": file.name, "geometry": shapely.box(*grid @ box[:2], *grid @ box[2:])}
        for box in airport.boxes
    ]


if __name__ == "__main__":
    out = Path(sys.argv[1])
    draw_watched(out / "archive")
    for week, days in WEEKS.items():
        files = {day: out / week / f"thermal_202405{day:02}.tif" for day in days}
        rows = [row for day, file in files.items() for row in draw_thermal(file, day)]
        geopandas.GeoDataFrame(rows, crs=PLACES["midway"][0]).to_file(out / f"{week}-truth.gpkg")
