"""Search again, more sharply, round each light aircraft.

The swept level shows a light aircraft in about ten pixels, and misses faint ones. They park in
rows, so one that is found points to the rest, at a cost that empty ground never pays.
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
_LIGHT_PX = 15
_REACH_PX = 40
_SQUARE_PX = 128  # on one grid for the whole scene, so that every block that asks gets one answer
_LIKELY = 0.3  # a score from which a light aircraft is worth following up


def search_near_light_aircraft(
    detector: Detector,
    reader: Reader,
    swept: Level,
    sharper: Level,
    sightings: Sightings,
    tile_px: int,
) -> list[Sightings]:
    """Return further sightings, in the swept level's pixels. Some repeat those given."""
    light = sightings["box"][
        (boxes.long_sides(sightings["box"]) <= _LIGHT_PX) & (sightings["score"] >= _LIKELY)
    ]
    zoom = round(swept.gsd_m / sharper.gsd_m)
    reaches = (
        rect_around(box).grown(_REACH_PX).within(swept.frame).divided(_SQUARE_PX) for box in light
    )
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
        small = boxes.long_sides(candidates) <= _LIGHT_PX * zoom
        more = verify(detector, patch, candidates[small], logits[small], glance_at(patch))
        more["box"] *= np.tile(ratio, 2)
        more["pose"][:, 1:] *= ratio.mean()
        found.append(more)
    return found
