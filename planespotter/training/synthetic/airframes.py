"""The shapes of aircraft, as flat faces in three dimensions.

Axes are in fuselage lengths: x runs from the nose (0) to the tail (1), y to the side, z up.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from planespotter.schemas.arrays import Floats

Range = tuple[float, float]
Surface = Literal[
    "wing", "panel", "engine", "body", "crown", "nose", "rump", "glass", "fin", "pattern"
]
Face = tuple[Surface, Floats]


@dataclass(frozen=True)
class Family:
    """The proportions of a kind of aircraft. All but the length are shares of the length."""

    name: str
    frequency: float
    length_m: Range
    span: Range
    girth: Range
    root_at: Range
    root_chord: Range
    tip_chord: Range
    sweep_deg: Range
    tail_span: Range
    wing_engines: tuple[int, ...] = (0,)
    rear_engines: bool = False
    high_wing: float = 0.0
    military: float = 0.0
    nose: float = 0.1


# fmt: off
FAMILIES = (
    #      name        freq  length    span          girth          root at       root chord    tip chord     sweep     tail span
    Family("airliner", 0.29, (30, 75), (0.80, 1.06), (0.080, 0.115), (0.30, 0.39), (0.16, 0.23), (0.02, 0.045), (26, 39), (0.29, 0.38), (2, 2, 2, 4), military=0.08),
    Family("regional", 0.09, (26, 47), (0.66, 0.88), (0.072, 0.100), (0.39, 0.48), (0.14, 0.20), (0.03, 0.05), (24, 34), (0.24, 0.32), rear_engines=True),
    Family("business", 0.14, (12, 31), (0.86, 1.08), (0.090, 0.130), (0.36, 0.46), (0.17, 0.25), (0.04, 0.08), (3, 37), (0.33, 0.43), rear_engines=True, nose=0.16),
    Family("turboprop", 0.10, (10, 33), (0.90, 1.30), (0.085, 0.125), (0.28, 0.42), (0.10, 0.18), (0.05, 0.08), (0, 6), (0.27, 0.42), (2, 2, 2, 4), high_wing=0.6, military=0.2, nose=0.14),
    Family("light", 0.15, (7, 11), (1.15, 1.55), (0.100, 0.155), (0.15, 0.31), (0.17, 0.23), (0.10, 0.18), (0, 4), (0.36, 0.52), (0, 0, 0, 2), high_wing=0.55, nose=0.14),
    Family("fighter", 0.09, (12, 22), (0.56, 0.84), (0.100, 0.200), (0.35, 0.50), (0.25, 0.40), (0.05, 0.11), (24, 48), (0.33, 0.48), military=0.9, nose=0.38),
    Family("delta", 0.04, (14, 44), (0.44, 0.85), (0.090, 0.150), (0.33, 0.45), (0.28, 0.52), (0.02, 0.07), (48, 64), (0.15, 0.40), military=0.9, nose=0.33),
    Family("transport", 0.05, (23, 40), (1.05, 1.40), (0.115, 0.155), (0.30, 0.38), (0.14, 0.19), (0.07, 0.10), (0, 10), (0.38, 0.54), (2, 4, 4), high_wing=0.9, military=0.85),
    Family("airlifter", 0.05, (42, 76), (0.88, 1.18), (0.070, 0.135), (0.22, 0.33), (0.17, 0.23), (0.05, 0.08), (25, 37), (0.28, 0.40), (4,), high_wing=0.9, military=0.85),
)
# fmt: on


@dataclass(frozen=True)
class Airframe:
    """One aircraft's faces, in the order to paint them."""

    family: Family
    length_m: float
    faces: list[Face]

    @property
    def points(self) -> Floats:
        return np.concatenate([face for _, face in self.faces])


def pick_family(rng: np.random.Generator) -> Family:
    return FAMILIES[rng.choice(len(FAMILIES), p=[family.frequency for family in FAMILIES])]


def design(family: Family, rng: np.random.Generator) -> Airframe:
    """Make up one aircraft of a family."""
    radius = rng.uniform(*family.girth) / 2
    high_wing = rng.random() < family.high_wing
    body_z = min(radius * 2, 0.11)
    sweep = np.radians(rng.uniform(*family.sweep_deg))
    wings = _wings(family, radius, body_z * (1.3 if high_wing else 0.8), sweep, rng)
    body = _body(family, radius, body_z, rng)
    if family.rear_engines:
        pod = _pod(
            rng.uniform(0.66, 0.75), radius * 1.7, body_z, rng.uniform(0.11, 0.17), radius / 2
        )
        body += _both_sides("engine", pod)
    tailplane, fin = _tail(family, body_z, sweep, rng)
    middle = body + wings if high_wing else wings + body
    faces = middle + tailplane if family.rear_engines else tailplane + middle
    length_m = rng.uniform(*family.length_m)
    return Airframe(family, length_m, [*faces, *_pattern(faces, rng.spawn(1)[0]), fin])


def _pattern(faces: list[Face], rng: np.random.Generator) -> list[Face]:
    """Return patches of camouflage or of a second colour, which few liveries paint."""
    painted = [face for surface, face in faces if surface in ("wing", "crown")]
    patches: list[Face] = []
    for index in rng.integers(len(painted), size=rng.integers(3, 10)):
        face, shrink = painted[index], rng.uniform(0.3, 0.6)
        patches.append(("pattern", face * shrink + face[rng.integers(len(face))] * (1 - shrink)))
    return patches


