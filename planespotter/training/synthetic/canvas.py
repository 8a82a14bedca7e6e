"""A renderer for overhead views: one sun, cast shadows, and a camera a little off nadir."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.training.synthetic.solids import Solid, turn

Painted = tuple[Solid, ArrayLike]
"""A solid, and one colour or one for each face. Values over 255 are overexposed."""

_OVERSAMPLING = 2
_SUBPIXEL_BITS = 4
# Light adds as the square of a pixel's value. Blurring it in that form, and clipping only then,
# makes bright paint bloom as it does in a real sensor.
_LIGHT_OF_VALUE = (np.arange(256) ** 2 // 4).astype(np.uint16)
_VALUE_OF_LIGHT = np.sqrt(np.arange(2**16) * 4).round().clip(1, 255).astype(np.uint8)


class Canvas:
    """Takes markings and solids in metres, in any order."""

    def __init__(self, ground: Pixels, gsd_m: float, rng: np.random.Generator) -> None:
        self.gsd_m, self.side_m = gsd_m, len(ground) * gsd_m
        self._light = cv2.resize(
            cv2.LUT(ground, _LIGHT_OF_VALUE), None, fx=_OVERSAMPLING, fy=_OVERSAMPLING,
            interpolation=cv2.INTER_NEAREST,
        )  # fmt: skip
        self._shadow = np.zeros(self._light.shape[:2], np.uint8)
        self._faces: list[tuple[float, np.ndarray, list[float]]] = []
        self._shadow_per_m = turn(rng.uniform(0, 2 * np.pi))[0] * np.exp(rng.uniform(-1.4, 0.8))
        self._lean_per_m = rng.normal(0, rng.choice([0.05, 0.15, 0.25]), 2)
        overcast = rng.random() < 0.12
        shade = rng.uniform(0.7, 0.97) if overcast else 0.06 + 0.56 * rng.random() ** 1.8
        self._skylight = (shade + rng.uniform(0, 0.1) * np.array([-0.4, 0, 1])).clip(0.05, 1) ** 2
        self._blur_px = rng.uniform(0.2, 0.6)

    def mark(self, points: Floats, colour: ArrayLike) -> None:
        """Paint a convex shape on the ground."""
        _fill(self._light, self._fixed(points), _light(colour).tolist())

    def stain(self, points: Floats, gain: float) -> None:
        """Darken or lighten a convex shape, keeping the ground's texture."""
        left, top = (self._fixed(points.min(axis=0)) >> _SUBPIXEL_BITS).clip(min=0)
        right, bottom = (self._fixed(points.max(axis=0)) >> _SUBPIXEL_BITS).clip(min=0) + 2
        if (part := self._light[top:bottom, left:right]).size:
            inside = np.zeros(part.shape[:2], np.uint8)
            _fill(
                inside,
                self._fixed(points) - (np.array([left, top], np.int32) << _SUBPIXEL_BITS),
                [1],
            )
            cv2.copyTo(cv2.addWeighted(part, gain**2, part, 0, 0), inside, part)

    def add(
        self,
        parts: Sequence[Painted],
        centre: Floats,
        angle: float = 0,
        shaded: Sequence[tuple[Solid, Solid]] = (),
    ) -> Floats:
        """Stand solids at `centre`, and return where their corners appear, in pixels.

        `shaded` pairs a flat part with another that may throw a shadow on it.
        """
        place = np.vstack([turn(angle), self._lean_per_m])
        faces = np.concatenate([solid.faces.reshape(-1, 4, 3) for solid, _ in parts])
        colours = np.concatenate(
            [
                np.broadcast_to(colour, (*solid.faces.shape[:2], 3)).reshape(-1, 3)
                for solid, colour in parts
            ]
        )
        shadow = self._shadow_per_m @ turn(-angle)
        lit = (_light(colours) * self._illumination(faces, shadow)).clip(max=2**16 - 1)
        seen = faces @ place + centre
        heights = faces[..., 2].mean(axis=1).tolist()
        self._faces += zip(heights, self._fixed(seen), lit.tolist(), strict=True)
        cast = np.vstack([turn(angle), self._shadow_per_m])
        for solid, _ in parts:
            _fill(self._shadow, cv2.convexHull(self._fixed(solid.hull @ cast + centre)), [255])
        paint = dict(parts)
        for surface, caster in shaded:
            height = surface.hull[:, 2].max()
            rise = (caster.hull[:, 2:] - surface.hull[:, 2].mean()).clip(min=0)
            area, shared = cv2.intersectConvexConvex(
                cv2.convexHull(surface.hull[:, :2].astype(np.float32)),
                cv2.convexHull((caster.hull[:, :2] + rise * shadow).astype(np.float32)),
            )
            if area > 0:
                points = shared[:, 0] @ turn(angle) + height * self._lean_per_m + centre
                colour = _light(np.reshape(paint[surface], (-1, 3)).mean(axis=0)) * self._skylight
                self._faces.append((float(height), self._fixed(points), colour.tolist()))
        return seen.reshape(-1, 2) / self.gsd_m

    def finish(self) -> Pixels:
        cv2.copyTo(cv2.transform(self._light, np.diag(self._skylight)), self._shadow, self._light)
        for _, points, colour in sorted(self._faces, key=lambda face: face[0]):
            _fill(self._light, points, colour)
        side = len(self._light) // _OVERSAMPLING
        light = cv2.resize(self._light, (side, side), interpolation=cv2.INTER_AREA)
        return np.asarray(
            cv2.LUT(cv2.GaussianBlur(light, (3, 3), self._blur_px), _VALUE_OF_LIGHT), np.uint8
        )

    def _illumination(self, faces: Floats, shadow: Floats) -> Floats:
        """Return the light on each face, where level ground has 1."""
        one, other = faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1]
        normals = one[:, [1, 2, 0]] * other[:, [2, 0, 1]] - one[:, [2, 0, 1]] * other[:, [1, 2, 0]]
        normals /= np.copysign(np.linalg.norm(normals, axis=1) + 1e-9, normals[:, 2])[:, None]
        sun = (normals[:, 2] - normals[:, :2] @ shadow).clip(0, 1.8)[:, None]
        # Paint is glossy and the ground reflects, so a face in shade is never as dark as a shadow.
        sky = 0.2 + 0.8 * self._skylight
        return np.asarray(sky + (1 - sky) * sun)

    def _fixed(self, points: Floats) -> np.ndarray:
        return ((points * (_OVERSAMPLING / self.gsd_m) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _light(colour: ArrayLike) -> Floats:
    return np.square(colour, dtype=float) / 4


def _fill(image: np.ndarray, points: np.ndarray, colour: list[float]) -> None:
    cv2.fillConvexPoly(image, points, colour, shift=_SUBPIXEL_BITS)
