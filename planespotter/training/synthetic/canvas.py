"""A surface to draw on, with one sun and one viewing angle."""

import cv2
import numpy as np

from planespotter.schemas.arrays import Floats, Pixels

_OVERSAMPLING = 2
_SUBPIXEL_BITS = 4


def turn(angle: float) -> Floats:
    """Return the matrix that turns row vectors from +x towards +y."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def rectangle(centre: Floats, length: float, width: float, angle: float) -> Floats:
    unit = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    return centre + (unit * [length, width]) @ turn(angle)


def bar(start: Floats, end: Floats, width: float) -> Floats:
    dx, dy = end - start
    return rectangle((start + end) / 2, np.hypot(dx, dy), width, np.arctan2(dy, dx))


def disc(centre: Floats, radius: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


class Canvas:
    """Takes marks on the ground and raised faces in any order, and casts the faces' shadows."""

    def __init__(self, ground: Pixels, rng: np.random.Generator) -> None:
        self.side = len(ground)
        self._pixels = cv2.resize(
            ground, None, fx=_OVERSAMPLING, fy=_OVERSAMPLING, interpolation=cv2.INTER_NEAREST
        )
        self._shadow = np.zeros(self._pixels.shape[:2], np.uint8)
        self._raised: list[tuple[Floats, Floats]] = []
        self.away_from_sun = turn(rng.uniform(0, 2 * np.pi))[0]
        self._shadow_per_height = self.away_from_sun * np.exp(rng.uniform(-1.5, 0.9))
        self._lean_per_height = rng.normal(0, 0.17, 2)
        self._shade = rng.uniform(0.12, 0.9) * np.array([1, 1, 1]) + [0, 0.02, rng.uniform(0, 0.1)]

    def mark(self, points: Floats, colour: Floats) -> None:
        _fill(self._pixels, points, colour)

    def raise_face(self, points: Floats, heights: Floats | float, colour: Floats) -> Floats:
        """Draw a face above the ground, and return where its points appear."""
        rise = np.reshape(heights, (-1, 1))
        _fill(self._shadow, points + rise * self._shadow_per_height, np.array([255]))
        seen = points + rise * self._lean_per_height
        self._raised.append((seen, colour))
        return seen

    def raise_solid(self, points: Floats, height: float, colour: Floats) -> None:
        """Draw a convex roof whose walls reach the ground."""
        swept = np.concatenate([points, points + height * self._shadow_per_height])
        _fill(
            self._shadow,
            np.asarray(cv2.convexHull(swept.astype(np.float32)), float).reshape(-1, 2),
            np.array([255]),
        )
        self._raised.append((points, colour))

    def finish(self) -> Pixels:
        cv2.copyTo(cv2.transform(self._pixels, np.diag(self._shade)), self._shadow, self._pixels)
        for points, colour in self._raised:
            _fill(self._pixels, points, colour)
        small = cv2.resize(self._pixels, (self.side, self.side), interpolation=cv2.INTER_AREA)
        return np.asarray(small, np.uint8)


def _fill(image: np.ndarray, points: Floats, colour: Floats) -> None:
    fixed = ((points * _OVERSAMPLING - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(image, [fixed], colour.tolist(), shift=_SUBPIXEL_BITS)
