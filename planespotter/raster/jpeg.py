"""Decode a GeoTIFF's JPEG tiles with libjpeg-turbo, three times as fast as rasterio's libjpeg."""

from contextlib import suppress
from itertools import product

import numpy as np
import simplejpeg
from rasterio.io import DatasetReader

from planespotter.geo.windows import Rect
from planespotter.raster.integrity import block_bytes
from planespotter.raster.opening import damaged
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Pixels
from planespotter.storage import stores

_LARGEST_TILE_PX = 2**22
_MARKER_BYTES = 2  # that start and end a JPEG stream

Place = tuple[int, int]
"""A tile's row and column."""


def has_own_tiles(raster: DatasetReader) -> bool:
    """Whether it is JPEG, with its overviews' tiles in the same file as its own."""
    return _is_jpeg(raster) and (
        raster.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
        or not any(name.lower().endswith((".ovr", ".aux")) for name in raster.files)
    )


def _is_jpeg(raster: DatasetReader) -> bool:
    rows, columns = raster.block_shapes[0]
    return (
        raster.driver == "GTiff"
        and raster.dtypes == ("uint8",) * 3
        and raster.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION") == "YCbCr JPEG"
        and rows == columns
        and rows * columns <= _LARGEST_TILE_PX
    )


class JpegTiles:
    """Reads one image of a file, which is the scene or an overview.

    A tile that cannot be fetched or understood here is left to GDAL, which fills one that was never
    written, asks again for one that did not arrive, and names any fault.
    """

    def __init__(self, uri: str, raster: DatasetReader) -> None:
        self._uri, self._raster, self._side = uri, raster, raster.block_shapes[0][0]
        tables = raster.get_tag_item("JPEGTABLES", "TIFF", bidx=1)
        self._header = bytes.fromhex(tables)[:-_MARKER_BYTES] if tables else b"\xff\xd8"
        self._kept: dict[Place, Patch] = {}

    @classmethod
    def of(cls, uri: str, raster: DatasetReader) -> JpegTiles | None:
        """An overview need not be compressed as its scene is."""
        return cls(uri, raster) if _is_jpeg(raster) else None

    def read(self, rect: Rect) -> Pixels:
        grid = rect.divided(self._side)
        places = list(product(range(grid.top, grid.bottom), range(grid.left, grid.right)))
        streams = self._fetch([place for place in places if place not in self._kept])
        patch = Patch(np.empty((rect.height, rect.width, 3), np.uint8), rect)
        kept, self._kept = self._kept, {}
        for place in places:
            patch.paste(tile := kept.get(place) or self._decode(place, streams.get(place)))
            if tile.rect.bottom > rect.bottom:  # the next window down will want it again
                self._kept[place] = tile
        return patch.pixels

    def _fetch(self, places: list[Place]) -> dict[Place, bytes]:
        """Return the streams of those that arrive. Remote ones are fetched side by side."""
        spans = {place: block_bytes(self._raster, *place) for place in places}
        most = 2 * 3 * self._side**2 + 2**12  # no honest stream is twice its pixels
        spans = {place: span for place, span in spans.items() if 0 < len(span) <= most}
        contents = stores.read_ranges(self._uri, list(spans.values()))
        return {
            place: self._header + content[_MARKER_BYTES:]
            for place, content in zip(spans, contents, strict=True)
            if content
        }

    def _decode(self, place: Place, stream: bytes | None) -> Patch:
        row, column = place
        rect = Rect(column, row, column + 1, row + 1).scaled(self._side)
        if stream and _sides_of(stream) == (self._side, self._side):
            try:
                return Patch(simplejpeg.decode_jpeg(stream, strict=True), rect)
            except ValueError as error:
                raise damaged(str(error)) from None
        rect = rect.within(Rect(0, 0, self._raster.width, self._raster.height))
        return Patch(self._raster.read(window=rect.window).transpose(1, 2, 0), rect)


def _sides_of(stream: bytes) -> tuple[int, int] | None:
    with suppress(ValueError):
        return simplejpeg.decode_jpeg_header(stream)[:2]
    return None
