"""Draw a scene on any grid on the ground: a map's tile, or a north-up square."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from planespotter.geo import boxes
from planespotter.geo.plane import Plane
from planespotter.geo.windows import Rect
from planespotter.raster.levels import Level, plan_level
from planespotter.raster.patches import Patch, rect_around
from planespotter.raster.reader import Reader
from planespotter.raster.scene import SceneRaster
from planespotter.raster.stretch import CONTEXT_PX
from planespotter.schemas.arrays import Floats, Pixels

_MESH_STEP_PX = 32  # between points that are projected exactly; the rest are interpolated
_THUMBNAIL_PX = 2048


@dataclass(frozen=True)
class Grid:
    """A picture's size, and where its pixels lie on the globe."""

    width: int
    height: int
    to_lonlat: Callable[[Floats], Floats]
    """Takes points in its pixels."""


@dataclass(frozen=True)
class NorthUp:
    """A picture of the ground, centred on a plane's origin."""

    plane: Plane
    width: int
    height: int
    gsd_m: float

    @property
    def grid(self) -> Grid:
        return Grid(
            self.width,
            self.height,
            lambda px: self.plane.to_lonlat((px - self._middle) * self._steps),
        )

    def to_pixels(self, lonlat: Floats) -> Floats:
        return self.plane.to_metres(lonlat) / self._steps + self._middle

    @property
    def _steps(self) -> Floats:
        return np.array([self.gsd_m, -self.gsd_m])

    @property
    def _middle(self) -> Floats:
        return np.array([self.width, self.height]) / 2


@dataclass(eq=False)
class View:
    """One scene, which any number of threads may draw at once."""

    raster: SceneRaster
    _thumbnail: Patch | None = None
    _making: threading.Lock = field(default_factory=threading.Lock)

    def draw(self, grid: Grid) -> Pixels:
        """Return the grid's pixels, black where the scene shows nothing. Raises SceneError."""
        steps = (
            np.arange(-1, -(-side // _MESH_STEP_PX) + 1) + 0.5 for side in (grid.width, grid.height)
        )
        mesh = np.stack(np.meshgrid(*steps), axis=-1) * _MESH_STEP_PX
        points = self.raster.georeference.to_pixels(grid.to_lonlat(mesh.reshape(-1, 2)))
        nothing = np.zeros((grid.height, grid.width, 3), np.uint8)
        if not np.isfinite(points).all():
            return nothing
        zoom = np.hypot(*(points[1] - points[0])) / _MESH_STEP_PX
        level, patch = self._read(
            boxes.around(points), 2 ** max(0, math.floor(math.log2(zoom * 1.2)))
        )
        if not patch.pixels.size:
            return nothing
        # OpenCV puts a pixel's centre at 0, where boxes put its corner.
        sources = (
            (points / level.scale - patch.rect[:2] - 0.5).reshape(mesh.shape).astype(np.float32)
        )
        dense = cv2.resize(sources, None, fx=_MESH_STEP_PX, fy=_MESH_STEP_PX)
        dense = dense[_MESH_STEP_PX:, _MESH_STEP_PX:][: grid.height, : grid.width]
        return np.asarray(cv2.remap(patch.pixels, dense, None, cv2.INTER_LINEAR), np.uint8)

    @cached_property
    def _overviews(self) -> tuple[tuple[int, int], ...]:
        return self.raster.checked_overviews()

    def _read(self, box_px: Floats, factor: int) -> tuple[Level, Patch]:
        """A scene without overviews is decoded whole just once, for all the distant views of it."""
        place = self.raster.georeference
        small = 2 ** max(1, math.ceil(math.log2(max(place.width, place.height) / _THUMBNAIL_PX)))
        if self._overviews or factor < small:
            level = self._level(factor)
            return level, self._window(level, rect_around(box_px / np.tile(level.scale, 2)))
        level = self._level(small)
        with self._making:
            self._thumbnail = self._thumbnail or self._window(level, level.frame)
        return self._level(factor), self._thumbnail.coarser(factor // small)

    def _level(self, factor: int) -> Level:
        place = self.raster.georeference
        return plan_level((place.width, place.height), (1, 1), self._overviews, factor)

    def _window(self, level: Level, rect: Rect) -> Patch:
        with Reader(self.raster.uri, self.raster.rendering) as reader:
            return reader.read(
                level, rect.grown(CONTEXT_PX if self.raster.rendering.stretch else 0)
            )


def mosaic(layers: Iterable[Pixels], grid: Grid) -> Pixels:
    """Lay each picture under those before it, and stop once the grid is full."""
    pixels = np.zeros((grid.height, grid.width, 3), np.uint8)
    blank = np.ones(pixels.shape[:2], bool)
    for layer in layers:
        imaged = np.asarray(layer.any(axis=-1))
        np.copyto(pixels, layer, where=(blank & imaged)[..., None])
        # A scene's rim is blended with black, so the next scene may paint over it.
        blank &= cv2.erode(imaged.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0
        if not blank.any():
            break
    return pixels
