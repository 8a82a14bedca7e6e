"""A small synthetic airport, for the demo and for tests."""

from collections.abc import Container
from itertools import count
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

from planespotter.schemas.kinds import KINDS, Kind
from planespotter.training.pictures import Picture, hull
from planespotter.training.synthetic import ground, liveries
from planespotter.training.synthetic.airframes import build_airframe, pick_type
from planespotter.training.synthetic.canvas import Canvas
from planespotter.training.synthetic.solids import block, rectangle

SIDE_PX = 1280
GSD_M = 0.5
CRS = "EPSG:32631"
GRID = from_origin(500_000, 55_000, GSD_M, GSD_M)  # open sea in the Gulf of Guinea: plainly made up

_CONCRETE = np.array([150, 147, 140])
# Each row's kind, its y, its first and last x, how many stand in it, and where their noses point.
_ROWS: tuple[tuple[Kind, int, int, int, int, float], ...] = (
    ("narrow_body", 300, 170, 810, 5, -np.pi / 2),
    ("business_jet", 270, 960, 1180, 4, -np.pi / 2 + 0.4),
    ("turboprop", 560, 180, 480, 4, np.pi / 2),
    ("narrow_body", 570, 640, 780, 2, 2.4),
    ("light", 470, 970, 1170, 6, np.pi / 2),
    ("wide_body", 1030, 420, 420, 1, 0.0),
)


def draw_airport(seed: int = 1, absent: Container[int] = ()) -> Picture:
    """The aircraft are numbered row by row. Leaving some out changes nothing else."""
    rng = np.random.default_rng(seed)
    colours = np.tile(np.array([98, 116, 78], np.float32), (SIDE_PX, SIDE_PX, 1))
    colours[120:680, 60:1230] = _CONCRETE
    for paved in (
        np.s_[970:1090],
        np.s_[790:845, 60:1230],
        np.s_[680:970, 200:255],
        np.s_[680:970, 1000:1055],
    ):
        colours[paved] = 88, 88, 92
    texture = 1 + 0.05 * ground.noise(SIDE_PX, rng) + rng.normal(0, 0.015, (SIDE_PX, SIDE_PX))
    canvas = Canvas((colours * texture[..., None]).clip(1, 255).astype(np.uint8), GSD_M, rng)
    for dash in range(15, 640, 55):
        canvas.mark(rectangle([dash, 515], 30, 1, 0), [225] * 3)
    canvas.mark(rectangle([322, 408], 585, 0.5, 0), ground.YELLOW)
    terminal, hangar = rectangle([245, 75], 400, 45, 0), rectangle([535, 80], 120, 35, 0)
    canvas.add(
        [(block(terminal, 10), [200, 204, 210]), (block(hangar, 8), [120, 135, 160])], np.zeros(2)
    )

    outlines, poses, kinds, numbers = [], [], [], count()
    for kind, y, first, last, abreast, angle in _ROWS:
        for x in np.linspace(first, last, abreast):
            airframe = build_airframe(pick_type(kind, rng), rng)
            painted = liveries.plain(airframe, rng)
            if next(numbers) not in absent:
                outlines.append(
                    hull(canvas.add(painted, np.array([x, y]) * GSD_M, angle, airframe.shaded))
                )
                poses.append([angle, airframe.length_m / GSD_M, airframe.span_m / GSD_M])
                kinds.append(KINDS.index(kind))
    return Picture.of(canvas.finish(), outlines, poses, kinds, gsd_m=GSD_M)


def write_airport(airport: Picture, file: Path) -> None:
    profile = {"driver": "COG", "width": SIDE_PX, "height": SIDE_PX, "count": 3, "dtype": "uint8"}
    with rasterio.open(file, "w", crs=CRS, transform=GRID, **profile) as raster:
        raster.write(airport.pixels.transpose(2, 0, 1))
        raster.update_tags(TIFFTAG_IMAGEDESCRIPTION="Rendered by planespotter. Not real imagery.")
