"""Park synthetic aircraft as real ones park, among distractors, on real or generated ground."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.kinds import KINDS, Kind
from planespotter.training.pictures import Picture, hull
from planespotter.training.synthetic import distractors, ground, liveries
from planespotter.training.synthetic.airframes import Airframe, build_airframe, pick_type
from planespotter.training.synthetic.canvas import Canvas
from planespotter.training.synthetic.solids import bar, block, disc, rectangle, turn

SIDE_PX = 384
Rng = np.random.Generator

# Each kind of airfield: how often it is drawn, its typical aircraft's size in metres, and its mix.
_AIRFIELDS: tuple[tuple[float, float, Sequence[Kind]], ...] = (
    (0.22, 11, ("light",) * 7 + ("turboprop", "business_jet")),
    (0.20, 19, ("business_jet",) * 4 + ("turboprop", "turboprop", "light")),
    (0.28, 42, ("narrow_body",) * 5 + ("wide_body", "wide_body", "turboprop")),
    (0.16, 16, ("fighter",) * 6 + ("turboprop",)),
    (0.14, 40, ("military_large",) * 5 + ("wide_body", "fighter")),
)
_TYPICAL_PX = (22, 68)
_TRIES_FOR_FLAT_GROUND = 24
_MOST_ROUGHNESS = 60  # of ground on which an aircraft is still plain to see


class _Parking:
    """The ground that is taken, in a mask with a cell for every other pixel."""

    def __init__(self, taken_px: Floats, gsd_m: float) -> None:
        self._taken, self._cell_m = np.zeros((SIDE_PX // 2,) * 2, np.uint8), 2 * gsd_m
        for box in taken_px * gsd_m:
            self.claim(boxes.corners(box))

    def claim(self, *shapes: Floats) -> bool:
        """Take the ground under convex shapes, in metres, if all of it is free."""
        wanted = np.zeros_like(self._taken)
        for shape in shapes:
            cv2.fillConvexPoly(wanted, (shape / self._cell_m).round().astype(np.int32), 1)
        if not cv2.hasNonZero(wanted) or cv2.hasNonZero(wanted & self._taken):
            return False
        self._taken |= wanted
        return True


def render_picture(backdrop: Picture | None, rng: Rng, texture: Pixels | None = None) -> Picture:
    """Render aircraft on a backdrop of SIDE_PX, keeping its labels, or on a new apron."""
    _, typical_m, mix = _AIRFIELDS[rng.choice(len(_AIRFIELDS), p=[each[0] for each in _AIRFIELDS])]
    gsd_m = typical_m / np.exp(rng.uniform(*np.log(_TYPICAL_PX)))
    generated = backdrop is None
    backdrop = backdrop or Picture.empty(ground.bare_ground(SIDE_PX, rng, texture))
    canvas, parking = Canvas(backdrop.pixels, gsd_m, rng), _Parking(backdrop.boxes, gsd_m)
    grain, soil = rng.uniform(0, 2 * np.pi), backdrop.pixels[::16, ::16].mean(axis=(0, 1))
    if generated:
        ground.mark_apron(canvas, soil, grain, rng)
    roughness = _roughness(backdrop.pixels)
    outlines, poses, kinds = [], [], []
    for _ in range(rng.integers(6, 12)):
        starts = (
            rng.uniform(0.1, 0.9, (1 if generated else rng.integers(1, _TRIES_FOR_FLAT_GROUND), 2))
            * SIDE_PX
        )
        start = starts[roughness[tuple(starts.astype(int).T[::-1])].argmin()] * gsd_m
        row = _row(mix[int(rng.integers(len(mix)))], start, grain, rng)
        for airframe, centre, angle in row:
            column, line = (centre / gsd_m).astype(int)
            if not 0 <= min(column, line) <= max(column, line) < SIDE_PX:
                break
            busy = roughness[line, column] > _MOST_ROUGHNESS
            if busy or not parking.claim(*_footprint(airframe, centre, angle)):
                continue
            _service(canvas, airframe, centre, angle, rng)
            # A fleet shares a livery, which the same seed gives.
            painter = np.random.default_rng(int(start[0] * 1e3)) if start[1] % 1 < 0.4 else rng
            painted = liveries.paint(airframe, soil, painter)
            outlines.append(hull(canvas.add(painted, centre, angle, airframe.shaded)))
            poses.append([angle, airframe.length_m / gsd_m, airframe.span_m / gsd_m])
            kinds.append(KINDS.index(airframe.type.kind))
    others = _scatter(
        canvas, parking, distractors.ON_LAND, typical_m, int(rng.integers(2, 10)), rng
    )
    pixels = canvas.finish()
    if rng.random() < 0.05:
        pixels = ground.clouded(pixels, rng, 0.6)
    rendered = Picture.of(pixels, outlines, poses, kinds, others, gsd_m).with_labels_of(backdrop)
    return rendered.cut_to_frame()


def render_distractors(backdrop: Pixels | None, rng: Rng) -> Picture:
    """Render distractors alone, on aircraft-free ground of SIDE_PX or else at sea."""
    canvas = Canvas(ground.sea(SIDE_PX, rng) if backdrop is None else backdrop, 1, rng)
    choices = distractors.AT_SEA if backdrop is None else distractors.ON_LAND
    typical = np.exp(rng.uniform(*np.log(_TYPICAL_PX)))
    others = _scatter(canvas, _Parking(np.empty((0, 4)), 1), choices, typical, 30, rng)
    pixels = canvas.finish()
    pixels = ground.clouded(pixels, rng, 1) if rng.random() < 0.3 else pixels
    return replace(Picture.empty(pixels), distractors=others)


def _roughness(pixels: Pixels) -> Floats:
    """Return how busy the ground is round each pixel. Aircraft park where it is not."""
    return np.asarray(
        cv2.blur(np.abs(cv2.Laplacian(pixels[..., 1], cv2.CV_32F, ksize=3)), (41, 41))
    )


def _scatter(
    canvas: Canvas,
    parking: _Parking,
    choices: Sequence[distractors.Distractor],
    typical_m: float,
    count: int,
    rng: Rng,
) -> Floats:
    """Add distractors on free ground, and return their boxes in pixels."""
    placed: list[Floats] = [np.empty((0, 4))]
    for _ in range(count):
        centre, size = rng.uniform(0, canvas.side_m, 2), typical_m * rng.uniform(0.5, 1.3)
        if parking.claim(disc(centre, size * 0.75, 8)):
            choices[int(rng.integers(len(choices)))](canvas, centre, size, rng)
            placed.append(boxes.from_centres(centre, np.full(2, size))[None] / canvas.gsd_m)
    return np.concatenate(placed)


def _footprint(airframe: Airframe, centre: Floats, angle: float) -> Iterator[Floats]:
    """Yield its fuselage, wings and tailplane, between which another's wing may reach."""
    for name, solid in airframe.parts:
        if name in ("fuselage", "wing", "tailplane"):
            flat = cv2.convexHull(solid.hull[:, :2].astype(np.float32))[:, 0]
            yield centre + flat * 0.93 @ turn(angle)


