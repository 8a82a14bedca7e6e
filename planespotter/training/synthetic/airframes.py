"""Build an aircraft's solids from a real type's dimensions and layout.

The table gives the length, the span and where things are. The proportions that it lacks, such as
the sweep and the fuselage's width, are drawn from the range that the type's kind has.
"""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from planespotter.schemas.arrays import Floats
from planespotter.schemas.kinds import Kind
from planespotter.training.synthetic.solids import Solid, aerofoil, plate, tube

Part = Literal["fuselage", "wing", "tailplane", "fin", "engine", "glass", "store", "propeller"]
Range = tuple[float, float]


class AircraftType(BaseModel, frozen=True):
    """A row of `types.csv`, which recipes/derive_types.py makes."""

    icao: str
    kind: Kind
    weight: float
    length_m: float
    span_m: float
    propeller: bool
    engines: int
    engines_at: str
    wing: str
    planform: str
    tail: str
    fins: int
    tip_tanks: bool
    canards: bool


class _Proportions(NamedTuple):
    """All but the sweep and the taper are shares of the length."""

    width: Range
    nose: Range
    root_at: Range
    root_chord: Range
    taper: Range
    sweep_deg: Range
    tail_span: Range


# fmt: off
_PROPORTIONS = {
    #                          width           nose          root at       root chord    taper         sweep     tail span
    "light":     _Proportions((0.120, 0.165), (0.14, 0.24), (0.19, 0.28), (0.18, 0.24), (0.55, 1.00), (0, 3),   (0.38, 0.50)),
    "twin":      _Proportions((0.110, 0.145), (0.20, 0.28), (0.27, 0.35), (0.16, 0.23), (0.40, 0.70), (0, 5),   (0.36, 0.52)),
    "commuter":  _Proportions((0.082, 0.125), (0.11, 0.16), (0.34, 0.42), (0.10, 0.14), (0.45, 0.70), (1, 6),   (0.26, 0.36)),
    "transport": _Proportions((0.105, 0.150), (0.10, 0.15), (0.31, 0.38), (0.13, 0.18), (0.40, 0.60), (0, 9),   (0.38, 0.54)),
    "small jet": _Proportions((0.100, 0.125), (0.18, 0.25), (0.38, 0.46), (0.16, 0.21), (0.30, 0.45), (2, 16),  (0.36, 0.45)),
    "business":  _Proportions((0.088, 0.130), (0.15, 0.22), (0.34, 0.44), (0.18, 0.26), (0.20, 0.35), (20, 37), (0.32, 0.42)),
    "regional":  _Proportions((0.072, 0.100), (0.09, 0.13), (0.40, 0.48), (0.14, 0.20), (0.18, 0.28), (25, 34), (0.24, 0.32)),
    "airliner":  _Proportions((0.085, 0.115), (0.09, 0.13), (0.31, 0.38), (0.16, 0.21), (0.15, 0.24), (26, 30), (0.31, 0.39)),
    "wide body": _Proportions((0.086, 0.105), (0.09, 0.13), (0.28, 0.35), (0.18, 0.24), (0.10, 0.22), (32, 41), (0.29, 0.37)),
    "airlifter": _Proportions((0.095, 0.135), (0.10, 0.14), (0.26, 0.33), (0.18, 0.24), (0.22, 0.38), (25, 34), (0.28, 0.40)),
    "bomber":    _Proportions((0.060, 0.088), (0.09, 0.15), (0.20, 0.33), (0.17, 0.24), (0.25, 0.42), (35, 39), (0.30, 0.36)),
    "trainer":   _Proportions((0.100, 0.150), (0.25, 0.36), (0.38, 0.48), (0.18, 0.26), (0.35, 0.60), (2, 26),  (0.32, 0.42)),
    "fighter":   _Proportions((0.110, 0.210), (0.36, 0.46), (0.40, 0.52), (0.26, 0.38), (0.15, 0.36), (26, 50), (0.33, 0.48)),
    "swing":     _Proportions((0.090, 0.190), (0.30, 0.42), (0.32, 0.46), (0.26, 0.36), (0.14, 0.25), (55, 68), (0.30, 0.46)),
    "delta":     _Proportions((0.095, 0.150), (0.30, 0.40), (0.33, 0.44), (0.44, 0.56), (0.03, 0.12), (52, 62), (0.00, 0.00)),
}
# fmt: on
_POINTED = ("trainer", "fighter", "swing", "delta")
_WING_STRIPS = (0, 0.12, 0.7, 1)  # the leading edge, the wing box and the flaps


