"""Cut a level into blocks, the units of work, and a block into the network's tiles.

All of this is geometry in a level's pixels. Each piece owns a core and sees a halo round it, and
every core starts on the network's grid, so the outputs do not depend on where the cuts fall.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import shapely

from planespotter.schemas.arrays import Floats, Indices

STRIDE_PX = 16
"""The proposer's coarsest stride."""
BLOCK_GRID_PX = STRIDE_PX * 8
"""That stride on the coarsest level of a pyramid."""
NEIGHBOURHOOD_PX = 512
"""The side of the squares in which candidates vouch for each other. No block cuts through one."""

# Their edges run through the middles of a file's own tiles, so both halos fall in the same ones.
_NEIGHBOURHOOD_SHIFT_PX = 256
_SHAPE_STEP_PX = 32  # tiles come in few shapes, since the network is planned afresh for each
_FILE_TILE_PX = 512
_BLOCK_PX = 5120  # about half a second of work, and 100 MB of pixels
_LONE_BLOCK_PX = 3072  # a larger level is worth two blocks, so that a second core helps
_STRIPED_BLOCK_WIDTH_PX = 45_056
_MOST_BLOCK_AREA_PX = _STRIPED_BLOCK_WIDTH_PX * 2 * _FILE_TILE_PX


class Rect(NamedTuple):
    """Whole pixels. `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def grown(self, px: int) -> Rect:
        return Rect(self.left - px, self.top - px, self.right + px, self.bottom + px)

    def within(self, frame: Rect) -> Rect:
        """Return the part inside `frame`, which has no area if there is none."""
        left, top = max(self.left, frame.left), max(self.top, frame.top)
        right, bottom = min(self.right, frame.right), min(self.bottom, frame.bottom)
        return Rect(left, top, max(left, right), max(top, bottom))

    def relative_to(self, frame: Rect) -> Rect:
        x, y = frame.left, frame.top
        return Rect(self.left - x, self.top - y, self.right - x, self.bottom - y)

    def divided(self, by: int) -> Rect:
        """Return the pixels that cover this on a level `by` times coarser."""
        return Rect(self.left // by, self.top // by, -(-self.right // by), -(-self.bottom // by))

    def scaled(self, by: int) -> Rect:
        return Rect(self.left * by, self.top * by, self.right * by, self.bottom * by)

    def snapped(self, grid: int) -> Rect:
        """Grow outwards to multiples of `grid`."""
        return self.divided(grid).scaled(grid)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def window(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """As rasterio takes it."""
        return (self.top, self.bottom), (self.left, self.right)


def neighbourhoods(points: Floats) -> Indices:
    """Return a number for the neighbourhood of each point."""
    columns, rows = ((points + _NEIGHBOURHOOD_SHIFT_PX) // NEIGHBOURHOOD_PX).astype(np.intp).T
    return np.asarray(rows * 2**32 + columns)


def _edge_before(px: int) -> int:
    """Return the last edge between neighbourhoods that is not past `px`."""
    return px - (px + _NEIGHBOURHOOD_SHIFT_PX) % NEIGHBOURHOOD_PX


def _edge_near(px: int) -> int:
    return _edge_before(px + NEIGHBOURHOOD_PX // 2)


def plan_tiles(area: Rect, tile_px: int, halo_px: int, fixed: bool = False) -> list[Rect]:
    """Cover `area` in equal cores. With halos they are at most `tile_px`, or `fixed` at it."""
    longest = max((tile_px - 2 * halo_px) // _SHAPE_STEP_PX, 1) * _SHAPE_STEP_PX

    def side(length: int) -> int:
        count = -(-length // longest)
        return longest if fixed else -(-length // (count * _SHAPE_STEP_PX)) * _SHAPE_STEP_PX

    width, height = side(area.width), side(area.height)
    origins = product(range(area.top, area.bottom, height), range(area.left, area.right, width))
    return [Rect(left, top, left + width, top + height) for top, left in origins]


def plan_blocks(width: int, height: int, striped: bool) -> list[Rect]:
    """Return cores that cover a level once.

    A striped file decodes whole rows, so its blocks are as wide as memory allows.
    """
    columns = _cuts(width, _STRIPED_BLOCK_WIDTH_PX if striped else _BLOCK_PX)
    rows_px = min(_BLOCK_PX, _MOST_BLOCK_AREA_PX // columns[1])
    if width * height > _LONE_BLOCK_PX**2 and max(width, height) <= _BLOCK_PX:
        rows_px = height - 1
    rows = _cuts(height, rows_px)
    # Back and forth, so that workers who take turns do not each keep to a wide or a narrow column.
    return [
        Rect(left, top, right, bottom)
        for row, (top, bottom) in enumerate(pairwise(rows))
        for left, right in list(pairwise(columns))[:: -1 if row % 2 else 1]
    ]


def _cuts(length: int, longest: int) -> list[int]:
    count = -(-length // longest)
    return [0, *(_edge_near(length * k // count) for k in range(1, count)), length]


def narrow_to(core: Rect, area: shapely.Geometry) -> Iterator[Rect]:
    """Yield the parts of a block's core that an area touches."""
    wanted = shapely.intersection(area, shapely.box(*core))
    if wanted.area == 0:
        return
    left, top, right, bottom = (_edge_before(int(px)) for px in wanted.bounds)
    core = Rect(left, top, right + NEIGHBOURHOOD_PX, bottom + NEIGHBOURHOOD_PX).within(core)
    longest = max(core.width, core.height)
    if wanted.area > core.width * core.height / 2 or longest < 2 * NEIGHBOURHOOD_PX:
        yield core
        return
    if core.width == longest:
        cut = _edge_near(core.left + longest // 2)
        halves = core._replace(right=cut), core._replace(left=cut)
    else:
        cut = _edge_near(core.top + longest // 2)
        halves = core._replace(bottom=cut), core._replace(top=cut)
    for part in halves:
        yield from narrow_to(part, wanted)
