"""Surfaces on one worldwide grid of longitude and latitude, so that any two dates share cells."""

import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes

from planespotter.geo.windows import Rect
from planespotter.schemas.arrays import Floats, Mask, Pixels

STEP_DEG = 0.0002  # 22 m from north to south


class Window(NamedTuple):
    """A surface on some of the grid's cells. Columns run east, and rows north."""

    rect: Rect
    surface: Pixels

    def on(self, rect: Rect) -> Pixels:
        surface, shared = np.zeros((rect.height, rect.width, 3), np.uint8), rect.within(self.rect)
        if shared.width * shared.height:
            source = self.surface[shared.relative_to(self.rect).slices]
            surface[shared.relative_to(rect).slices] = source
        return surface

    @property
    def imaged(self) -> shapely.Geometry:
        return self.outline(self.surface[..., 0] > 0)

    def outline(self, cells: Mask) -> shapely.Geometry:
        return outline(cells, Affine.scale(STEP_DEG) @ Affine.translation(*self.rect[:2]))


def cells_under(bounds: Floats) -> Rect:
    west, south, east, north = np.floor(bounds / STEP_DEG).astype(int).tolist()
    return Rect(west, south, east + 1, north + 1)


def outline(cells: Mask, grid: Affine) -> shapely.Geometry:
    found = shapes(cells.astype(np.uint8), cells, transform=grid) if cells.any() else ()
    return shapely.MultiPolygon([shapely.geometry.shape(part) for part, _ in found])


def pack(windows: Iterable[Window]) -> bytes:
    joined: dict[Rect, Pixels] = {}
    for rect, surface in windows:
        joined[rect] = np.maximum(surface, joined.get(rect, 0))
    arrays = {" ".join(map(str, rect)): surface for rect, surface in joined.items()}
    np.savez_compressed(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()


def unpack(content: bytes | None) -> list[Window]:
    if not content:
        return []
    with np.load(io.BytesIO(content)) as arrays:
        return [Window(Rect(*map(int, name.split())), arrays[name]) for name in arrays]