@dataclass(frozen=True)
class Airframe:
    """One aircraft, centred on the origin with its nose towards +x."""

    type: AircraftType
    parts: list[tuple[Part, Solid]]
    shaded: list[tuple[Solid, Solid]]
    """Each flat part, with a part that may throw a shadow on it."""
    length_m: float
    span_m: float


@cache
def types_of(kind: Kind) -> list[AircraftType]:
    with (files(__package__) / "types.csv").open() as table:
        return [
            AircraftType.model_validate(row) for row in csv.DictReader(table) if row["kind"] == kind
        ]


def pick_type(kind: Kind, rng: np.random.Generator) -> AircraftType:
    """Return a type of that kind, as often as such a type is seen."""
    odds = np.cumsum([each.weight for each in types_of(kind)])
    return types_of(kind)[np.searchsorted(odds, rng.random() * odds[-1])]


def build_airframe(spec: AircraftType, rng: np.random.Generator) -> Airframe:
    family, length = _family(spec, rng), spec.length_m
    shape = _Shape(spec, family, *(rng.uniform(*each) for each in _PROPORTIONS[family]))
    fuselage, glass = _fuselage(shape, rng)
    wing = _wing(shape, rng)
    tailplanes, fins = _tail(shape, rng)
    paired: list[tuple[Part, Solid]] = [
        ("wing", wing),
        *(("tailplane", each) for each in tailplanes),
    ]
    paired += _engines(shape, wing, rng)
    if spec.tip_tanks or (spec.kind == "fighter" and rng.random() < 0.4):
        x, y, z = _leading_edge(wing, 1 if spec.tip_tanks else rng.uniform(0.3, 1))
        along = x + np.array([0.11, 0.03, -0.08, -0.15]) * length
        radii = np.array([0.2, 1, 1, 0.2]) * length * rng.uniform(0.008, 0.02)
        paired.append(("store", tube(along, radii, y, [z - 0.3] * 4, sides=2)))
    parts: list[tuple[Part, Solid]] = [("fuselage", fuselage), ("glass", glass)]
    parts += [("fin", fin) for fin in fins]
    parts += [(name, side) for name, solid in paired for side in (solid, solid.mirrored)]
    if spec.propeller and spec.engines_at == "nose":
        parts.append(("propeller", _propeller(length * 0.48, 0, shape.axis_m, 0.95, rng)))
    shaded = [(side, fuselage) for side in (wing, wing.mirrored) if spec.wing != "high"]
    shaded += [(side, fins[0]) for each in tailplanes[:1] for side in (each, each.mirrored)]
    points = np.concatenate([solid.hull for _, solid in parts])
    return Airframe(spec, parts, shaded, *np.ptp(points[:, :2], axis=0))


class _Shape(NamedTuple):
    """A type, and the proportions that were drawn for it."""

    spec: AircraftType
    family: str
    width: float
    nose: float
    root_at: float
    root_chord: float
    taper: float
    sweep_deg: float
    tail_span: float

    @property
    def radius_m(self) -> float:
        return self.width * self.spec.length_m / 2

    @property
    def axis_m(self) -> float:
        """The height of the fuselage's axis."""
        return min(self.radius_m, self.spec.length_m * 0.06) * 1.5 + 0.4

    def x[Share: (float, Floats)](self, share: Share) -> Share:
        """Return the place that is this share of the length behind the nose."""
        return (0.5 - share) * self.spec.length_m


def _family(spec: AircraftType, rng: np.random.Generator) -> str:
    if spec.propeller:
        if spec.kind == "military_large":
            return "bomber" if spec.planform == "swept" else "transport"
        if spec.length_m >= 18:
            return "commuter"
        return "twin" if spec.engines > 1 or spec.length_m > 12 else "light"
    if spec.kind == "business_jet":
        return "small jet" if spec.planform == "straight" else "business"
    if spec.kind == "fighter" or (
        spec.span_m < 0.82 * spec.length_m and spec.engines_at in ("fuselage", "tail")
    ):
        if spec.planform == "straight" and spec.span_m > 0.7 * spec.length_m:
            return "trainer"
        if spec.tail == "none" or (spec.canards and spec.planform == "delta"):
            return "delta"
        return "swing" if spec.planform == "swing" or rng.random() < 0.12 else "fighter"
    if spec.engines_at == "hips":
        return "regional"
    if spec.kind == "military_large" and (spec.engines > 2 or spec.engines_at != "wings"):
        return "airlifter" if spec.wing == "high" and spec.engines == 4 else "bomber"
    return "wide body" if spec.kind == "wide_body" else "airliner"


