"""A small, fair sample of a scene's pixels, the same whatever the file's layout."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from rasterio.io import DatasetReader

from planespotter.raster.opening import open_raster
from planespotter.raster.overviews import overviews_are_current

SWATCH_PX = 32
_OVERVIEW_PX = 320  # the coarsest overview that still shows a patch of land in a sea
_MOST_WHOLE_PX = 1500**2
_SWATCHES_PER_SIDE = (8, 16)
_PX_PER_SWATCH = 900


def swatches(uri: str, raster: DatasetReader, bands: Sequence[int]) -> Iterator[np.ndarray]:
    """Yield squares of rows x columns x bands from all over the scene, reading lazily."""
    longest = max(raster.width, raster.height)
    usable = [
        index
        for index, factor in enumerate(raster.overviews(1))
        if longest / factor >= _OVERVIEW_PX
    ]
    if usable and overviews_are_current(raster):
        with open_raster(uri, usable[-1]) as overview:
            yield from _swatches(overview, bands)
    else:
        yield from _swatches(raster, bands)


def _swatches(raster: DatasetReader, bands: Sequence[int]) -> Iterator[np.ndarray]:
    if raster.width * raster.height <= _MOST_WHOLE_PX:
        for top in range(0, raster.height, SWATCH_PX):
            rows = raster.read(
                bands, window=((top, min(top + SWATCH_PX, raster.height)), (0, raster.width))
            )
            yield from np.split(
                rows.transpose(1, 2, 0), range(SWATCH_PX, raster.width, SWATCH_PX), axis=1
            )
        return

    def starts(length: int) -> list[int]:
        count = int(np.clip(length // _PX_PER_SWATCH, *_SWATCHES_PER_SIDE))
        return [int((index + 0.5) * max(length - SWATCH_PX, 0) / count) for index in range(count)]

    for top, left in product(starts(raster.height), starts(raster.width)):
        window = (
            (top, min(top + SWATCH_PX, raster.height)),
            (left, min(left + SWATCH_PX, raster.width)),
        )
        yield raster.read(bands, window=window).transpose(1, 2, 0)
