"""Lay out drawn aircraft and decoys on real or drawn ground, for training."""

from collections.abc import Iterator

import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.arrays import Floats
from planespotter.training.pictures import Picture, hull
from planespotter.training.synthetic import aircraft, ground
from planespotter.training.synthetic.airframes import Airframe, design, pick_family
from planespotter.training.synthetic.canvas import Canvas, rectangle, turn

SIDE_PX = 352
_LENGTH_PX = (14, 70)
_CLEARANCE = 0.41  # centres stay this share of the two sizes apart, so that rows can interlock
_AIRLINER_M = 26


class _Lot:
    """Tracks which ground is taken."""

    def __init__(self, taken: Floats) -> None:
        self._spots = np.column_stack([boxes.centres(taken), boxes.long_sides(taken) * 1.3])

    def claim(self, centre: Floats, size: float) -> bool:
        gaps = np.linalg.norm(self._spots[:, :2] - centre, axis=1)
        if (gaps < _CLEARANCE * (self._spots[:, 2] + size)).any():
            return False
        self._spots = np.vstack([self._spots, [*centre, size]])
        return True


def draw_picture(backdrop: Picture | None, rng: np.random.Generator) -> Picture:
    """Draw over a backdrop of SIDE_PX, whose own aircraft stay labelled, or over a drawn apron."""
    apron = backdrop is None
    backdrop = backdrop or Picture.empty(ground.bare_ground(SIDE_PX, rng))
    canvas, lot = Canvas(backdrop.pixels, rng), _Lot(backdrop.boxes)
    grain = rng.uniform(0, 2 * np.pi)
    soil = backdrop.pixels[::16, ::16].mean(axis=(0, 1))
    if apron:
        ground.mark_apron(canvas, soil, grain, rng)
    typical_px = np.exp(rng.uniform(*np.log(_LENGTH_PX)))

    parked = []
    for _ in range(rng.integers(4, 10)):
        airframe = design(pick_family(rng), rng)
        length_px = typical_px * rng.uniform(0.7, 1.3)
        span_px = np.ptp(airframe.points[:, 1]) * length_px
        livery = aircraft.pick_livery(airframe, rng, soil if apron else None)
        for centre, angle in _row(grain, length_px, span_px, rng):
            if not lot.claim(centre, (length_px + span_px) / 2):
                continue
            if rng.random() < 0.5:
                livery = aircraft.pick_livery(airframe, rng, soil if apron else None)
            _service(canvas, airframe, centre, length_px, angle, rng)
            parked.append((airframe, livery, centre, length_px, angle))

    distractors = []
    for _ in range(rng.integers(3, 10)):
        centre, size = rng.uniform(0, SIDE_PX, 2), typical_px * rng.uniform(0.5, 1.3)
        if lot.claim(centre, size * 1.8):
            ground.distractor(canvas, centre, size, rng)
            distractors.append(boxes.from_centres(centre, np.array([size, size])))

    outlines, poses = list(backdrop.outlines), list(backdrop.poses)
    for airframe, livery, centre, length_px, angle in parked:  # last, so that nothing hides them
        outlines.append(hull(aircraft.paint(canvas, airframe, livery, centre, length_px, angle)))
        poses.append([angle, *np.ptp(airframe.points[:, :2], axis=0) * length_px])
    drawn = Picture.of(canvas.finish(), outlines, poses, distractors)
    return drawn.cut(np.array([0, 0, SIDE_PX, SIDE_PX]))


def _row(
    grain: float, length_px: float, span_px: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, float]]:
    """Yield the centres and headings of aircraft parked side by side."""
    angle = grain + rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
    slant = rng.uniform(-0.7, 0.7) if rng.random() < 0.3 else 0
    step = turn(angle + slant)[1] * span_px * rng.uniform(0.95, 1.5)
    facing = rng.random() < 0.2
    start = rng.uniform(0, SIDE_PX, 2)
    for index in range(rng.choice([1, 1, 2, 3, 5, 7])):
        if facing:  # two rows nose to nose, each wing in the other's gap
            stagger = turn(angle)[0] * length_px * 0.75 * (index % 2)
            yield start + step * index * 0.6 + stagger, angle + np.pi * (index % 2)
        else:
            yield start + step * index, angle + rng.normal(0, 0.05)


def _service(
    canvas: Canvas,
    airframe: Airframe,
    centre: Floats,
    length_px: float,
    angle: float,
    rng: np.random.Generator,
) -> None:
    """Add what stands round a parked aircraft."""
    px_per_m = length_px / airframe.length_m
    if rng.random() < 0.4:
        lead_in = rectangle(centre, length_px * 2, 0.3, angle)
        canvas.mark(lead_in, np.array([205, 185, 110]) * rng.uniform(0.7, 1.1))
    if airframe.length_m < _AIRLINER_M:
        return
    if rng.random() < 0.5:
        ground.scatter_vehicles(canvas, centre, length_px * 0.35, px_per_m, rng)
    if rng.random() < 0.4 and airframe.family.military < 0.5:
        door = aircraft.place(np.array([[rng.uniform(0.1, 0.22), 0.05]]), centre, length_px, angle)
        ground.jet_bridge(canvas, door[0], angle, px_per_m, rng)
