"""Paint schemes, in the proportions in which they are seen from above."""

import numpy as np

from planespotter.schemas.arrays import Floats
from planespotter.training.synthetic.airframes import Airframe, Part
from planespotter.training.synthetic.canvas import Painted

_PAINTS = np.array(
    [
        *[(35, 60, 150), (25, 35, 80), (50, 80, 185), (110, 175, 220), (35, 35, 42)] * 2,
        *[(190, 45, 45), (150, 35, 50), (230, 120, 40), (235, 200, 60)] * 2,
        *[(40, 120, 85), (120, 55, 130), (135, 200, 70), (220, 80, 145), (195, 165, 110)],
    ]
)
_CAMOUFLAGE = np.array(
    [(85, 100, 70), (150, 130, 95), (60, 70, 60), (125, 150, 175), (105, 85, 65)]
)
_SMALL_M = 20


def grey(rng: np.random.Generator, low: float, high: float) -> Floats:
    return rng.uniform(low, high) * rng.normal(1, 0.015, 3)


def colourful(rng: np.random.Generator) -> Floats:
    wash = rng.uniform(0.05, 0.45)
    return _PAINTS[rng.integers(len(_PAINTS))] * (1 - wash) + 190 * wash


def paint(airframe: Airframe, ground: Floats, rng: np.random.Generator) -> list[Painted]:
    """Return the parts with their colours. `ground` is the colour that camouflage is matched to."""
    military = airframe.type.kind in ("fighter", "military_large") or rng.random() < 0.05
    colours = _military(ground, rng) if military else _civil(airframe, ground, rng)
    accent = colours["fin"]
    mottling = rng.choice([0.015, 0.04, 0.09], p=[0.5, 0.35, 0.15])
    blotches = (
        colours["wing"] * rng.uniform(0.5, 1.5)
        if rng.random() < 0.5
        else _CAMOUFLAGE[rng.integers(5)]
    )
    camouflaged = military and rng.random() < 0.22
    # Both wings get the same scheme: bare metal in front, a darker wing box, and painted tips.
    wing = colours["wing"] * np.array([rng.uniform(0.95, 1.2), 1, rng.uniform(0.88, 1.15)])[:, None]
    wing = np.tile(wing, (4, 1, 1))
    wing[: rng.integers(1, 4), 1] *= rng.uniform(0.7, 1) if rng.random() < 0.5 else 1
    if rng.random() < 0.18:
        wing[rng.integers(2, 4) :] = accent if rng.random() < 0.7 else grey(rng, 200, 270)
    body = np.tile(colours["fuselage"], (7, 6, 1))
    if rng.random() < 0.4:
        body[rng.integers(5, 7) :] = accent
    if rng.random() < (0.2 if military or airframe.length_m > _SMALL_M else 0.5):
        body[:, [0, 5] if rng.random() < 0.6 else [0, 1, 4, 5]] = accent
    if rng.random() < (0.5 if military else 0.15):  # a radome, a cowling or a cover
        body[: rng.integers(1, 4)] = rng.choice([accent, grey(rng, 40, 130), grey(rng, 215, 280)])
    if rng.random() < 0.1:
        body[rng.integers(2, 5)] = colourful(rng) if rng.random() < 0.6 else grey(rng, 60, 280)
    painted: list[Painted] = []
    for name, solid in airframe.parts:
        shape = solid.faces.shape[:2]
        faces = {"wing": wing, "fuselage": body}.get(name, colours[name])
        faces = faces * rng.normal(1, mottling, (*shape, 1))
        if camouflaged:
            faces[rng.random(shape) < 0.4] = blotches
        painted.append((solid, faces))
    return painted


def plain(airframe: Airframe, rng: np.random.Generator) -> list[Painted]:
    """Return the parts in the commonest scheme: white, with a coloured fin."""
    white, accent = grey(rng, 225, 250), colourful(rng)
    colours = {"fin": accent, "glass": white * 0.4, "propeller": white * 0.3, "wing": white * 0.93}
    return [(solid, colours.get(name, white)) for name, solid in airframe.parts]


def _civil(airframe: Airframe, ground: Floats, rng: np.random.Generator) -> dict[Part, Floats]:
    white = grey(rng, max(185, min(float(ground.mean()) * 1.12, 245)), 300)
    accent = colourful(rng) if rng.random() < 0.8 else grey(rng, 60, 200)
    accent *= rng.uniform(0.25, 0.7) if rng.random() < 0.35 else 1  # navy, maroon and black
    airliner = airframe.type.kind in ("narrow_body", "wide_body")
    body = white if rng.random() < (0.76 if airliner else 0.86) else accent
    if rng.random() < 0.05:
        body = grey(rng, 110, 210)  # bare metal
    wing = white if rng.random() < (0.35 if airliner else 0.85) else white * rng.uniform(0.55, 0.92)
    if airliner and rng.random() < 0.25:
        wing = ground * grey(rng, 0.95, 1.35)
    if not airliner and body is accent and rng.random() < 0.45:
        wing = accent
    return {
        "fuselage": body,
        "wing": wing,
        "tailplane": wing if rng.random() < 0.7 else body,
        "fin": accent if rng.random() < 0.7 else white,
        "engine": accent
        if rng.random() < (0.4 if airliner else 0.15)
        else body * rng.uniform(0.8, 1),
        "glass": body * rng.uniform(0.1, 0.9),
        "store": body,
        "propeller": grey(rng, 50, 150),
    }


def _military(ground: Floats, rng: np.random.Generator) -> dict[Part, Floats]:
    choice = rng.random()
    if choice < 0.15:
        body = _CAMOUFLAGE[rng.integers(len(_CAMOUFLAGE))] * rng.uniform(0.8, 1.3)
    elif choice < 0.25:
        body = ground * grey(rng, 1.1, 1.4) ** rng.choice([-1, 1])
    else:
        body = grey(rng, 55, 255) * [rng.uniform(0.88, 1), 1, rng.uniform(1, 1.08)]
    return {
        "fuselage": body * rng.uniform(0.95, 1.1),
        "wing": body,
        "tailplane": body,
        "fin": colourful(rng) if rng.random() < 0.12 else body * rng.uniform(0.7, 1),
        "engine": body * rng.uniform(0.7, 1.2),
        "glass": grey(rng, 30, 110) if rng.random() < 0.6 else grey(rng, 180, 290),
        "store": body * rng.uniform(0.8, 1.3),
        "propeller": grey(rng, 40, 110),
    }