def _row(
    kind: Kind, start: Floats, grain: float, rng: Rng
) -> Iterator[tuple[Airframe, Floats, float]]:
    """Yield aircraft side by side, in echelon, or in two rows whose wings interlock."""
    angle = grain + rng.integers(4) * np.pi / 2 if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    slant = rng.uniform(-0.8, 0.8) if rng.random() < 0.3 else 0
    small, mixed = kind in ("light", "fighter"), rng.random() < (0.2 if kind == "fighter" else 0.7)
    gap = rng.uniform(1.02, 1.2) if rng.random() < 0.6 else rng.uniform(1.2, 1.9)
    opposed = (
        rng.choice([-1, 1]) * rng.uniform(0.45, 0.9)
        if rng.random() < (0.35 if small else 0.15)
        else 0
    )
    if (slant or opposed) and rng.random() < 0.4:  # each wing reaches behind its neighbour's
        gap = rng.uniform(0.65, 1)
    airframe, place = build_airframe(pick_type(kind, rng), rng), start
    for index in range(rng.choice([1, 1, 2, 4, 6, 10] if small else [1, 1, 1, 2, 3, 5, 7])):
        if index and mixed:
            airframe = build_airframe(pick_type(kind, rng), rng)
        step = (
            turn(angle + slant)[1] * airframe.span_m * gap * np.cos(slant) / (4 if opposed else 2)
        )
        place = place + step * (index > 0)
        flipped = bool(opposed) and index % 2
        stagger = turn(angle)[0] * airframe.length_m * (opposed * flipped + rng.normal(0, 0.04))
        yield airframe, place + stagger, angle + np.pi * flipped + rng.normal(0, 0.04)
        place = place + step


