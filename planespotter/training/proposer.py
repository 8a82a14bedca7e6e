"""What the proposer learns from: crops, their targets, and the loss."""

from functools import partial
from typing import Any

import numpy as np
from keras import ops

from planespotter.geo import boxes
from planespotter.model.encoding import BOX, CELL_PX, LOGIT, PROPOSER_UNIT_PX, encode_boxes
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.training.augment import cut_near, log_uniform, random_view, resense
from planespotter.training.pictures import Picture
from planespotter.training.supply import Supply

CROP_PX = 128
AIRCRAFT_PX = (8.0, 70.0)
"""The sizes to learn. A light aircraft is about 8 px on the finest level."""
_TOLERATED_PX = (6.0, 80.0)  # beyond these, an aircraft is neither demanded nor punished
_MAX_ENLARGEMENT = 1.5
_GUESSED_BOX_WEIGHT = 0.3

# A target's channels, after the answer's own.
_BOX_WEIGHT, _COUNTS = 5, 6

_CELLS = (np.stack(np.meshgrid(*[np.arange(CROP_PX // CELL_PX)] * 2), axis=-1) + 0.5) * CELL_PX


def sample(supply: Supply, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Return one crop and its target."""
    picture = supply.draw()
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
    inside = np.flatnonzero(
        (np.abs(boxes.centres(view.boxes) - CROP_PX / 2) < CROP_PX / 2).all(axis=1)
    )
    if len(inside) and rng.random() < 0.2:
        sides = boxes.long_sides(view.boxes[inside])  # an edge is likelier to meet a large one
        victim = view.boxes[rng.choice(inside, p=sides / sides.sum())]
        view = cut_near(view, boxes.centres(victim), float(boxes.long_sides(victim)) / 2, rng)
    while rng.random() < 0.2:  # edges and corners away from aircraft, or they would suggest one
        view = cut_near(view, np.full(2, CROP_PX / 2), CROP_PX / 2, rng)
    return resense(view, rng).pixels, encode(view.boxes, box_weights(view, square))


def box_weights(view: Picture, square: bool) -> Floats:
    """Trust a box less where it was guessed by turning a plain box."""
    return np.where(square | np.isfinite(view.poses[:, 0]), 1, _GUESSED_BOX_WEIGHT)


def encode(labels: Boxes, weights: Floats) -> Floats:
    """Return each cell's heat, nearest box, that box's weight, and whether the cell counts."""
    target = np.zeros((*_CELLS.shape[:2], 7), np.float32)
    target[..., _COUNTS] = 1
    centres, sides = boxes.centres(labels), boxes.long_sides(labels)
    near = (np.abs(centres - CROP_PX / 2) < CROP_PX / 2 + CELL_PX).all(axis=1)
    if not near.any():
        return target
    labels, weights, centres, sides = labels[near], weights[near], centres[near], sides[near]
    offsets = _CELLS[:, :, None] - centres
    spread = np.maximum(sides / 6, CELL_PX / 2)
    heat = np.exp(-(offsets**2).sum(axis=-1) / (2 * spread**2)).clip(max=0.99)
    heat[((offsets > -CELL_PX / 2) & (offsets <= CELL_PX / 2)).all(axis=-1)] = 1
    nearest, peak = heat.argmax(axis=-1), heat.max(axis=-1)
    wanted = ((sides >= _TOLERATED_PX[0]) & (sides <= _TOLERATED_PX[1]))[nearest]
    target[..., LOGIT] = peak
    target[..., BOX] = encode_boxes(labels[nearest], _CELLS, PROPOSER_UNIT_PX)
    target[..., _BOX_WEIGHT] = np.where(wanted & (peak > 0.2), peak * weights[nearest], 0)
    target[..., _COUNTS] = wanted | (peak < 0.2)
    return target


def loss(target: Any, answer: Any) -> Any:
    """Focal loss on the centres, and L1 loss on the boxes near them."""
    heat, logit, counts = target[..., LOGIT], answer[..., LOGIT], target[..., _COUNTS]
    side = ops.exp(ops.max(target[..., BOX][..., 2:], axis=-1))
    importance = ops.clip(side, 0.6, 2)  # or the many small, doubtful aircraft would drown the rest
    centre = ops.cast(heat >= 1, "float32") * counts * importance
    score = ops.sigmoid(logit)
    missed = centre * (1 - score) ** 2 * ops.softplus(-logit)
    invented = counts * (1 - heat) ** 4 * score**2 * ops.softplus(logit)
    errors = ops.abs(answer[..., BOX] - target[..., BOX])
    # Offsets count by the aircraft's size, as they do in IoU.
    misplaced = 2 / side * ops.sum(errors[..., :2], axis=-1) + ops.sum(errors[..., 2:], axis=-1)
    weight = target[..., _BOX_WEIGHT]
    heat_loss = ops.sum(missed + invented) / (ops.sum(centre) + 1)
    return heat_loss + ops.sum(weight * misplaced) / (ops.sum(weight) + 1)
