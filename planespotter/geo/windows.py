"""Cut a level into blocks, the units of work, and a block into the network's tiles.

All of this is geometry in a level's pixels. Each piece owns a core and sees a halo round it, and
every core starts on the network's grid, so the outputs do not depend on where the cuts fall.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import shapely

STRIDE_PX = 16
"""The proposer's coarsest stride."""
BLOCK_GRID_PX = STRIDE_PX * 8
"""That stride on the coarsest level of a pyramid."""

_SHAPE_STEP_PX = 32  # tiles come in few shapes, since the network is planned afresh for each
_FILE_TILE_PX = 512
_BLOCK_PX = 5120  # about half a second of work, and 100 MB of pixels
_LONE_BLOCK_PX = 3072  # a larger level is worth two blocks, so that a second core helps
_STRIPED_BLOCK_WIDTH_PX = 45_056
_MOST_BLOCK_AREA_PX = _STRIPED_BLOCK_WIDTH_PX * 2 * _FILE_TILE_PX
_MIN_AREA_BLOCK_PX = 768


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
    """Cut near the middle of the file's own tiles, so that both halos fall in the same ones."""
    count = -(-length // longest)
    middles = (
        (length * k // count // _FILE_TILE_PX + 0.5) * _FILE_TILE_PX for k in range(1, count)
    )
    return [0, *(round(middle / BLOCK_GRID_PX) * BLOCK_GRID_PX for middle in middles), length]


def narrow_to(core: Rect, area: shapely.Geometry) -> Iterator[Rect]:
    """Yield the parts of a block's core that an area touches."""
    wanted = shapely.intersection(area, shapely.box(*core))
    if wanted.area == 0:
        return
    left, top, right, bottom = wanted.bounds
    core = (
        Rect(int(left), int(top), int(right) + 1, int(bottom) + 1)
        .snapped(BLOCK_GRID_PX)
        .within(core)
    )
    longest = max(core.width, core.height)
    if wanted.area > core.width * core.height / 2 or longest <= _MIN_AREA_BLOCK_PX:
        yield core
        return
    half = longest // 2 // BLOCK_GRID_PX * BLOCK_GRID_PX
    if core.width == longest:
        halves = core._replace(right=core.left + half), core._replace(left=core.left + half)
    else:
        halves = core._replace(bottom=core.top + half), core._replace(top=core.top + half)
    for part in halves:
        yield from narrow_to(part, wanted)
