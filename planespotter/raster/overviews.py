"""Whether a file's overviews still show what its full resolution does.

Updating a scene in place, or replacing it beside its old `.ovr`, leaves the overviews as they were.
"""

import os
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
from rasterio.io import DatasetReader

from planespotter.geo.windows import Rect
from planespotter.raster.opening import open_raster
from planespotter.storage import uris

_SPOT_PX = 48
_MOST_DIFFERENCE = 0.5  # of a spot's own spread, after both are blurred past any resampling
_NOISE = 0.02  # of its brightness, by which compression alone may change it


def overviews_are_current(raster: DatasetReader) -> bool:
    """Whether the format rules stale ones out. GDAL calls a file a COG only until it is edited."""
    cog = raster.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
    return cog or (raster.driver == "JP2OpenJPEG" and len(_overview_files(raster)) == 0)


def overviews_agree(uri: str, bands: Sequence[int]) -> bool:
    """Compare the first overview with the full resolution, at spots all over the scene."""
    with open_raster(uri) as raster, open_raster(uri, 0) as overview:
        if uris.is_local(uri) and any(
            os.path.getmtime(name) < os.path.getmtime(uri) - 2 for name in _overview_files(raster)
        ):
            return False
        # A COG's can be stale only if it was made from a file whose own were.
        spots = 2 if overviews_are_current(raster) else 5
        by, side = round(raster.width / overview.width), min(_SPOT_PX, *overview.shape) - 1
        starts = (
            np.linspace(0, length - side - 1, 2 * spots + 1)[1::2].astype(int)
            for length in overview.shape
        )
        for top, left in product(*starts):
            spot = Rect(int(left), int(top), int(left) + side, int(top) + side)
            theirs = overview.read(bands[0], window=spot.window)
            # Asked for a smaller shape, GDAL would answer from the overview itself.
            ours = raster.read(bands[0], window=spot.scaled(by).window)
            theirs, ours = (_smoothed(each, side) for each in (theirs, ours))
            allowed = _MOST_DIFFERENCE * ours.std() + _NOISE * np.abs(ours).mean()
            if np.abs(ours - theirs).mean() > allowed:
                return False
    return True


def _overview_files(raster: DatasetReader) -> list[str]:
    return [name for name in raster.files if name.lower().endswith((".ovr", ".aux", ".rrd"))]


def _smoothed(values: np.ndarray, side: int) -> np.ndarray:
    small = cv2.resize(
        np.nan_to_num(values.astype(np.float32)).clip(-1e9, 1e9),
        (side, side),
        interpolation=cv2.INTER_AREA,
    )
    return cv2.GaussianBlur(small, (0, 0), 1.5)
