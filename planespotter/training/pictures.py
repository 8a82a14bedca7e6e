"""Labelled pixels in memory, and the geometric changes that keep their labels true."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats, Pixels

_OUTLINE_POINTS = 24
_ANGLES = np.linspace(0, 2 * np.pi, _OUTLINE_POINTS, endpoint=False)
_COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
MIN_VISIBLE = 0.22  # less of an aircraft than this is a wing tip or a tail, not an aircraft
_WHOLE = 0.97
_MIN_WARP_SCALE = 0.55  # interpolation aliases below this, so halve the pixels first


def hull(points: Floats) -> Floats:
    """Return a fixed number of points that bound these at any rotation."""
    return points[(points @ _COMPASS.T).argmax(axis=0)]


def ellipses(labels: Boxes) -> Floats:
    """Return the best guess at the outlines of aircraft of which only the boxes are known."""
    return boxes.centres(labels)[:, None] + _COMPASS * boxes.sizes(labels)[:, None] / 2


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, with every aircraft that they show."""

    pixels: Pixels
    outlines: Floats
    """Aircraft x points x (x, y)."""
    poses: Floats
    """Aircraft x (angle of the nose, length, wingspan), NaN where not known."""
    distractors: Boxes
    """Places that look like aircraft and are not."""
    _halvings: list[np.ndarray] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(
        cls, pixels: Pixels, outlines: ArrayLike, poses: ArrayLike, distractors: ArrayLike
    ) -> Self:
        shapes = ((outlines, (-1, _OUTLINE_POINTS, 2)), (poses, (-1, 3)), (distractors, (-1, 4)))
        return cls(pixels, *(np.asarray(values, float).reshape(shape) for values, shape in shapes))

    @classmethod
    def empty(cls, pixels: Pixels) -> Self:
        return cls.of(pixels, [], [], [])

    @classmethod
    def boxed(cls, pixels: Pixels, labels: Boxes) -> Self:
        return cls.of(pixels, ellipses(labels), np.full((len(labels), 3), np.nan), [])

    @cached_property
    def boxes(self) -> Boxes:
        return boxes.around(self.outlines)

    @property
    def size(self) -> Floats:
        """Width and height."""
        return np.array(self.pixels.shape[1::-1], float)

    def view(
        self, centre: Floats, side: int, scale: float, angle: float, mirror: bool
    ) -> "Picture":
        """Return a square about `centre`: mirrored top to bottom, then turned and scaled."""
        cos, sin = np.cos(angle) * scale, np.sin(angle) * scale
        flip = -1 if mirror else 1
        linear = np.array([[cos, -sin * flip], [sin, cos * flip]])
        shift = side / 2 - linear @ centre
        level = max(0, int(np.ceil(np.log2(_MIN_WARP_SCALE / scale))))
        from_level = linear * 2**level
        # OpenCV puts a pixel's centre at 0, where boxes put its corner.
        matrix = np.column_stack([from_level, shift + from_level.sum(axis=1) / 2 - 0.5])
        # Bilinear sampling blurs, and a network would learn that whatever is sharp is small.
        sampling = cv2.INTER_CUBIC if scale * 2**level > 0.7 else cv2.INTER_LINEAR
        pixels = cv2.warpAffine(self._halved(level), matrix, (side, side), flags=sampling)
        decoy_centres = boxes.centres(self.distractors) @ linear.T + shift
        return Picture(
            np.asarray(pixels, np.uint8),
            self.outlines @ linear.T + shift,
            self.poses * [flip, scale, scale] + [angle, 0, 0],
            boxes.from_centres(decoy_centres, boxes.sizes(self.distractors) * scale),
        )

    def cut(self, keep: Boxes) -> "Picture":
        """Blank all but a box, as a scene's edge does. A cut aircraft loses its pose."""
        left, top, right, bottom = keep.clip(min=0).astype(int)
        pixels = np.zeros_like(self.pixels)
        pixels[top:bottom, left:right] = self.pixels[top:bottom, left:right]
        outlines = self.outlines.clip(keep[:2].astype(int), keep[2:].astype(int))
        visible = boxes.areas(boxes.around(outlines)) / boxes.areas(self.boxes).clip(min=1e-6)
        poses = np.where(visible[:, None] >= _WHOLE, self.poses, np.nan)
        kept = visible >= MIN_VISIBLE
        return replace(self, pixels=pixels, outlines=outlines[kept], poses=poses[kept])

    def _halved(self, times: int) -> np.ndarray:
        while len(self._halvings) < times:
            last = self._halvings[-1] if self._halvings else self.pixels
            if min(last.shape[:2]) < 2:
                return last
            self._halvings.append(
                cv2.resize(last, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )
        return self._halvings[times - 1] if times else self.pixels
