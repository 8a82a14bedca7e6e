"""Generated ground: aprons with their markings, grass, desert, sea and cloud."""

from itertools import pairwise

import cv2
import numpy as np

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.training.synthetic.canvas import Canvas
from planespotter.training.synthetic.liveries import grey
from planespotter.training.synthetic.solids import bar, disc, rectangle, turn

YELLOW = np.array([220.0, 190, 90])
# Concrete, pale concrete, worn and fresh asphalt, desert, grass, dry grass, and snow.
_SURFACES = np.array(
    [
        (165, 162, 152), (200, 195, 186), (118, 118, 116), (72, 72, 78),
        (188, 160, 125), (82, 105, 62), (135, 130, 95), (222, 226, 234),
    ]
)  # fmt: skip
_SURFACE_SHARES = (0.28, 0.13, 0.23, 0.11, 0.1, 0.09, 0.045, 0.015)
_WATERS = np.array([(15, 35, 60), (25, 55, 60), (55, 100, 105), (110, 130, 115), (18, 24, 28)])


def noise(side: int, rng: np.random.Generator, roughness: float = 1) -> Floats:
    """Return a square of fractal noise with a spread of about 1. Rougher has more fine detail."""
    field = np.zeros((3, 3), np.float32)
    sizes = side // 64 + 2, side // 24, side // 9, side // 3
    weights = roughness ** np.arange(len(sizes)) * rng.uniform(0.3, 1, len(sizes))
    for cells, weight in zip(sizes, weights / np.linalg.norm(weights), strict=True):
        field = np.asarray(cv2.resize(field, (cells, cells), interpolation=cv2.INTER_CUBIC))
        field += np.float32(weight) * rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC))


def surface_colour(rng: np.random.Generator) -> Floats:
    return np.asarray(rng.choice(_SURFACES, p=_SURFACE_SHARES) * grey(rng, 0.8, 1.12))


def bare_ground(side: int, rng: np.random.Generator, texture: Pixels | None = None) -> Pixels:
    """Return one surface. A real picture may lend it a faint `texture`."""
    gains = 1 + noise(side, rng) * np.float32(rng.uniform(0.015, 0.08))
    gains += rng.standard_normal((side, side), np.float32) * np.float32(rng.uniform(0.005, 0.04))
    if texture is not None:
        detail = texture[..., 1].astype(np.float32)
        gains += (detail - detail.mean()) * np.float32(rng.uniform(0.02, 0.09) / (detail.std() + 5))
    return _tinted(gains, surface_colour(rng))


def sea(side: int, rng: np.random.Generator) -> Pixels:
    """Return water with swell, glitter and whitecaps."""
    colour = _WATERS[rng.integers(len(_WATERS))] * grey(rng, 0.7, 1.4)
    swell = rng.standard_normal(
        (int(side / rng.uniform(1.5, 4)), int(side / rng.uniform(3, 12))), np.float32
    )
    waves = (
        cv2.resize(swell, (side, side), interpolation=cv2.INTER_CUBIC) + noise(side, rng, 1.6) * 0.7
    )
    foam = (waves - rng.uniform(1.8, 4)).clip(min=0) * rng.uniform(60, 250)
    water = _tinted(1 + waves * rng.uniform(0.01, 0.15) + noise(side, rng, 0.5) * 0.06, colour)
    return np.asarray(cv2.add(water, _tinted(foam, np.ones(3))), np.uint8)


def clouded(pixels: Pixels, rng: np.random.Generator, most_opacity: float) -> Pixels:
    """Return the ground under wisps of cloud and their shadows."""
    cover = (noise(len(pixels), rng, rng.uniform(0.4, 0.9)) - rng.uniform(0, 1.5)) * rng.uniform(
        0.3, 1.5
    )
    cover = cover.clip(0, most_opacity).astype(np.float32)[..., None]
    shadow = np.roll(cover, rng.integers(-60, 60, 2), (0, 1)) * np.float32(rng.uniform(0, 0.6))
    return (pixels * (1 - shadow) * (1 - cover) + cover * np.float32(rng.uniform(190, 255))).astype(
        np.uint8
    )


def _tinted(gains: Floats, colour: Floats) -> Pixels:
    return np.asarray(
        cv2.merge([cv2.convertScaleAbs(gains, alpha=each) for each in colour]), np.uint8
    )


def mark_apron(canvas: Canvas, base: Floats, angle: float, rng: np.random.Generator) -> None:
    """Add slabs, joints, repairs, stains, verges and taxi lines."""
    side = canvas.side_m
    for _ in range(rng.integers(3)):
        verge = rectangle(
            rng.uniform(0, side, 2),
            side * rng.uniform(0.3, 2),
            side * rng.uniform(0.05, 0.3),
            angle + rng.integers(2) * np.pi / 2,
        )
        canvas.mark(verge, surface_colour(rng))
    if rng.random() < 0.4:
        step, shade = max(rng.uniform(4, 9), side / 40), rng.uniform(0.8, 0.96)
        for heading in (angle, angle + np.pi / 2):
            for offset in np.arange(-side, side, step):
                middle = side / 2 + turn(heading)[1] * offset
                canvas.mark(rectangle(middle, side * 1.5, 0, heading), base * shade)
    for _ in range(rng.integers(16)):
        length, width = side * np.exp(rng.uniform(-4.2, -1.2, 2))
        canvas.stain(
            rectangle(rng.uniform(0, side, 2), length, width, angle), rng.uniform(0.72, 1.22)
        )
    for _ in range(rng.integers(25)):
        canvas.stain(
            disc(rng.uniform(0, side, 2), side * np.exp(rng.uniform(-5.5, -3.6)), 7),
            rng.uniform(0.55, 0.95),
        )
    for _ in range(rng.integers(14)):
        paint = (YELLOW, YELLOW, grey(rng, 200, 255), base * 0.55, np.array([175, 85, 75]))[
            rng.integers(5)
        ]
        paint = base + (paint - base) * rng.uniform(0.25, 1)
        heading = angle + rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        bend = rng.choice([0, 0, rng.normal(0, 0.25)])
        steps = np.array([turn(heading + bend * index)[0] for index in range(rng.integers(2, 10))])
        points = rng.uniform(0, side, 2) + np.cumsum(steps, axis=0) * side * rng.uniform(
            0.02, 0.05 if bend else 0.2
        )
        width, dash = rng.uniform(0, 0.4), rng.choice([1, 1, 0.5])
        for start, end in pairwise(points):
            canvas.mark(bar(start, start + (end - start) * dash, width), paint)
