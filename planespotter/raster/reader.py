"""Read a window of a level as RGB, never holding much more than the window itself."""

import math
from contextlib import ExitStack, closing
from typing import Self

import cv2
import numpy as np
from rasterio.io import DatasetReader

from planespotter.geo.windows import Rect
from planespotter.raster.jpeg import JpegTiles
from planespotter.raster.levels import Level
from planespotter.raster.opening import open_raster
from planespotter.raster.patches import Patch, shrink
from planespotter.raster.rendering import Rendering
from planespotter.raster.spill import Spill
from planespotter.schemas.arrays import Pixels

_CHUNK_PX = 2**21  # of the file's pixels, decoded at once and then averaged down
_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32)


class Reader(ExitStack):
    """Reads one scene, on one thread, inside a `with` block."""

    def __init__(self, uri: str, rendering: Rendering, spill: bool = False) -> None:
        """`spill` keeps the first window read, for closer looks at a striped file's own pixels."""
        super().__init__()
        self._spill = self.enter_context(closing(Spill())) if spill else None
        self._uri, self._rendering = uri, rendering
        self._rasters: dict[int | None, tuple[DatasetReader, JpegTiles | None]] = {}

    def __enter__(self) -> Self:
        return self

    def read(self, level: Level, rect: Rect) -> Patch:
        """Return the part of `rect` that lies on the level."""
        patch = Patch.blank(rect.within(level.frame))
        self.fill(patch, level)
        return patch

    def fill(self, patch: Patch, level: Level) -> None:
        """Read into a blank patch that lies on the level."""
        rect = patch.rect
        if level.squeeze == (1, 1) or not patch.pixels.size:
            self._average_into(patch, level)
            return
        across, down = level.squeeze
        wide = Rect(
            int(rect.left * across),
            int(rect.top * down),
            math.ceil(rect.right * across),
            math.ceil(rect.bottom * down),
        )
        x, y = (
            (rect.left + 0.5) * across - 0.5 - wide.left,
            (rect.top + 0.5) * down - 0.5 - wide.top,
        )
        self._average_into(averaged := Patch.blank(wide), level)
        patch.pixels[:] = cv2.warpAffine(
            averaged.pixels,
            np.array([[across, 0, x], [0, down, y]]),
            (rect.width, rect.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def _average_into(self, patch: Patch, level: Level) -> None:
        if level.overview not in self._rasters:
            raster = self.enter_context(open_raster(self._uri, level.overview))
            tiles = JpegTiles.of(self._uri, raster) if self._rendering.jpeg_tiles else None
            self._rasters[level.overview] = raster, tiles
        raster, tiles = self._rasters[level.overview]
        (across, down), pixels, rect = level.group, patch.pixels, patch.rect
        rows = max(1, _CHUNK_PX // max(rect.width * across * down, 1))
        for top in range(rect.top, rect.bottom, rows):
            chunk = Rect(
                rect.left * across,
                top * down,
                rect.right * across,
                min(top + rows, rect.bottom) * down,
            )
            chunk = chunk.within(Rect(0, 0, raster.width, raster.height))
            if chunk.width and chunk.height:
                rendered = _render(
                    self._visible(raster, tiles, chunk), self._rendering, level.group
                )
                pixels[top - rect.top :][: len(rendered), : rendered.shape[1]] = rendered

    def _visible(self, raster: DatasetReader, tiles: JpegTiles | None, chunk: Rect) -> np.ndarray:
        raw = self._spill.recall(chunk) if self._spill else None
        if raw is None:
            raw = _values(raster, tiles, self._rendering.bands, chunk)
            raw = _masked(raster, raw, self._rendering, chunk)
            if self._spill:
                self._spill.keep(chunk, raw)
        return raw


def _values(
    raster: DatasetReader, tiles: JpegTiles | None, bands: tuple[int, ...], chunk: Rect
) -> np.ndarray:
    """Return rows x columns x bands."""
    if tiles:
        pixels = tiles.read(chunk)
        return pixels if bands == (1, 2, 3) else pixels.take(np.subtract(bands, 1), axis=2)
    planes = raster.read(bands, window=chunk.window)
    # OpenCV interleaves several times faster than GDAL or NumPy, for the types that it knows.
    if planes.dtype in _OPENCV_TYPES:
        return np.atleast_3d(cv2.merge(list(planes)))
    return np.dstack(list(planes))


def _masked(
    raster: DatasetReader, raw: np.ndarray, rendering: Rendering, chunk: Rect
) -> np.ndarray:
    """Return the values, or a palette's colours, with zeros for what is hidden."""
    hidden = [rendering.fill(raw)]
    if rendering.masked:
        hidden.append(raster.read_masks(rendering.bands[0], window=chunk.window) == 0)
    if rendering.alpha:
        hidden.append(raster.read(rendering.alpha, window=chunk.window) == 0)
    if rendering.palette:
        raw = (
            np.frombuffer(rendering.palette, np.uint8)
            .reshape(-1, 3)
            .take(raw[..., 0], axis=0, mode="clip")
        )
    for mask in hidden:
        if mask is not None and mask.any():
            raw[mask] = 0
    return raw if raw.dtype in _OPENCV_TYPES else raw.astype(np.float32)


def _render(raw: np.ndarray, rendering: Rendering, group: tuple[int, int]) -> Pixels:
    (across, down), (height, width, _) = group, raw.shape
    if width % across or height % down:
        raw = np.pad(raw, ((0, -height % down), (0, -width % across), (0, 0)), "edge")
    raw = np.atleast_3d(shrink(raw, across, down))
    if not rendering.stretch:
        return raw
    pixels, nothing = rendering.stretch.apply(raw), np.zeros(raw.shape[2])
    blank = cv2.inRange(raw, nothing, nothing)
    if cv2.countNonZero(blank):
        pixels[blank > 0] = 0
    if raw.dtype == np.uint16:  # a white collar stays recognisably white
        white = cv2.inRange(raw, nothing + 2**16 - 1, nothing + 2**16 - 1)
        if cv2.countNonZero(white):
            pixels[white > 0] = 255
    return pixels
