"""Search again, more sharply, where the swept level may have failed a small aircraft.

That level shows a light aircraft in about ten pixels, and misses faint ones. They park in rows, so
one that is found points to the rest, and a doubtful one points to itself. Empty ground seldom pays.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from planespotter.geo import boxes
from planespotter.geo.levels import Level
from planespotter.geo.patches import rect_around
from planespotter.geo.raster.reader import Reader
from planespotter.geo.tiles import STRIDE_PX, Rect
from planespotter.model.detector import Detector
from planespotter.schemas.records import Sightings
from planespotter.search.propose import propose
from planespotter.search.verify import glance_at, verify

# In the swept level's pixels, each about a metre.
_LIGHT_PX, _SMALL_PX = 22, 30
_REACH_PX = 40
_SQUARE_PX = 128  # on one grid for the whole scene, so that every block that asks gets one answer

_LIKELY = 0.3  # a score from which a light aircraft's neighbours are worth looking for
_DOUBTFUL = (0.05, 0.7)


def search_sharper(
    detector: Detector,
    reader: Reader,
    swept: Level,
    sharper: Level,
    sightings: Sightings,
    tile_px: int,
) -> list[Sightings]:
    """Return further sightings, in the swept level's pixels. Some repeat those given."""
    sides, scores = boxes.long_sides(sightings["box"]), sightings["score"]
    light = (sides <= _LIGHT_PX) & (scores >= _LIKELY)
    doubtful = (sides <= _SMALL_PX) & (scores >= _DOUBTFUL[0]) & (scores < _DOUBTFUL[1])
    margins = np.where(light, _REACH_PX, -sides / 4)[:, None] * [-1, -1, 1, 1]
    wanted = boxes.squares(sightings["box"]) + margins
    reaches = (
        rect_around(box).within(swept.frame).divided(_SQUARE_PX) for box in wanted[light | doubtful]
    )
    zoom = round(swept.gsd_m / sharper.gsd_m)
    squares = {
        place
        for each in reaches
        for place in product(range(each.top, each.bottom), range(each.left, each.right))
    }
    one_level = replace(
        detector, description=detector.description.model_copy(update={"levels": (1,)})
    )
    ratio = np.divide(sharper.scale, swept.scale)

    found = []
    for row, column in sorted(squares):
        core = (
            Rect(column, row, column + 1, row + 1).scaled(_SQUARE_PX * zoom).within(sharper.frame)
        )
        if not core.width * core.height:
            continue
        patch = reader.read(sharper, core.grown(detector.description.reach_px + STRIDE_PX))
        candidates, logits = propose(one_level, patch, core, tile_px)
        small = boxes.long_sides(candidates) <= _SMALL_PX * zoom
        more = verify(detector, patch, candidates[small], logits[small], glance_at(patch))
        more["box"] *= np.tile(ratio, 2)
        more["pose"][:, 1:] *= ratio.mean()
        found.append(more)
    return found
