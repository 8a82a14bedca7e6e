"""Pictures of an acquisition: Web Mercator tiles, and crops round one aircraft."""

from dataclasses import replace

import numpy as np
import simplejpeg

from planespotter.geo.plane import Plane
from planespotter.raster.views import Grid, NorthUp
from planespotter.results.imagery import Imagery
from planespotter.schemas.arrays import Floats, Pixels

TILE_PX, CROP_PX = 256, 160


def tile_grid(zoom: int, column: int, row: int) -> Grid:
    def to_lonlat(points_px: Floats) -> Floats:
        x, y = ((points_px / TILE_PX + [column, row]) / 2**zoom - 0.5).T
        return np.column_stack([x * 360, -np.degrees(np.arctan(np.sinh(2 * np.pi * y)))])

    return Grid(TILE_PX, TILE_PX, to_lonlat)


def draw_tile(
    imagery: Imagery, acquisition: str, place: tuple[int, int, int], shift_m: tuple[float, float]
) -> bytes:
    """Return a JPEG, black where there is no imagery, moved `shift_m` east and north."""
    grid = tile_grid(*place)
    middle = grid.to_lonlat(np.full((1, 2), TILE_PX / 2))
    shift = Plane(*middle[0]).to_lonlat(np.array([shift_m], float)) - middle
    return _jpeg(
        imagery.draw(acquisition, replace(grid, to_lonlat=lambda px: grid.to_lonlat(px) + shift))
    )


def draw_crop(
    imagery: Imagery, acquisition: str, lon: float, lat: float, side_m: float
) -> bytes | None:
    pixels = imagery.draw(
        acquisition, NorthUp(Plane(lon, lat), CROP_PX, CROP_PX, side_m / CROP_PX).grid
    )
    return _jpeg(pixels) if pixels.any() else None


def _jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(pixels, 92, colorsubsampling="420"))
