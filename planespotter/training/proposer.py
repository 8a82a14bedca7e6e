"""What the proposer and the counter learn from: crops of labelled, synthetic and empty pictures."""

from dataclasses import replace
from functools import partial
from types import ModuleType

import numpy as np

from planespotter.geo import boxes
from planespotter.model.encoding import gsd_code
from planespotter.raster.patches import Patch, shrink
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.kinds import IGNORED
from planespotter.training.augment import (
    cut_near,
    log_uniform,
    presumed_gsd_m,
    random_view,
    resense,
)
from planespotter.training.losses import count, default, ssd, subpixel, yolo
from planespotter.training.losses.crop import CROP_PX, Truth, centred_inside, tolerated
from planespotter.training.pictures import Picture
from planespotter.training.sampling import PictureSampler

AIRCRAFT_PX = (11.5, 58.0)
"""The sizes to learn. An airliner is about 11 px at 3.5 m, and so is a light aircraft at 1 m."""

COARSEST_M = 3.6
_EMPTY_SHARE, _ENLARGED_SHARE = 0.38, 0.3
_MAX_ENLARGEMENT = 1.4
_GUESSED_BOX_WEIGHT = 0.3
_HEADS = {"default": default, "subpixel": subpixel, "yolo": yolo, "ssd": ssd}


def objective(design: Architecture) -> ModuleType:
    """Return the module with the `encode` and the `loss` of a design's head."""
    return count if design.tile == "count" else _HEADS[design.head]


def sample(
    sampler: PictureSampler, design: Architecture, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Return one crop and its target."""
    picture = sampler.busy_ground() if rng.random() < _EMPTY_SHARE else sampler.with_aircraft()
    wanted = picture.boxes[picture.kinds != IGNORED]
    if len(wanted) and rng.random() < 0.85:
        chosen = wanted[rng.integers(len(wanted))]
        size = max(float(boxes.long_sides(chosen)), 1)
        largest = min(AIRCRAFT_PX[1], size * _MAX_ENLARGEMENT)
        smallest = np.nanmax(
            [
                AIRCRAFT_PX[0],
                size * picture.gsd_m / COARSEST_M,
                size * CROP_PX / picture.size.max() / 1.3,
            ]
        )
        # Evenly by size much of the time, since a crop holds many small aircraft and few large.
        choose = rng.uniform if rng.random() < 0.35 else partial(log_uniform, rng)
        scale = choose(min(smallest, largest), largest) / size
        centre = boxes.centres(chosen) + rng.uniform(-0.36, 0.36, 2) * CROP_PX / scale
    else:
        usual = np.median(boxes.long_sides(wanted)) if len(wanted) else 0
        scale = log_uniform(rng, 0.75 if rng.random() < 0.6 else 0.3, 1.35) * min(
            1, AIRCRAFT_PX[1] / max(usual, 1)
        )
        centre = rng.random(2) * picture.size
    margin = np.minimum(0.42 * CROP_PX / scale, picture.size / 2)
    view, turn = random_view(
        picture, centre.clip(margin, picture.size - margin), CROP_PX, scale, rng
    )
    view = view.only(centred_inside(view.boxes, CROP_PX / 4))
    inside = np.flatnonzero(centred_inside(view.boxes))
    if len(inside) and rng.random() < 0.15:
        sides = boxes.long_sides(view.boxes[inside])  # an edge is likelier to meet a large one
        victim = view.boxes[rng.choice(inside, p=sides / sides.sum())]
        view = cut_near(view, boxes.centres(victim), float(boxes.long_sides(victim)) / 2, rng)
    while rng.random() < 0.15:  # edges and corners away from aircraft, or they would suggest one
        view = cut_near(view, np.full(2, CROP_PX / 2), CROP_PX / 2, rng)
    if not len(wanted):
        view = replace(view, gsd_m=np.nan)
    # So small a network cannot tell a distractor from an aircraft, and must not doubt both.
    others = view.distractors[centred_inside(view.distractors, CROP_PX / 4)]
    truth = Truth(
        np.concatenate([view.boxes, others]),
        np.pad(box_weights(view, turn.square), (0, len(others))),
        np.pad(tolerated(view.boxes) & (view.kinds != IGNORED), (0, len(others))),
        gsd_code(presumed_gsd_m(view, rng)),
    )
    return _sensed(view, rng), objective(design).encode(truth, design)


def _sensed(view: Picture, rng: np.random.Generator) -> Pixels:
    """Coarse scenes are enlarged for the proposer, so some crops must be too."""
    coarse = np.isnan(view.gsd_m) or 0.9 < view.gsd_m < COARSEST_M / 2
    if rng.random() > _ENLARGED_SHARE * coarse * (0.3 if np.isnan(view.gsd_m) else 1):
        return resense(view, rng).pixels
    halved = replace(view, pixels=shrink(view.pixels, 2, 2))
    return Patch.whole(resense(halved, rng, most_blur_px=0.6).pixels).enlarged(2).pixels


def box_weights(view: Picture, square: bool) -> Floats:
    """Trust a box less where it was guessed by turning a plain box."""
    return np.where(square | np.isfinite(view.poses[:, 0]), 1, _GUESSED_BOX_WEIGHT)
