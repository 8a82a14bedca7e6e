"""Search again, more sharply, where the swept level may have failed an aircraft.

That level shows a light aircraft in about ten pixels, and misses faint ones. They park in rows, so
one that is found points to the rest, and a doubtful one of any size points to itself.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from planespotter.detection.proposals import propose
from planespotter.detection.verification import glance_at, verify
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.geo.windows import Rect, block_halo, level_halo
from planespotter.model.detector import Detector
from planespotter.raster.coverage import mask_collars
from planespotter.raster.levels import Level
from planespotter.raster.patches import rect_around
from planespotter.raster.reader import Reader
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.records import Detections

# In the swept level's pixels, each about a metre.
LIGHT_PX = 22
SPECK_PX = 16  # however ill drawn, a box this small is of a light aircraft
_NEIGHBOUR_PX = 30  # the largest that is looked for beside a light one
_REACH_PX = 40
_SQUARE_PX = 128  # on one grid for the whole scene, so that every block that asks gets one answer

_LIKELY = 0.3  # a score from which a light aircraft's neighbours are worth looking for
_DOUBTFUL = (0.05, 0.7)


def search_sharper(
    detector: Detector,
    reader: Reader,
    swept: Level,
    sharper: Level,
    detections: Detections,
    tile_px: int,
    light_swept: bool = False,
) -> Iterator[Detections]:
    """Yield further sightings, in the swept level's pixels. Some repeat those given.

    `light_swept` says that the sharper level has been swept for light aircraft already.
    """
    distinct = detections[suppress(detections["box"], detections["score"])]
    for place, only_small in _places(distinct, light_swept):
        core = place.scaled(2).within(sharper.frame)
        if not core.width * core.height:
            continue
        reach_px = detector.description.reach_px
        halo_px = level_halo(reach_px) if only_small else block_halo(reach_px)
        patch = mask_collars(reader.read(sharper, core.grown(halo_px)))
        candidates, logits = propose(
            detector, patch, core, tile_px, gsd_m=sharper.gsd_m, finest_only=only_small
        )
        wanted = boxes.long_sides(candidates) <= (2 * _NEIGHBOUR_PX if only_small else np.inf)
        more = verify(detector, patch, candidates[wanted], logits[wanted], glance_at(patch))
        yield rescaled(more, np.divide(sharper.scale, swept.scale))


def rescaled(detections: Detections, ratio: Floats) -> Detections:
    """Move sightings, in place, to another level. `ratio` is across, then down."""
    detections["box"] *= np.tile(ratio, 2)
    detections["pose"][:, 1:] *= ratio.mean()
    return detections


def _places(detections: Detections, light_swept: bool) -> list[tuple[Rect, bool]]:
    """Return where to look again, and whether for small aircraft only."""
    found, scores = detections["box"], detections["score"]
    sides = boxes.long_sides(found)
    light = sides <= LIGHT_PX
    doubtful = (scores >= _DOUBTFUL[0]) & (scores < _DOUBTFUL[1])
    if light_swept:
        return [(rect_around(box), False) for box in found[doubtful & (sides > SPECK_PX)]]
    margins = np.where(scores >= _LIKELY, _REACH_PX, -sides / 4)[:, None] * [-1, -1, 1, 1]
    reaches = (boxes.squares(found) + margins)[light & (scores >= _DOUBTFUL[0])]
    return [
        *((square, True) for square in _squares_under(reaches)),
        *((rect_around(box), False) for box in found[doubtful & ~light]),
    ]


def _squares_under(wanted: Boxes) -> list[Rect]:
    grids = (rect_around(box).divided(_SQUARE_PX) for box in wanted)
    places = {
        place
        for each in grids
        for place in product(range(each.top, each.bottom), range(each.left, each.right))
    }
    return [
        Rect(column, row, column + 1, row + 1).scaled(_SQUARE_PX) for row, column in sorted(places)
    ]
