"""Read a large window as overlapping strips, decoding each row once."""

from collections.abc import Iterator
from itertools import pairwise

from planespotter.geo.windows import STRIDE_PX, Rect
from planespotter.raster.coverage import mask_collars
from planespotter.raster.levels import Level
from planespotter.raster.patches import Patch
from planespotter.raster.reader import Reader

_STRIP_AREA_PX = 2**23  # 24 MB of pixels
_FEWEST_ROWS = 256  # or most of a very wide strip would be its halo


def read_strips(
    reader: Reader, level: Level, window: Rect, core: Rect, halo_px: int
) -> Iterator[tuple[Rect, Patch]]:
    """Yield strips that cover `window` once, each with its pixels and those of its halo.

    They share out the rows of `core` evenly, on the proposer's grid, with one above and one below.
    """
    count = -(-core.height // max(_STRIP_AREA_PX // window.width, _FEWEST_ROWS))
    rows = -(-core.height // (count * STRIDE_PX)) * STRIDE_PX
    known = Patch.blank(window._replace(bottom=window.top))
    cuts = sorted({window.top, *range(core.top, core.bottom, rows), core.bottom, window.bottom})
    for top, bottom in pairwise(cuts):
        strip = window._replace(top=top, bottom=bottom)
        rect = strip.grown(halo_px).within(window)
        patch = Patch.blank(rect)
        patch.paste(known)
        patch.paste(reader.read(level, rect._replace(top=known.rect.bottom)))
        known = Patch.blank(rect._replace(top=max(bottom - halo_px, rect.top)))
        known.paste(patch)
        yield strip, mask_collars(patch)
        del patch  # before the next is made