def _both_sides(surface: Surface, face: Floats) -> list[Face]:
    return [(surface, face), (surface, face * [1, -1, 1])]


def _flat(points: list[tuple[float, float]] | Floats, z: float) -> Floats:
    return np.column_stack([points, np.full(len(points), z)])


def _pod(x: float, y: float, z: float, length: float, radius: float) -> Floats:
    along, across = np.array([[0, 0.65, 1, 1, 0.65, 0], [1, 1, 0.5, -0.5, -1, -1]])
    return _flat(np.column_stack([x + along * length, y + across * radius]), z)


def _wings(
    family: Family, radius: float, z: float, sweep: float, rng: np.random.Generator
) -> list[Face]:
    half_span = rng.uniform(*family.span) / 2
    root, chord = rng.uniform(*family.root_at), rng.uniform(*family.root_chord)
    tip_chord = rng.uniform(*family.tip_chord)
    tip = min(root + (half_span - radius) * np.tan(sweep), 0.97 - tip_chord)
    kink = rng.uniform(0.25, 0.4)
    straight_edge = (root + chord) * (1 - kink) + (tip + tip_chord) * kink
    kink_x = min(straight_edge, root + chord + rng.uniform(0, 0.03))
    edges = [(root, 0), (root, radius), (tip, half_span), (tip + tip_chord, half_span)]
    edges += [
        (kink_x, radius + kink * (half_span - radius)),
        (root + chord, radius),
        (root + chord, 0),
    ]
    wing = _flat(edges, z)
    wing[2:4, 2] += rng.uniform(0, 0.035)

    faces: list[Face] = []
    pairs = rng.choice(family.wing_engines) // 2
    inner = rng.uniform(0.22, 0.32)
    length = rng.uniform(0.08, 0.12) if sweep > 0.25 else rng.uniform(0.12, 0.19)
    pod_radius = radius * rng.uniform(0.45, 0.65) * (0.75 if pairs == 2 else 1)
    for share in (inner, inner * 2.1)[:pairs]:
        x, y, _ = wing[1] + share * (wing[2] - wing[1])
        faces += _both_sides("engine", _pod(x - 0.75 * length, y, z * 0.6, length, pod_radius))
    faces += _both_sides("wing", wing)
    panel = wing[1:6]
    if rng.random() < 0.6:
        shrink = rng.uniform(0.55, 0.85)
        faces += _both_sides("panel", panel * shrink + panel.mean(axis=0) * (1 - shrink))
    return faces


def _body(family: Family, radius: float, z: float, rng: np.random.Generator) -> list[Face]:
    nose = family.nose * rng.uniform(0.8, 1.3)
    pointed = family.nose > 0.3
    waist = rng.uniform(0.38, 0.5) if family.name == "light" else rng.uniform(0.66, 0.8)
    end = rng.uniform(0.5, 0.8) if pointed else rng.uniform(0.12, 0.3)
    along = np.array([0, nose * 0.2, nose * 0.55, nose, waist, rng.uniform(0.95, 1)])
    across = radius * np.array([0.12, *((0.3, 0.5) if pointed else (0.5, 0.85)), 1, 1, end])
    side = np.column_stack([along, across])
    body = _flat(np.concatenate([side, side[::-1] * [1, -1]]), z)
    crown = body * [0.96, rng.uniform(0.45, 0.75), 1.25] + [0.02, 0, 0]
    canopy = 0.12 if pointed else 0.06 if family.name == "light" else 0.012
    glass = _pod(nose * (1.2 if family.name == "light" else 0.4), 0, z * 1.2, canopy, radius * 0.45)
    rump = body[4:8].copy()
    rump[[0, 3]] += (rump[[1, 2]] - rump[[0, 3]]) * rng.uniform(0, 0.6)
    tip = np.concatenate([body[:3], body[-3:]])
    return [("body", body), ("crown", crown), ("nose", tip), ("rump", rump), ("glass", glass)]


def _tail(
    family: Family, z: float, wing_sweep: float, rng: np.random.Generator
) -> tuple[list[Face], Face]:
    half_span = rng.uniform(*family.tail_span) / 2
    chord = rng.uniform(0.14, 0.2) if family.nose > 0.3 else rng.uniform(0.08, 0.125)
    tip_chord = chord * rng.uniform(0.3, 0.5 if wing_sweep > 0.25 else 0.8)
    setback = half_span * np.tan(min(wing_sweep + rng.uniform(0.05, 0.2), 0.9))
    root = rng.uniform(0.97, 1.01) - max(chord, setback + tip_chord)
    top = z + rng.uniform(0.11, 0.19)
    on_fin = family.rear_engines or rng.random() < family.high_wing / 2
    tip = root + setback
    edges = [(root, 0), (tip, half_span), (tip + tip_chord, half_span), (root + chord, 0)]
    fin = np.array([[0.78, 0, z], [0.92, 0.006, top], [0.99, 0, top], [0.96, -0.012, z]])
    return _both_sides("wing", _flat(edges, top if on_fin else z)), ("fin", fin)
