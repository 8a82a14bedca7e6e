"""Find which ground a window really shows."""

import cv2
import numpy as np
import shapely
from affine import Affine
from rasterio.features import sieve

from planespotter.geo.windows import Rect
from planespotter.raster.lattice import outline
from planespotter.raster.patches import Patch

_CELL_PX = 4
_FILL_TOLERANCE = 4
_MIN_BLANK_CELLS = 128  # about 45 m square; smaller black spots are shadows
_MIN_COLLAR_CELLS, _MIN_COLLAR_SHARE = 2048, 0.05


def mask_collars(patch: Patch, averaged: bool = False) -> Patch:
    """Mask the black and white fill that no tag declares.

    Black fill is large, where a shadow is small. White fill is large and reaches an edge, and an
    overexposed roof or aircraft is not both. If the pixels are `averaged` from finer ones, the
    ring of them round the fill is masked too, as it is part fill.
    """
    dots = patch.every(_CELL_PX)
    black, white = (cv2.inRange(dots, np.full(3, value), np.full(3, value)) for value in (0, 255))
    if cv2.countNonZero(black) >= min(_MIN_BLANK_CELLS, black.size):
        patch = _mask_regions(patch, black, 0, min(_MIN_BLANK_CELLS, black.size), averaged)
    least = min(_MIN_COLLAR_CELLS, white.size * _MIN_COLLAR_SHARE)
    if cv2.countNonZero(white) >= least:
        patch = _mask_regions(patch, white, 255, least, averaged)
    return patch


def _mask_regions(
    patch: Patch, dots: np.ndarray, value: int, least: float, averaged: bool
) -> Patch:
    _, regions, facts, _ = cv2.connectedComponentsWithStats(dots, connectivity=4)
    fill = facts[:, cv2.CC_STAT_AREA] >= least
    if value:
        edges = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
        fill &= np.isin(np.arange(len(fill)), edges)
    fill[0] = False
    if not fill.any():
        return patch
    near = cv2.dilate(
        fill[np.asarray(regions, np.int32)].astype(np.uint8), np.ones((3, 3), np.uint8)
    )
    near = cv2.resize(
        np.pad(near, ((0, 0), (0, 1)), "edge"),
        None,
        fx=_CELL_PX,
        fy=_CELL_PX,
        interpolation=cv2.INTER_NEAREST,
    )
    # Compression leaves the rim of the fill a few levels off.
    alike = cv2.inRange(
        patch.pixels, np.full(3, value - _FILL_TOLERANCE), np.full(3, value + _FILL_TOLERANCE)
    )
    masked = cv2.bitwise_and(alike, near[: len(alike), : alike.shape[1]])
    return patch.hiding((cv2.dilate(masked, np.ones((3, 3), np.uint8)) if averaged else masked) > 0)


def imaged_area(patch: Patch, core: Rect) -> shapely.Geometry:
    """Return the core, less masked ground, in the level's pixels."""
    if patch.masked is None:
        return shapely.box(*core)
    rect, blank = patch.rect, patch.masked[::_CELL_PX, ::_CELL_PX]
    if blank.all():
        return shapely.Polygon()
    if blank.sum() < _MIN_BLANK_CELLS:
        return shapely.box(*core)
    imaged = sieve((~blank).astype(np.uint8), _MIN_BLANK_CELLS) > 0
    grid = Affine(_CELL_PX, 0, rect.left, 0, _CELL_PX, rect.top)
    parts = shapely.get_parts(outline(imaged, grid))
    return shapely.intersection(shapely.union_all(shapely.make_valid(parts)), shapely.box(*core))


def tidy(area_px: shapely.Geometry) -> shapely.Geometry:
    """Straighten the stair steps that cells leave along a slanting edge."""
    return shapely.simplify(area_px, _CELL_PX)
