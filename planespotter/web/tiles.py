"""Web Mercator tiles of an acquisition."""

import cv2
import numpy as np

from planespotter.raster.views import Grid
from planespotter.results.imagery import Imagery
from planespotter.schemas.arrays import Floats

TILE_PX = 256


def tile_grid(zoom: int, column: int, row: int) -> Grid:
    def to_lonlat(points_px: Floats) -> Floats:
        x, y = ((points_px / TILE_PX + [column, row]) / 2**zoom - 0.5).T
        return np.column_stack([x * 360, -np.degrees(np.arctan(np.sinh(2 * np.pi * y)))])

    return Grid(TILE_PX, TILE_PX, to_lonlat)


def draw_tile(imagery: Imagery, acquisition: str, zoom: int, column: int, row: int) -> bytes:
    """Return a JPEG, black where there is no imagery."""
    pixels = imagery.draw(acquisition, tile_grid(zoom, column, row))
    quality = [cv2.IMWRITE_JPEG_QUALITY, 92]
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)[1].tobytes()
