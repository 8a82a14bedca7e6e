"""What the proposer and the counter learn from: crops of labelled and drawn pictures."""

from functools import partial
from types import ModuleType

import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.training.augment import cut_near, log_uniform, random_view, resense
from planespotter.training.losses import count, default, ssd, yolo
from planespotter.training.losses.crop import CROP_PX, centred_inside
from planespotter.training.pictures import Picture
from planespotter.training.sampling import PictureSampler

AIRCRAFT_PX = (8.0, 70.0)
"""The sizes to learn. A light aircraft is about 8 px on the finest level."""
_MAX_ENLARGEMENT = 1.5
_GUESSED_BOX_WEIGHT = 0.3

_HEADS = {"default": default, "yolo": yolo, "ssd": ssd}


def objective(design: Architecture) -> ModuleType:
    """Return the module with the `encode` and the `loss` of a design's head."""
    return count if design.tile == "count" else _HEADS[design.head]


def sample(
    sampler: PictureSampler, design: Architecture, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Return one crop and its target."""
    picture = sampler.draw()
    if len(picture.boxes) and rng.random() < 0.8:
        chosen = picture.boxes[rng.integers(len(picture.boxes))]
        size = max(float(boxes.long_sides(chosen)), 1)
        smallest = max(AIRCRAFT_PX[0], size * CROP_PX / picture.size.max())
        largest = min(AIRCRAFT_PX[1], size * _MAX_ENLARGEMENT)
        # Evenly by size half of the time, since one crop holds many small aircraft and few large.
        choose = rng.uniform if rng.random() < 0.5 else partial(log_uniform, rng)
        scale = choose(min(smallest, largest), largest) / size
        centre = boxes.centres(chosen) + rng.uniform(-0.36, 0.36, 2) * CROP_PX / scale
    else:
        usual = np.median(boxes.long_sides(picture.boxes)) if len(picture.boxes) else 0
        scale = log_uniform(rng, 0.6, 1.2) * min(1, AIRCRAFT_PX[1] / max(usual, 1))
        centre = rng.random(2) * picture.size
    margin = np.minimum(0.42 * CROP_PX / scale, picture.size / 2)
    view, square = random_view(
        picture, centre.clip(margin, picture.size - margin), CROP_PX, scale, rng
    )
    inside = np.flatnonzero(centred_inside(view.boxes))
    if len(inside) and rng.random() < 0.2:
        sides = boxes.long_sides(view.boxes[inside])  # an edge is likelier to meet a large one
        victim = view.boxes[rng.choice(inside, p=sides / sides.sum())]
        view = cut_near(view, boxes.centres(victim), float(boxes.long_sides(victim)) / 2, rng)
    while rng.random() < 0.2:  # edges and corners away from aircraft, or they would suggest one
        view = cut_near(view, np.full(2, CROP_PX / 2), CROP_PX / 2, rng)
    return resense(view, rng).pixels, objective(design).encode(
        view.boxes, box_weights(view, square), design
    )


def box_weights(view: Picture, square: bool) -> Floats:
    """Trust a box less where it was guessed by turning a plain box."""
    return np.where(square | np.isfinite(view.poses[:, 0]), 1, _GUESSED_BOX_WEIGHT)