def _service(canvas: Canvas, airframe: Airframe, centre: Floats, angle: float, rng: Rng) -> None:
    """Add what lies and stands round a parked aircraft."""
    length, (forward, side) = airframe.length_m, turn(angle)
    if rng.random() < 0.35:
        paint = (
            ground.YELLOW if rng.random() < 0.7 else liveries.grey(rng, 180, 240)
        ) * rng.uniform(0.7, 1)
        canvas.mark(rectangle(centre, length * rng.uniform(1, 2.5), 0, angle), paint)
        if rng.random() < 0.5:
            canvas.mark(
                rectangle(
                    centre + forward * length * rng.uniform(0, 0.6),
                    0,
                    length * rng.uniform(0.3, 1.3),
                    angle,
                ),
                paint,
            )
    if rng.random() < 0.3:
        canvas.stain(
            rectangle(
                centre + rng.normal(0, length / 10, 2),
                length * rng.uniform(0.1, 1.3),
                length * rng.uniform(0.1, 1.3),
                angle,
            ),
            rng.uniform(0.7, 1.2),
        )
    busy = length > 24 and rng.random() < 0.65
    for _ in range(rng.integers(3, 16) if busy else rng.choice([0, 0, 0, 1, 2])):
        spot = centre + rng.normal(0, 0.4, 2) @ [forward * length, side * airframe.span_m]
        if length < 24 and np.hypot(*spot - centre) < length / 2:
            continue
        size = rng.uniform([1.5, 1.2], [9 if busy else 5, 2.6])
        colour = liveries.colourful(rng) if rng.random() < 0.2 else liveries.grey(rng, 60, 290)
        heading = rng.choice([angle, angle + np.pi / 2, rng.uniform(0, np.pi)])
        canvas.add(
            [(block(rectangle([0, 0], size[0], size[1], 0), rng.uniform(1, 2.2)), colour)],
            spot,
            float(heading),
        )
    if airframe.type.kind in ("narrow_body", "wide_body") and rng.random() < 0.5:
        _jet_bridge(
            canvas,
            centre + (forward * rng.uniform(0.28, 0.4) - side * 0.045) * length,
            angle,
            length,
            rng,
        )


def _jet_bridge(canvas: Canvas, door: Floats, angle: float, length: float, rng: Rng) -> None:
    """Add a bridge from an aircraft's front door to a piece of terminal beyond its nose."""
    elbow = turn(-rng.uniform(0.6, 1.5))[0] * rng.uniform(4, 14)
    wall = elbow + turn(rng.normal(-0.1, 0.35))[0] * rng.uniform(length / 4, length / 4 + 18)
    colour = liveries.grey(rng, 110, 285)
    parts = [
        (block(bar(start, end, rng.uniform(2.6, 3.6)), 6.5, 3.8), colour)
        for start, end in ((np.zeros(2), elbow), (elbow, wall))
    ]
    if rng.random() < 0.6:
        depth, frontage = rng.uniform([8, 25], [22, 60])
        terminal = rectangle([max(wall[0], length / 4) + depth / 2, wall[1]], depth, frontage, 0)
        parts.append((block(terminal, rng.uniform(7, 16)), liveries.grey(rng, 90, 270)))
    canvas.add(parts, door, angle)
