"""Find which ground a block really shows."""

import cv2
import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes, sieve

from planespotter.geo.windows import Rect
from planespotter.raster.patches import Patch

_CELL_PX = 4
_MIN_BLANK_CELLS = 128  # about 45 m square; smaller black spots are shadows
_MIN_COLLAR_CELLS, _MIN_COLLAR_SHARE = 2048, 0.05


def blank_white_collars(patch: Patch) -> None:
    """Paint white collars black, which is how the model knows the edge of a scene.

    A collar is large and reaches an edge. Overexposed roofs and aircraft are not both.
    """
    white = _dots_of(patch, 255)
    least = min(_MIN_COLLAR_CELLS, white.size * _MIN_COLLAR_SHARE)
    if cv2.countNonZero(white) < least:
        return
    _, regions, facts, _ = cv2.connectedComponentsWithStats(white, connectivity=4)
    at_edge = np.unique(np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]]))
    collars = [each for each in at_edge if each and facts[each, cv2.CC_STAT_AREA] >= least]
    if collars:
        near = cv2.dilate(np.isin(regions, collars).astype(np.uint8), np.ones((3, 3), np.uint8))
        near = near.repeat(_CELL_PX, axis=0).repeat(_CELL_PX, axis=1)
        pure = cv2.inRange(patch.pixels, np.full(3, 255), np.full(3, 255))
        patch.pixels[(pure > 0) & (near[: pure.shape[0], : pure.shape[1]] > 0)] = 0


def _dots_of(patch: Patch, value: int) -> np.ndarray:
    dots = np.ascontiguousarray(patch.pixels[::_CELL_PX, ::_CELL_PX])
    return cv2.inRange(dots, np.full(3, value), np.full(3, value))


def imaged_area(patch: Patch, core: Rect) -> shapely.Geometry:
    """Return the core, less black ground, in the level's pixels."""
    rect, blank = patch.rect, _dots_of(patch, 0) > 0
    if blank.all():
        return shapely.Polygon()
    if blank.sum() < _MIN_BLANK_CELLS:
        return shapely.box(*core)
    imaged = sieve((~blank).astype(np.uint8), _MIN_BLANK_CELLS)
    grid = Affine(_CELL_PX, 0, rect.left, 0, _CELL_PX, rect.top)
    parts = [
        shapely.geometry.shape(outline) for outline, _ in shapes(imaged, imaged > 0, transform=grid)
    ]
    return shapely.intersection(shapely.union_all(shapely.make_valid(parts)), shapely.box(*core))


def tidy(area_px: shapely.Geometry) -> shapely.Geometry:
    """Straighten the stair steps that cells leave along a slanting edge."""
    return shapely.simplify(area_px, _CELL_PX)