def _fuselage(shape: _Shape, rng: np.random.Generator) -> tuple[Solid, Solid]:
    """Return the body, and its windscreen or canopy."""
    nose, pointed, small = shape.nose, shape.family in _POINTED, shape.family in ("light", "twin")
    waist = rng.uniform(0.4, 0.55) if small else rng.uniform(0.66, 0.8)
    end = rng.uniform(0.45, 0.85) if pointed else rng.uniform(0.12, 0.28)
    along = np.array([0, nose * 0.18, nose * 0.55, nose, (nose + waist) / 2, waist, 0.87, 0.98])
    front = (0.03, 0.27, 0.5) if pointed else (0.3, 0.62, 0.85) if small else (0.14, 0.52, 0.86)
    radii = np.array([*front, rng.uniform(0.6, 1) if pointed else 1, 1, 1, 0, end])
    radii[6] = np.interp(0.87, along[[5, 7]], [1, end]) * (0.9 if small else 1.12)
    radii *= shape.radius_m
    tall = min(1.1, 0.06 * shape.spec.length_m / shape.radius_m) if pointed else 1.05
    heights = shape.axis_m + (shape.radius_m - radii) * np.where(along > waist, 0.7, -0.2) * (
        not pointed
    )
    span = nose * np.array(
        (0.4, 0.6, 0.95) if pointed else (0.85, 1.05, 1.3) if small else (0.3, 0.38, 0.46)
    )
    girth = np.interp(span, along, radii)
    top = np.interp(span, along, heights) + girth * tall * 0.75
    return (
        tube(shape.x(along), radii, 0, heights, tall),
        tube(shape.x(span), girth * [0.4, 0.62, 0.5], 0, top, sides=2),
    )


def _wing(shape: _Shape, rng: np.random.Generator) -> Solid:
    length, radius, sweep = shape.spec.length_m, shape.radius_m, np.radians(shape.sweep_deg)
    root, chord = shape.x(shape.root_at), shape.root_chord * length
    tip_chord, high = chord * shape.taper, shape.spec.wing == "high"
    reach = shape.spec.span_m / 2 - radius
    if shape.family in _POINTED[1:]:  # a wing that is swept further back is shorter
        reach = min(reach, (root + length * 0.42 - tip_chord) / np.tan(sweep))
    setback = min(reach * np.tan(sweep), root + length * 0.45 - tip_chord)
    kink = rng.uniform(0.25, 0.42)
    shares = np.array([0, kink, (1 + kink) / 2, 0.97, 1])
    chords = chord + (tip_chord - chord) * shares
    if sweep > 0.3 and shape.family not in (*_POINTED, "bomber", "airlifter"):
        # An airliner's trailing edge runs straight out to a kink, and only then sweeps back.
        at_kink = max(chord - setback * kink * rng.uniform(0.8, 1), tip_chord * 1.6)
        chords[1:] = np.interp(shares[1:], [kink, 1], [at_kink, tip_chord])
    elif sweep < 0.15 and rng.random() < 0.6:
        chords[1:] = np.interp(shares[1:], [kink, 1], [chord, tip_chord])
    x = root - setback * shares - (chords[0] - chords) * (0.25 if sweep < 0.15 else 0)
    x[-1] -= chords[-1] * 0.3
    chords[-1] *= 0.65
    y = radius + reach * shares
    y[0] = 0 if high else radius * 0.85
    dihedral = (
        rng.uniform(-0.05, 0.03) if high or shape.family in _POINTED else rng.uniform(0.06, 0.12)
    )
    level = shape.axis_m + radius * (1.08 if high else -0.55) * (
        0.4 if shape.family in _POINTED else 1
    )
    return aerofoil(
        np.column_stack([x, y, level + dihedral * reach * shares]), chords, _WING_STRIPS
    )


def _leading_edge(wing: Solid, share: float) -> Floats:
    edge = np.vstack([wing.faces[:, 0, 0], wing.faces[-1, 0, 1]])
    return np.array([np.interp(share * edge[-1, 1], edge[:, 1], axis) for axis in edge.T])


