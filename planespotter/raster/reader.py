"""Read a window of a level as RGB with its mask, never holding much more than the window itself."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial, reduce
from typing import Self

import cv2
import numpy as np
from rasterio.io import DatasetReader

from planespotter.geo.windows import Rect
from planespotter.raster.buckets import Bucket
from planespotter.raster.integrity import bytes_under
from planespotter.raster.jpeg import JpegTiles
from planespotter.raster.levels import Level
from planespotter.raster.opening import open_raster
from planespotter.raster.patches import Patch, shrink
from planespotter.raster.rendering import Rendering
from planespotter.raster.stretch import CELL_PX
from planespotter.schemas.arrays import Mask

_CHUNK_PX = 2**21  # of the file's pixels, decoded at once and then averaged down
_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32)


class Reader(ExitStack):
    """Reads one scene, on one thread, inside a `with` block."""

    def __init__(self, uri: str, rendering: Rendering) -> None:
        super().__init__()
        self._uri, self._rendering, self._bucket = uri, rendering, Bucket.of(uri)
        self._rasters: dict[int | None, tuple[DatasetReader, JpegTiles | None]] = {}

    def __enter__(self) -> Self:
        return self

    def read(self, level: Level, rect: Rect) -> Patch:
        """Return the part of `rect` that lies on the level."""
        rect = rect.within(level.frame)
        if level.squeeze == (1, 1) or not rect.width * rect.height:
            return self._averaged(level, rect)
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
        averaged = self._averaged(level, wide)
        squeeze = partial(
            cv2.warpAffine,
            M=np.array([[across, 0, x], [0, down, y]]),
            dsize=(rect.width, rect.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        patch = Patch(np.asarray(squeeze(averaged.pixels), np.uint8), rect)
        return (
            patch
            if averaged.masked is None
            else patch.hiding(squeeze(averaged.masked.view(np.uint8)) > 0)
        )

    def _averaged(self, level: Level, rect: Rect) -> Patch:
        if not rect.width * rect.height:
            return Patch.blank(rect)
        if (tiles := self._opened(level)[1]) and level.group == (1, 1) and self._rendering.is_plain:
            return Patch(tiles.read(rect), rect)
        patch, stretch = Patch.blank(rect), self._rendering.stretch
        hidden: list[tuple[int, Mask]] = []
        white: list[tuple[int, Mask]] = []

        def strips() -> Iterator[np.ndarray]:
            rows = max(1, _CHUNK_PX // rect.width // CELL_PX) * CELL_PX
            for top in range(rect.top // CELL_PX * CELL_PX, rect.bottom, rows):
                strip = rect._replace(top=top, bottom=top + rows).within(rect)
                raw, masked = self._strip(level, strip)
                if stretch:  # it never gives black or white, by which collars are known
                    masked = _either(masked, _all_are(raw, 0))
                    if raw.dtype == np.uint16 and (full := _all_are(raw, 2**16 - 1)) is not None:
                        white.append((strip.top - rect.top, full))
                if masked is not None:
                    hidden.append((strip.top - rect.top, masked))
                yield raw

        top = 0
        for pixels in stretch.apply(strips(), rect.left, rect.top) if stretch else strips():
            patch.pixels[top : top + len(pixels)] = pixels
            top += len(pixels)
        for top, full in white:
            patch.pixels[top : top + len(full)][full] = 255
        if not hidden:
            return patch
        mask = np.zeros(patch.pixels.shape[:2], bool)
        for top, masked in hidden:
            mask[top : top + len(masked)] = masked
        return patch.hiding(mask)

    def _opened(self, level: Level) -> tuple[DatasetReader, JpegTiles | None]:
        if level.overview not in self._rasters:
            raster = self.enter_context(open_raster(self._uri, level.overview, self._bucket))
            tiles = JpegTiles.of(self._uri, raster) if self._rendering.jpeg_tiles else None
            self._rasters[level.overview] = raster, tiles
        return self._rasters[level.overview]

    def _in_one_file(self, level: Level) -> bool:
        """An overview may be kept beside the scene, and its offsets are then not the scene's."""
        beside = self._bucket and self._bucket.isfile(f"{self._bucket.path}.ovr")
        return level.overview is None or not beside

    def _strip(self, level: Level, strip: Rect) -> tuple[np.ndarray, Mask | None]:
        """Return a strip's values, averaged a few of the file's rows at a time, and its mask."""
        raster, tiles = self._opened(level)
        (across, down), values, masks = level.group, [], []
        rows = (
            strip.height
            if across * down == 1
            else max(1, _CHUNK_PX // (strip.width * across * down))
        )
        for top in range(strip.top, strip.bottom, rows):
            bottom = min(top + rows, strip.bottom)
            wanted = Rect(strip.left * across, top * down, strip.right * across, bottom * down)
            # A level's last pixels may reach past the file's, whose edge is then repeated.
            inside = wanted._replace(
                left=min(wanted.left, raster.width - 1), top=min(wanted.top, raster.height - 1)
            )
            chunk = inside.within(Rect(0, 0, raster.width, raster.height))
            if self._bucket and not tiles and raster.driver == "GTiff" and self._in_one_file(level):
                self._bucket.prefetch(bytes_under(raster, chunk, self._rendering.bands))
            raw = _values(raster, tiles, self._rendering.bands, chunk)
            raw, masked = _masked(raster, raw, self._rendering, chunk)
            values.append(_shrunk(raw, wanted, level.group))
            masks.append(
                None
                if masked is None
                else _shrunk(masked[..., None] * np.uint8(255), wanted, level.group)[..., 0] > 127
            )
        if len(values) == 1:
            return values[0], masks[0]
        whole = [
            np.zeros(part.shape[:2], bool) if mask is None else mask
            for part, mask in zip(values, masks, strict=True)
        ]
        return np.vstack(values), np.vstack(whole) if any(
            mask is not None for mask in masks
        ) else None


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
) -> tuple[np.ndarray, Mask | None]:
    """Return the values, or a palette's colours, with zeros for what is masked; and the mask."""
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
    masked = reduce(_either, hidden, None)
    if masked is not None:
        raw[masked] = 0
    return raw if raw.dtype in _OPENCV_TYPES else raw.astype(np.float32), masked


def _either(one: Mask | None, other: Mask | None) -> Mask | None:
    if other is None or not other.any():
        return one
    return other if one is None else one | other


def _all_are(raw: np.ndarray, value: int) -> Mask | None:
    if raw.max() < value if value else raw.min() > 0:  # the usual case, and far quicker to tell
        return None
    found = cv2.inRange(raw, np.full(raw.shape[2], value), np.full(raw.shape[2], value))
    return found > 0 if cv2.hasNonZero(found) else None


def _shrunk(raw: np.ndarray, wanted: Rect, group: tuple[int, int]) -> np.ndarray:
    missing = max(wanted.height - raw.shape[0], 0), max(wanted.width - raw.shape[1], 0)
    if any(missing):
        raw = np.pad(raw, ((0, missing[0]), (0, missing[1]), (0, 0)), "edge")
    return np.atleast_3d(shrink(raw[: wanted.height, : wanted.width], *group))
