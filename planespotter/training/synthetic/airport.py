"""A small drawn airport, for the demo and for tests."""

from collections.abc import Container
from itertools import count
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

from planespotter.training.pictures import Picture, hull
from planespotter.training.synthetic import aircraft, ground
from planespotter.training.synthetic.airframes import FAMILIES, design
from planespotter.training.synthetic.canvas import Canvas, rectangle

SIDE_PX = 1280
GSD_M = 0.5
CRS = "EPSG:32631"
GRID = from_origin(500_000, 55_000, GSD_M, GSD_M)  # open sea in the Gulf of Guinea: plainly made up

# Each row's family, its y, its first and last x, how many stand in it, and where their noses point.
_ROWS = (
    ("airliner", 300, 170, 810, 5, -np.pi / 2),
    ("business", 270, 960, 1180, 4, -np.pi / 2 + 0.4),
    ("turboprop", 560, 180, 480, 4, np.pi / 2),
    ("regional", 570, 640, 780, 2, 2.4),
    ("light", 470, 970, 1170, 6, np.pi / 2),
    ("airliner", 1030, 420, 420, 1, 0.0),
)


def draw_airport(seed: int = 1, absent: Container[int] = ()) -> Picture:
    """The aircraft are numbered row by row. Leaving some out changes nothing else."""
    rng = np.random.default_rng(seed)
    texture = ground.grain(SIDE_PX, rng)[..., None]
    colours = np.tile(np.array([98, 116, 78], np.float32), (SIDE_PX, SIDE_PX, 1))
    colours[120:680, 60:1230] = 160, 157, 150
    for paved in (
        np.s_[970:1090],
        np.s_[790:845, 60:1230],
        np.s_[680:970, 200:255],
        np.s_[680:970, 1000:1055],
    ):
        colours[paved] = 88, 88, 92
    canvas = Canvas((colours * texture).clip(1, 255).astype(np.uint8), rng)
    for x in range(30, SIDE_PX, 110):
        canvas.mark(rectangle(np.array([x, 1030]), 60, 2, 0), np.full(3, 225))
    canvas.mark(rectangle(np.array([645, 817]), 1170, 1, 0), np.array([200, 175, 80]))
    canvas.raise_solid(rectangle(np.array([490, 150]), 800, 90, 0), 20, np.array([200, 204, 210]))
    canvas.raise_solid(rectangle(np.array([1070, 160]), 240, 70, 0), 16, np.array([120, 135, 160]))

    outlines, poses, numbers = [], [], count()
    for name, y, first, last, abreast, angle in _ROWS:
        for x in np.linspace(first, last, abreast):
            airframe = design(next(family for family in FAMILIES if family.name == name), rng)
            centre, length_px = np.array([x, y]), airframe.length_m / GSD_M
            livery = aircraft.pick_livery(airframe, rng)
            livery["wing"] = livery["panel"] = aircraft.grey(rng, 215, 245)
            if next(numbers) in absent:
                continue
            outlines.append(
                hull(aircraft.paint(canvas, airframe, livery, centre, length_px, angle))
            )
            poses.append([angle, *np.ptp(airframe.points[:, :2], axis=0) * length_px])
    return Picture.of(canvas.finish(), outlines, poses, [])


def write_airport(airport: Picture, file: Path) -> None:
    profile = {"driver": "COG", "width": SIDE_PX, "height": SIDE_PX, "count": 3, "dtype": "uint8"}
    with rasterio.open(file, "w", crs=CRS, transform=GRID, **profile) as raster:
        raster.write(airport.pixels.transpose(2, 0, 1))
        raster.update_tags(TIFFTAG_IMAGEDESCRIPTION="Drawn by planespotter. Not real imagery.")