def _tail(shape: _Shape, rng: np.random.Generator) -> tuple[list[Solid], list[Solid]]:
    """Return one side's tailplane, canard and strake, as it has them, and the fins."""
    spec, length, pointed = shape.spec, shape.spec.length_m, shape.family in _POINTED
    straight = shape.sweep_deg < 12
    top = shape.axis_m + shape.radius_m * 0.5 + length * rng.uniform(0.13, 0.19)
    chord = length * (rng.uniform(0.15, 0.2) if pointed else rng.uniform(0.09, 0.135))
    tip_chord = chord * (rng.uniform(0.5, 0.85) if straight else rng.uniform(0.28, 0.42))
    half_span = shape.tail_span * length / 2
    setback = half_span * np.tan(np.radians(min(shape.sweep_deg + rng.uniform(3, 9), 50)))
    root = shape.x(rng.uniform(0.94 if straight else 0.98, 1)) + max(chord, setback + tip_chord)
    base = shape.axis_m + shape.radius_m * (0 if pointed else 0.6)
    z = {"T-tail": top, "cruciform": (top + base) / 2}.get(spec.tail, base)
    planes = []
    if half_span:
        planes.append(
            aerofoil(
                [[root, 0, z], [root - setback, half_span, z]], [chord, tip_chord], (0, 0.65, 1)
            )
        )
    if spec.canards or (pointed and rng.random() < 0.5):
        front = shape.x(shape.root_at - rng.uniform(0.12, 0.22))
        out = shape.radius_m * rng.uniform(1.1, 2.6 if spec.canards else 1.6)
        back = length * (0.08 if spec.canards else 0.24)
        edge = [[front, 0, shape.axis_m], [front - back, out, shape.axis_m]]
        planes.append(aerofoil(edge, [back * 1.2, back * 0.3]))
    apart = shape.radius_m * 0.8 if pointed else half_span * 0.9
    xs = shape.x(np.array([rng.uniform(0.72, 0.8), 0.91, 0.99, 0.96]))
    fins = [
        plate(
            np.column_stack(
                [xs, np.array([1, 1.15, 1.15, 1]) * y + [0.02, 0, 0, -0.02], [base, top, top, base]]
            )
        )
        for y in ([apart, -apart] if spec.fins == 2 else [0])
    ]
    return planes, fins


def _engines(shape: _Shape, wing: Solid, rng: np.random.Generator) -> list[tuple[Part, Solid]]:
    """Return one side's nacelles, and their propellers."""
    spec, length, radius = shape.spec, shape.spec.length_m, shape.radius_m
    profile = np.array([0, 0.2, 0.65, 1])
    if spec.engines_at == "hips" or (spec.kind == "business_jet" and spec.engines > 1):
        girth = radius * rng.uniform(0.42, 0.6)
        along = shape.x(
            rng.uniform(0.62, 0.7)
            + (shape.family == "regional") * 0.05
            + profile * rng.uniform(0.11, 0.18)
        )
        radii = girth * np.array([0.85, 1, 1, 0.6])
        return [
            (
                "engine",
                tube(
                    along, radii, radius + girth * 0.9, [shape.axis_m + radius * 0.5] * 4, sides=3
                ),
            )
        ]
    if spec.engines_at != "wings":
        return []
    pairs, parts = min(spec.engines // 2, 2), list[tuple[Part, Solid]]()
    inner = rng.uniform(0.25, 0.33) if spec.propeller or pairs == 2 else rng.uniform(0.29, 0.35)
    size = length * (
        rng.uniform(0.2, 0.3)
        if shape.family == "twin"
        else rng.uniform(0.15, 0.2)
        if spec.propeller
        else rng.uniform(0.095, 0.13)
    )
    girth = (
        radius
        * rng.uniform(0.48, 0.64)
        * (0.75 if pairs == 2 or (spec.propeller and length > 18) else 1)
    )
    for share in (inner, inner * rng.uniform(1.8, 2.2))[:pairs]:
        x, y, z = _leading_edge(wing, share)
        front = x + size * (0.55 if spec.propeller else 0.85)
        z += girth * (0.3 if spec.propeller and spec.wing != "high" else -1.1)
        radii = girth * np.array([0.45 if spec.propeller else 0.9, 1, 1, 0.5])
        parts.append(
            ("engine", tube(front - profile * size, radii, y, [max(z, girth)] * 4, sides=3))
        )
        if spec.propeller:
            parts.append(("propeller", _propeller(front, y, z, min(length * 0.09, 2), rng)))
    return parts


def _propeller(x: float, y: float, z: float, radius: float, rng: np.random.Generator) -> Solid:
    reach = radius * rng.uniform(0.3, 1)
    return plate(
        [[x, y - reach, z], [x, y + reach, z], [x - 0.05, y + reach, z], [x - 0.05, y - reach, z]]
    )
