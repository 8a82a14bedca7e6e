"""Move small aircraft far from any airport, each on a scrap of its own ground.

Labelled aircraft all stand on aprons. A proposer that has seen no others takes the apron for the
cue, and passes over a light aircraft beside a house or a barn.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.kinds import IGNORED
from planespotter.training.augment import log_uniform, random_view
from planespotter.training.pictures import Picture

_AIRCRAFT_PX = (11.0, 24.0)
_CLEAR_PX = 24  # smaller labels are mostly blobs, which only their apron tells from cars
_SCRAP_SIDES = (1.3, 3.4)  # over its aircraft's
_CELL_PX = 96  # holds one scrap, so that few have another within the proposer's reach
_BARE_SHARE = 0.4  # of scraps are taken from anywhere, or a scrap itself would be the cue


def copy_paste(ground: Picture, source: Callable[[], Picture], rng: np.random.Generator) -> Picture:
    """Return aircraft-free ground with scraps of labelled pictures laid on it."""
    pasted = replace(ground, pixels=(pixels := ground.pixels.copy()), gsd_m=np.nan)
    labels = [pasted]
    for cell in np.ndindex(*(ground.size // _CELL_PX).astype(int)):
        picture = source()
        clear = picture.boxes[
            (boxes.long_sides(picture.boxes) >= _CLEAR_PX) & (picture.kinds != IGNORED)
        ]
        if not len(clear):
            continue
        scrap = _scrap(picture, clear[rng.integers(len(clear))], rng)
        side = len(scrap.pixels)
        left, top = corner = np.multiply(cell, _CELL_PX) + rng.integers(_CELL_PX - side + 1, size=2)
        opacity = _opacity(side, rng) * scrap.pixels.any(axis=2)
        under = pixels[top : top + side, left : left + side]
        under[:] = under + opacity[..., None] * (scrap.pixels - under.astype(np.float32))
        columns, rows = (boxes.centres(scrap.boxes) + 1).clip(0, side + 1).astype(int).T
        shown = np.pad(opacity, 1)[rows, columns] > 0.5
        labels.append(replace(scrap, outlines=scrap.outlines + corner).only(shown))
    joined = zip(*((each.outlines, each.poses, each.kinds) for each in labels), strict=True)
    outlines, poses, kinds = map(np.concatenate, joined)
    return Picture.of(pixels, outlines, poses, kinds)


def _scrap(picture: Picture, aircraft: Boxes, rng: np.random.Generator) -> Picture:
    size, wanted = float(boxes.long_sides(aircraft)), log_uniform(rng, *_AIRCRAFT_PX)
    bare = rng.random() < _BARE_SHARE
    centre = rng.random(2) * picture.size if bare else boxes.centres(aircraft)
    side = round(wanted * log_uniform(rng, *_SCRAP_SIDES)) + 4
    return random_view(picture, centre, side, wanted / size, rng)[0]


def _opacity(side: int, rng: np.random.Generator) -> Floats:
    """Return a soft-edged polygon round the middle."""
    corners = rng.integers(4, 9)
    angles = (
        rng.uniform(0, 7)
        + (np.arange(corners) + rng.uniform(0, 0.3, corners)) / corners * 2 * np.pi
    )
    points = (
        side / 2 * (1 + rng.uniform(0.9, 1.3) * np.column_stack([np.cos(angles), np.sin(angles)]))
    )
    mask = np.zeros((side, side), np.float32)
    cv2.fillPoly(mask, [points.clip(1, side - 2).round().astype(np.int32)], 1)
    return np.asarray(cv2.GaussianBlur(mask, (3, 3), rng.uniform(0.3, 1)))
