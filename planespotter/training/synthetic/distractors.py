"""Things that a detector takes for aircraft, rendered as the aircraft are.

They teach what an aircraft is not, and they keep the renderer's own look from being a cue. Each
function stands one object, about `size` metres across, at `centre`.
"""

from collections.abc import Callable

import numpy as np

from planespotter.schemas.arrays import Floats
from planespotter.training.synthetic.canvas import Canvas, Painted
from planespotter.training.synthetic.ground import YELLOW
from planespotter.training.synthetic.liveries import colourful, grey
from planespotter.training.synthetic.solids import bar, block, disc, rectangle, tube, turn

Rng = np.random.Generator
Distractor = Callable[[Canvas, Floats, float, Rng], None]
_ORIGIN = np.zeros(2)


def _paint(rng: Rng) -> Floats:
    return (grey(rng, 200, 300), grey(rng, 90, 240), colourful(rng))[
        rng.choice(3, p=(0.55, 0.3, 0.15))
    ]


def _heading(rng: Rng) -> float:
    return rng.uniform(0, 2 * np.pi)


def marking(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """A closed runway's cross, an arrow, a stop bar or a taxiway's shoulder marks."""
    angle, width = _heading(rng), size * rng.uniform(0.03, 0.16)
    along, across = turn(angle) * size / 2
    match rng.integers(4):
        case 0:
            other = turn(angle + rng.choice([np.pi / 2, rng.uniform(0.8, 1.6)]))[0] * size / 2
            lines = [(-along, along), (-other, other)]
        case 1:
            back = along * rng.uniform(-0.6, 0.5)
            ends = [back + across * 0.6, back - across * 0.6, -along]
            lines = [(along, end) for end in ends[: rng.integers(2, 4)]]
        case 2:
            head = along * rng.uniform(0.6, 1)
            lines = [(-along, head), (head - across * rng.integers(2), head + across)]
        case _:
            feet = np.linspace(-2, 2, rng.integers(3, 8))[:, None] * along
            lines = [(feet[0], feet[-1]), *((foot, foot + across) for foot in feet)]
    colour = YELLOW if rng.random() < 0.2 else grey(rng, 150, 280)
    for start, end in lines:
        canvas.mark(bar(centre + start, centre + end, width), colour)


def junction(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """Pale roads, paths or drives that meet, and that trees and shadows cut short."""
    angle, colour, width = (
        _heading(rng),
        grey(rng, 140, 255) * [1.04, 1, 0.94],
        size * rng.uniform(0.05, 0.17),
    )
    arms = rng.integers(3, 6)
    for index in range(arms):
        heading = angle + index * np.pi / 2 + rng.choice([0, rng.normal(0, 0.45)])
        bend = centre + turn(heading)[0] * size * rng.uniform(0.25, 0.6)
        canvas.mark(bar(centre, bend, width * rng.uniform(0.5, 1.2)), colour)
        if rng.random() < 0.6:
            end = bend + turn(heading + rng.normal(0, 0.4))[0] * size * rng.uniform(0.2, 2)
            canvas.mark(bar(bend, end, width * rng.uniform(0.4, 1)), colour * rng.uniform(0.6, 1))
    canvas.mark(disc(centre, width * rng.uniform(0.5, 1.5)), colour)


def building(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """A house or a barn with wings, as a cross, a T or an L."""
    colour, top, pitch = _paint(rng), size * rng.uniform(0.08, 0.25), rng.choice([0, 0.3])
    width = size * rng.uniform(0.14, 0.36)
    parts: list[Painted] = [
        (block(rectangle(_ORIGIN, size, width, 0), top, 0, width * pitch), colour)
    ]
    for _ in range(rng.integers(1, 4)):
        reach, wide = size * rng.uniform(0.3, 1), size * rng.uniform(0.1, 0.3)
        place = [size * rng.uniform(-0.4, 0.4), rng.choice([-0.5, 0, 0.5]) * reach * 0.7]
        footprint = rectangle(
            place, reach, wide, np.pi / 2 + rng.choice([0, 0, rng.normal(0, 0.5)])
        )
        shade = colour * rng.uniform(0.8, 1.05) if rng.random() < 0.7 else _paint(rng)
        parts.append((block(footprint, top * rng.uniform(0.7, 1), 0, wide * pitch), shade))
    canvas.add(parts, centre, _heading(rng))


def machinery(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """Ducts, pipes, tanks, conveyors and trailers, lying across one another."""
    colour, angle = _paint(rng), _heading(rng)
    for _ in range(rng.integers(2, 7)):
        length, width = size * rng.uniform(0.2, 0.9), size * rng.uniform(0.04, 0.18)
        top = size * rng.uniform(0.04, 0.16)
        if rng.random() < 0.4:
            solid = tube(
                np.array([-0.5, -0.45, 0.45, 0.5]) * length,
                np.array([0.3, 0.5, 0.5, 0.3]) * width,
                0,
                [top] * 4,
                sides=3,
            )
        else:
            solid = block(rectangle(_ORIGIN, length, width, 0), top, top * rng.choice([0, 0.7]))
        heading = angle + rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        canvas.add(
            [(solid, colour if rng.random() < 0.7 else _paint(rng))],
            centre + rng.normal(0, size / 6, 2),
            heading,
        )


def satellite_gate(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """A pier or a gate with its bridges and no aircraft, or a jetty with its fingers."""
    colour, top, width = _paint(rng), size * 0.1, size * rng.uniform(0.04, 0.09)
    spine = size * rng.choice([0.2, rng.uniform(0.6, 2)])
    parts: list[Painted] = [
        (block(rectangle(_ORIGIN, spine, size * rng.uniform(0.06, 0.25), 0), top * 1.2), colour)
    ]
    for _ in range(rng.integers(2, 7)):
        start = np.array([spine * rng.uniform(-0.5, 0.5), 0])
        heading = rng.choice([-1, 1]) * rng.choice([np.pi / 2, rng.uniform(0.3, 2.8)])
        end = start + turn(float(heading))[0] * size * rng.uniform(0.2, 0.55)
        parts.append((block(bar(start, end, width), top, top / 2), colour * rng.uniform(0.8, 1)))
    canvas.add(parts, centre, _heading(rng))


def turbine(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """A wind turbine, which leans with the view, and whose shadow shows it whole."""
    colour, hub, first = grey(rng, 215, 300), size * rng.uniform(0.4, 0.9), _heading(rng)
    parts: list[Painted] = [
        (block(rectangle(_ORIGIN, size * 0.04, size * 0.04, 0), hub), colour),
        (block(rectangle(_ORIGIN, size * 0.16, size * 0.05, 0), hub, hub * 0.95), colour),
    ]
    tilt = rng.uniform(0, 0.9)
    for blade in first + np.arange(3) * 2 * np.pi / 3:
        tip = size / 2 * np.array([np.sin(blade) * tilt, np.cos(blade)])
        top = hub + size / 2 * np.sin(blade) * (1 - tilt)
        solid = block(bar(_ORIGIN, tip, size * rng.uniform(0.02, 0.05)), hub, hub)
        for points in (solid.faces.reshape(-1, 3), solid.hull):
            points[np.hypot(*points[:, :2].T) > np.hypot(*tip) / 2, 2] = top
        parts.append((solid, colour))
    canvas.add(parts, centre, _heading(rng))


def crane(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """A tower crane, a gantry, a pylon or an irrigation boom: thin beams that cross."""
    colour, top, width = _paint(rng), size * rng.uniform(0.1, 0.7), size * rng.uniform(0.02, 0.07)
    parts: list[Painted] = [
        (block(rectangle(_ORIGIN, width * 2, width * 2, 0), top), colour),
        (
            block(rectangle([size * rng.uniform(0, 0.3), 0], size, width, 0), top, top * 0.93),
            colour,
        ),
    ]
    for _ in range(rng.integers(4)):
        level = top * rng.uniform(0.3, 1)
        beam = rectangle(
            [size * rng.uniform(-0.3, 0.2), 0],
            size * rng.uniform(0.2, 0.8),
            width * rng.uniform(0.6, 2),
            np.pi / 2,
        )
        parts.append((block(beam, level, level * 0.9), colour * rng.uniform(0.6, 1)))
    canvas.add(parts, centre, _heading(rng))


def boat(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    """A hull with a deckhouse, perhaps with outriggers and a wake that sweeps back."""
    angle, beam = _heading(rng), size * rng.uniform(0.07, 0.17)
    along, profile = (
        np.array([0.5, 0.38, 0.15, -0.42, -0.5]) * size,
        np.array([0.05, 0.6, 1, 1, 0.8]),
    )
    parts: list[Painted] = [(tube(along, profile * beam, 0, [beam / 4] * 5, 0.15, 2), _paint(rng))]
    for _ in range(rng.integers(1, 5)):
        wide = beam * (rng.uniform(0.6, 2) if rng.random() < 0.8 else rng.uniform(3, 6))
        deck = rectangle(
            [size * rng.uniform(-0.4, 0.2), 0],
            size * rng.uniform(0.02, 0.2) * min(1, 2 * beam / wide),
            wide,
            0,
        )
        parts.append((block(deck, beam * rng.uniform(0.5, 1.4), beam / 2), _paint(rng)))
    canvas.add(parts, centre, angle)
    if rng.random() < 0.7:
        bow = centre + turn(angle)[0] * size * rng.uniform(-0.2, 0.5)
        spread, foam = rng.uniform(0.2, 0.9), grey(rng, 120, 260)
        for heading in angle + np.pi + np.array([-spread, 0, spread]):
            for reach in rng.uniform(0, size * rng.uniform(0.4, 2), rng.integers(4, 14)):
                spot = bow + turn(heading + rng.normal(0, 0.06))[0] * reach
                length, width = rng.uniform([0.1, 0.01], [0.4, 0.08]) * size
                canvas.mark(rectangle(spot, length, width, heading), foam * rng.uniform(0.6, 1))


def helicopter(canvas: Canvas, centre: Floats, size: float, rng: Rng) -> None:
    along = np.array([0.3, 0.24, 0.1, -0.1, -0.2, -0.58]) * size
    radii = np.array([0.2, 0.75, 1, 0.9, 0.3, 0.15]) * size * rng.uniform(0.06, 0.09)
    colour = grey(rng, 50, 260) if rng.random() < 0.7 else colourful(rng)
    parts: list[Painted] = [
        (tube(along, radii, 0, [size * 0.1] * 6), colour),
        (
            block(
                rectangle([-0.45 * size, 0], size * 0.04, size * rng.uniform(0.05, 0.2), 0),
                size * 0.11,
                size * 0.1,
            ),
            colour,
        ),
    ]
    blades, first, paint = rng.integers(2, 7), _heading(rng), grey(rng, 45, 200)
    tips = (turn(first + blade * 2 * np.pi / blades)[0] * size / 2 for blade in range(blades))
    parts += [
        (block(bar(_ORIGIN, tip, size * 0.02), size * 0.24, size * 0.24), paint) for tip in tips
    ]
    canvas.add(parts, centre, _heading(rng))


ON_LAND: tuple[Distractor, ...] = (
    marking, marking, junction, junction, building, building, machinery, machinery, machinery,
    satellite_gate, satellite_gate, turbine, crane, boat, helicopter,
)  # fmt: skip
AT_SEA: tuple[Distractor, ...] = (boat, boat, boat, boat, turbine, satellite_gate, crane)
