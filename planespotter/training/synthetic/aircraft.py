"""Paint an airframe in a livery."""

import numpy as np

from planespotter.schemas.arrays import Floats
from planespotter.training.synthetic.airframes import Airframe, Surface
from planespotter.training.synthetic.canvas import Canvas, turn

Livery = dict[Surface, Floats]


def grey(rng: np.random.Generator, low: float, high: float) -> Floats:
    return rng.uniform(low, high) * rng.normal(1, 0.02, 3)


def bright_colour(rng: np.random.Generator) -> Floats:
    paints = [(30, 55, 150), (25, 35, 80), (190, 40, 40), (230, 120, 30), (235, 200, 50)]
    paints += [(40, 120, 80), (110, 180, 225), (35, 35, 40), (120, 50, 130), (70, 80, 190)]
    paints += [(140, 200, 60), (225, 70, 150), (240, 190, 70)]
    wash = rng.uniform(0, 0.4)
    return np.array(paints[rng.integers(len(paints))]) * (1 - wash) + 220 * wash


def pick_livery(
    airframe: Airframe, rng: np.random.Generator, ground: Floats | None = None
) -> Livery:
    """Some liveries come close to the colour of the `ground`, so that only shadows tell."""
    blend = ground * grey(rng, 0.8, 1.25) if ground is not None and rng.random() < 0.2 else None
    if rng.random() < airframe.family.military:
        body = grey(rng, 45, 215) * (
            rng.uniform([0.85, 0.9, 0.7], 1.05) if rng.random() < 0.3 else 1
        )
        body = body if blend is None else blend
        wing = engine = fin = body * rng.uniform(0.92, 1.08)
    else:
        white, accent = grey(rng, 205, 275), bright_colour(rng)
        body = accent if rng.random() < 0.25 else white
        wing = white if rng.random() < 0.5 else grey(rng, 125, 230)
        wing = wing if blend is None else blend
        engine = accent if rng.random() < 0.4 else white * rng.uniform(0.75, 1)
        fin = accent if rng.random() < 0.7 else white
        if rng.random() < 0.07:
            body = wing = accent
    patterned = rng.random() < 0.12 + 0.2 * airframe.family.military
    pattern = bright_colour(rng) if rng.random() < 0.3 else body * grey(rng, 0.35, 1.6)
    livery: Livery = {
        "wing": wing,
        "panel": wing * (rng.uniform(0.75, 1.08) if rng.random() < 0.8 else rng.uniform(0.5, 1.6)),
        "engine": engine,
        "body": body * rng.uniform(0.72, 1),
        "crown": body,
        "nose": body * (rng.uniform(0.2, 0.7) if rng.random() < 0.2 else 0.95),
        "rump": fin if rng.random() < 0.55 else body * 0.93,
        "glass": body * rng.uniform(0.25, 0.9),
        "fin": fin * rng.uniform(0.6, 1),
    }
    if patterned:
        livery["pattern"] = pattern
    return livery


def place(points: Floats, centre: Floats, length_px: float, angle: float) -> Floats:
    """Take an airframe's points to the ground, with the nose towards `angle`."""
    return centre + (([0.5, 0] - points[:, :2]) * length_px) @ turn(angle)


def paint(
    canvas: Canvas,
    airframe: Airframe,
    livery: Livery,
    centre: Floats,
    length_px: float,
    angle: float,
) -> Floats:
    """Draw the aircraft, and return its points as they appear."""
    sunward_side = float(turn(angle)[1] @ canvas.away_from_sun)
    seen = []
    for surface, face in airframe.faces:
        if surface not in livery:
            continue
        points = place(face, centre, length_px, angle)
        colour = livery[surface]
        if surface in ("wing", "panel"):  # wings tilt up, so one catches more sun
            colour = colour * (1 - 0.07 * sunward_side * np.sign(face[1, 1]))
        elif surface == "crown":  # the highlight on a round body lies towards the sun
            points = points - canvas.away_from_sun * 0.012 * length_px
        seen.append(canvas.raise_face(points, face[:, 2] * length_px, colour))
    return np.concatenate(seen)
