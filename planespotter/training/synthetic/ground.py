"""Aprons, and the things on them that are not aircraft."""

import cv2
import numpy as np

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.training.synthetic.aircraft import bright_colour, grey
from planespotter.training.synthetic.canvas import Canvas, bar, disc, rectangle, turn

_YELLOW = np.array([220.0, 190, 80])
# Concrete, pale concrete, asphalt, desert, grass, and water or fresh tar.
_SURFACES = np.array(
    [(170, 165, 155), (198, 194, 186), (85, 85, 88), (185, 160, 125), (95, 115, 75), (42, 52, 56)]
)
_SURFACE_SHARES = (0.33, 0.15, 0.21, 0.1, 0.14, 0.07)
_DECOY_SHARES = (0.22, 0.08, 0.1, 0.12, 0.08, 0.14, 0.1, 0.16)


def grain(side: int, rng: np.random.Generator) -> Floats:
    """Return a square of gains near 1, with stains at every scale."""
    stains = np.zeros((3, 3), np.float32)
    for cells in (side // 64 + 2, side // 16, side // 5, side // 2, side):
        stains = cv2.resize(stains, (cells, cells)).astype(np.float32)
        stains += rng.uniform(0.005, 0.05) * rng.standard_normal((cells, cells), np.float32)
    return 1 + stains


def bare_ground(side: int, rng: np.random.Generator) -> Pixels:
    texture = grain(side, rng)[..., None]
    colour = rng.choice(_SURFACES, p=_SURFACE_SHARES) * grey(rng, 0.75, 1.1)
    return (texture * colour.astype(np.float32)).clip(0, 255).astype(np.uint8)


def mark_apron(canvas: Canvas, base: Floats, angle: float, rng: np.random.Generator) -> None:
    """Draw repaired slabs, joints and taxi lines."""
    for _ in range(rng.integers(14)):
        length, width = np.exp(rng.uniform(1.5, 5, 2))
        slab = rectangle(rng.uniform(0, canvas.side, 2), length, width, angle)
        canvas.mark(slab, base * rng.uniform(0.75, 1.2))
    for _ in range(rng.integers(12)):
        heading = angle + rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        line = rectangle(
            rng.uniform(0, canvas.side, 2), rng.uniform(30, 600), rng.uniform(0, 1), heading
        )
        paint = (_YELLOW, grey(rng, 200, 255), base * 0.6, np.array([180, 70, 60]))[rng.integers(4)]
        canvas.mark(line, (paint + base) / 2)


def scatter_vehicles(
    canvas: Canvas, centre: Floats, reach_px: float, px_per_m: float, rng: np.random.Generator
) -> None:
    for _ in range(rng.integers(2, 14)):
        length, width = rng.uniform([2, 1.3], [9, 2.6]) * px_per_m
        body = rectangle(centre + rng.normal(0, reach_px, 2), length, width, rng.uniform(0, np.pi))
        colour = bright_colour(rng) if rng.random() < 0.2 else grey(rng, 60, 270)
        canvas.raise_solid(body, 2 * px_per_m, colour)


def jet_bridge(
    canvas: Canvas, door: Floats, angle: float, px_per_m: float, rng: np.random.Generator
) -> None:
    """Draw a bridge from an aircraft's front door to a piece of terminal beyond its nose."""
    forward = turn(angle)[0]
    elbow = door + turn(angle - rng.uniform(0.6, 1.5))[0] * rng.uniform(5, 14) * px_per_m
    wall = elbow + turn(angle + rng.normal(0, 0.35))[0] * rng.uniform(10, 25) * px_per_m
    colour = grey(rng, 110, 260)
    for start, end in ((door, elbow), (elbow, wall)):
        canvas.raise_face(bar(start, end, 3 * px_per_m), 5 * px_per_m, colour)
    if rng.random() < 0.6:
        depth, frontage = rng.uniform([8, 25], [22, 55]) * px_per_m
        terminal = rectangle(wall + forward * depth / 2, depth, frontage, angle)
        canvas.raise_solid(terminal, 9 * px_per_m, grey(rng, 90, 260))


def distractor(canvas: Canvas, centre: Floats, size: float, rng: np.random.Generator) -> None:
    """Draw something about `size` across that a hasty eye takes for an aircraft."""
    angle = rng.uniform(0, 2 * np.pi)
    colour = (grey(rng, 200, 270), grey(rng, 120, 260), _YELLOW)[rng.choice(3, p=(0.6, 0.25, 0.15))]
    along, across = turn(angle) * size / 2
    width = size * rng.uniform(0.04, 0.2)
    match rng.choice(8, p=_DECOY_SHARES):
        case 0:  # a closed runway's cross
            other = turn(angle + rng.choice([np.pi / 2, rng.uniform(0.8, 1.6)]))[0] * size / 2
            shapes = [bar(centre - arm, centre + arm, width) for arm in (along, other)]
        case 1:  # an arrow, or a threshold's chevron
            tip, back = centre + along, centre + along * rng.uniform(-0.6, 0.5)
            ends = [back + across * 0.6, back - across * 0.6, centre - along]
            shapes = [bar(tip, end, width / 2) for end in ends[: rng.integers(2, 4)]]
        case 2:  # a T- or L-shaped roof, or a stand's stop bar
            head = centre + along * rng.uniform(0.7, 1)
            shapes = [bar(centre - along, head, width * 1.4)]
            shapes += [bar(head - across * rng.integers(2), head + across, width * 1.4)]
        case 3:  # a satellite gate with its bridges
            arms = [turn(rng.uniform(0, 7))[0] * size / 2 for _ in range(rng.integers(2, 7))]
            shapes = [bar(centre, centre + arm, width / 2) for arm in arms] + [disc(centre, width)]
        case 4:  # a taxiway's edge line with its shoulder marks
            feet = centre + np.linspace(-2, 2, rng.integers(3, 8))[:, None] * along
            shapes = [bar(foot, foot + across, width / 2) for foot in feet]
            shapes += [bar(feet[0], feet[-1], width / 3)]
        case 5:  # a boat, or a lorry
            hull = [(1, 0), (0.4, 0.28), (-1, 0.25), (-1, -0.25), (0.4, -0.28)]
            shapes = [centre + np.array(hull) @ [along, across]]
            if rng.random() < 0.75:
                _wake(canvas, centre + along * rng.uniform(-0.5, 1), size, angle, rng)
        case 6:  # a helicopter
            _helicopter(canvas, centre, size, angle, rng)
            return
        case _:  # clutter on a roof
            spots = centre + rng.normal(0, size / 6, (rng.integers(2, 6), 2))
            turns = angle + rng.integers(4, size=len(spots)) * np.pi / 4
            shapes = [
                rectangle(spot, size * rng.uniform(0.2, 0.7), width, heading)
                for spot, heading in zip(spots, turns, strict=True)
            ]
    painted = rng.random() < 0.5
    for shape in shapes:
        if painted:
            canvas.mark(shape, colour)
        else:
            canvas.raise_solid(shape, size * 0.08, colour * rng.uniform(0.9, 1))


def _wake(canvas: Canvas, bow: Floats, size: float, angle: float, rng: np.random.Generator) -> None:
    """Draw flecks of foam in a V, which sweeps back as wings do, and astern."""
    spread, foam = rng.uniform(0.2, 0.7), grey(rng, 130, 250)
    for heading in angle + np.pi + np.array([-spread, 0, spread]):
        for reach in rng.uniform(0, size * rng.uniform(0.6, 2), rng.integers(4, 14)):
            spot = bow + turn(heading + rng.normal(0, 0.06))[0] * reach
            length, width = rng.uniform([0.1, 0.02], [0.4, 0.1]) * size
            canvas.mark(rectangle(spot, length, width, heading), foam * rng.uniform(0.6, 1))


def _helicopter(
    canvas: Canvas, centre: Floats, size: float, angle: float, rng: np.random.Generator
) -> None:
    forward, colour = turn(angle)[0] * size, grey(rng, 55, 230)
    canvas.raise_face(
        bar(centre - forward * 0.2, centre + forward * 0.27, size * rng.uniform(0.1, 0.17)),
        size * 0.1,
        colour,
    )
    canvas.raise_face(bar(centre, centre - forward * 0.58, size * 0.04), size * 0.1, colour)
    count, first, paint = rng.integers(3, 8), rng.uniform(0, 7), grey(rng, 50, 200)
    for blade in first + np.arange(count) * 2 * np.pi / count:
        canvas.raise_face(
            bar(centre, centre + turn(blade)[0] * size / 2, size * 0.025), size * 0.2, paint
        )
