"""Solids made of flat four-sided faces, in metres: x forward, y to the side and z up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from planespotter.schemas.arrays import Floats

_UPPER_ARC = np.radians([-12, 25, 58, 90, 122, 155, 192])  # all that can be seen from above
_RING = np.radians(np.arange(0, 360, 45))


@dataclass(frozen=True, eq=False)
class Solid:
    faces: Floats
    """Rows x columns x 4 corners x (x, y, z)."""
    hull: Floats
    """Points whose convex hull casts its shadow."""

    @classmethod
    def of_grid(cls, grid: Floats, hull: Floats | None = None) -> Solid:
        """Join a grid of points, rows x columns x 3, into faces."""
        faces = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
        return cls(faces, grid.reshape(-1, 3) if hull is None else hull)

    @cached_property
    def mirrored(self) -> Solid:
        return Solid(self.faces * [1, -1, 1], self.hull * [1, -1, 1])

    def turned(self, angle: float) -> Solid:
        matrix = np.eye(3)
        matrix[:2, :2] = turn(angle)
        return Solid(self.faces @ matrix, self.hull @ matrix)


def turn(angle: float) -> Floats:
    """Return the matrix that turns row vectors from +x towards +y."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def tube(
    xs: ArrayLike, radii: ArrayLike, y: float, zs: ArrayLike, tall: float = 1, sides: int = 6
) -> Solid:
    """Return a round body along x. `tall` is its height over its width; `sides` is 2, 3 or 6."""
    x, radius, z = (np.asarray(each, float).reshape(-1, 1) for each in (xs, radii, zs))

    def rings(angles: Floats) -> Floats:
        points = np.empty((len(x), len(angles), 3))
        points[..., 0] = x
        points[..., 1] = y + radius * np.cos(angles)
        points[..., 2] = z + radius * tall * np.sin(angles)
        return points

    return Solid.of_grid(rings(_UPPER_ARC[:: 6 // sides]), rings(_RING).reshape(-1, 3))


def aerofoil(leading: ArrayLike, chords: ArrayLike, cuts: ArrayLike = (0, 1)) -> Solid:
    """Return a wing behind its leading edge, with strips cut at shares of its chord."""
    edge, chord, share = np.asarray(leading, float), np.asarray(chords), np.asarray(cuts, float)
    grid = edge[:, None].repeat(len(share), axis=1)
    grid[..., 0] -= chord[:, None] * share
    grid[..., 2] += chord[:, None] * 0.17 * np.sqrt(share) * (1 - share)  # camber
    return Solid.of_grid(grid)


def plate(corners: ArrayLike) -> Solid:
    points = np.asarray(corners, float)
    return Solid(points[None, None], points)


def rectangle(centre: ArrayLike, length: float, width: float, angle: float) -> Floats:
    unit = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    return np.asarray(centre) + (unit * [length, width]) @ turn(angle)


def bar(start: Floats, end: Floats, width: float) -> Floats:
    dx, dy = end - start
    return rectangle((start + end) / 2, np.hypot(dx, dy), width, np.arctan2(dy, dx))


def disc(centre: ArrayLike, radius: float, sides: int = 16) -> Floats:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return np.asarray(centre) + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def block(footprint: Floats, top: float, bottom: float = 0, ridge: float = 0) -> Solid:
    """Return a building, a vehicle or a beam on a rectangle, with a pitched roof if `ridge`."""
    roof = np.column_stack([footprint, np.full(4, top)])
    grid = roof[[[0, 1], [3, 2]]]
    if ridge:
        grid = np.stack([grid[0], grid.mean(axis=0) + [0, 0, ridge], grid[1]])
    base = np.column_stack([footprint, np.full(4, bottom)])
    return Solid.of_grid(grid, np.vstack([grid.reshape(-1, 3), base]))
