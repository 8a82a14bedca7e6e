"""Pixels that know where they lie on a level."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from planespotter.geo.windows import Rect
from planespotter.schemas.arrays import Boxes, Mask, Pixels

_BAND_ROWS = 64  # shrunk at once, since padding a whole patch would copy it


@dataclass(frozen=True, eq=False)
class Patch:
    """A window of pixels, with its mask. Ground that is masked or outside `rect` reads as black."""

    pixels: Pixels
    rect: Rect
    masked: Mask | None = None
    """Which pixels show no ground. None if they all do."""

    @classmethod
    def whole(cls, pixels: Pixels) -> Self:
        return cls(pixels, Rect(0, 0, pixels.shape[1], pixels.shape[0]))

    @classmethod
    def blank(cls, rect: Rect) -> Self:
        return cls(np.zeros((rect.height, rect.width, 3), np.uint8), rect)

    def cut(self, rect: Rect) -> Pixels:
        left, top, right, bottom = self.rect
        if left <= rect.left and top <= rect.top and rect.right <= right and rect.bottom <= bottom:
            return self.pixels[
                rect.top - top : rect.bottom - top, rect.left - left : rect.right - left
            ]
        padded = self.blank(rect)
        padded.paste(self)
        return padded.pixels

    def part(self, rect: Rect) -> Patch:
        """Return what it holds of `rect`, sharing its memory."""
        inside = rect.within(self.rect)
        slices = inside.relative_to(self.rect).slices
        return Patch(
            self.pixels[slices], inside, None if self.masked is None else self.masked[slices]
        )

    def masked_in(self, rect: Rect) -> Mask:
        """Return which pixels of `rect` show no ground."""
        masked, known = np.ones((rect.height, rect.width), bool), self.part(rect)
        if known.pixels.size:
            masked[known.rect.relative_to(rect).slices] = (
                False if known.masked is None else known.masked
            )
        return masked

    def shows_ground(self, rect: Rect) -> bool:
        masked = self.part(rect).masked
        return masked is None or not masked.all()

    def every(self, step: int) -> Pixels:
        """Return every so many pixels, across and down."""
        rows = self.pixels[::step]
        return np.asarray(
            cv2.resize(
                rows[:, : rows.shape[1] // step * step or 1],
                (max(rows.shape[1] // step, 1), len(rows)),
                interpolation=cv2.INTER_NEAREST,
            ),
            np.uint8,
        )

    def hiding(self, masked: Mask) -> Patch:
        """Mask more of it. The pixels are blanked in place."""
        self.pixels[masked] = 0
        return Patch(
            self.pixels, self.rect, masked if self.masked is None else masked | self.masked
        )

    def paste(self, other: Patch) -> None:
        shared = other.part(self.rect)
        if shared.pixels.size:
            self.part(shared.rect).pixels[:] = shared.pixels

    def coarser(self, by: int) -> Patch:
        """Average squares of pixels, on the grid of the whole level."""
        if by == 1:
            return self
        rect = self.rect.divided(by)
        if rect.scaled(by) == self.rect:
            return Patch(shrink(self.pixels, by, by), rect)
        bands = (
            rect._replace(top=top, bottom=min(top + _BAND_ROWS, rect.bottom)).scaled(by)
            for top in range(rect.top, rect.bottom, _BAND_ROWS)
        )
        return Patch(np.vstack([shrink(self.cut(band), by, by) for band in bands]), rect)

    def enlarged(self, by: int) -> Patch:
        pixels = cv2.resize(self.pixels, None, fx=by, fy=by, interpolation=cv2.INTER_LINEAR)
        return Patch(np.asarray(pixels, np.uint8), self.rect.scaled(by))

    def resample(
        self, square: Boxes, side: int, height: int | None = None, angle: float = 0
    ) -> Pixels:
        """Return a box of ground, placed to a fraction of a pixel, as `side` pixels across.

        With an `angle`, the square is first turned by that about its centre, from +x towards +y.
        """
        left, top, right, bottom = square.tolist()  # plain numbers, as this runs for each candidate
        step, cos, sin = (right - left) / side, math.cos(angle), math.sin(angle)
        half = (right - left) / 2
        margin = half * (abs(cos) + abs(sin) - 1)
        by = max(1, round(step))
        around = Rect(
            (int((left - margin) // by) - 1) * by,
            (int((top - margin) // by) - 1) * by,
            (int((right + margin) // by) + 2) * by,
            (int((bottom + margin) // by) + 2) * by,
        )
        pixels = shrink(self.cut(around), by, by)
        # OpenCV puts a pixel's centre at 0, where boxes put its corner.
        first = step / 2 - half  # from the square's centre to that of its first pixel
        x = (left - around.left + half + first * (cos - sin)) / by - 0.5
        y = (top - around.top + half + first * (sin + cos)) / by - 0.5
        cos, sin = cos * step / by, sin * step / by
        matrix = np.array([[cos, -sin, x], [sin, cos, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(pixels, matrix, (side, height or side), flags=flags), np.uint8
        )


def rect_around(box: Boxes) -> Rect:
    return Rect(int(box[0] // 1), int(box[1] // 1), int(box[2] // 1) + 1, int(box[3] // 1) + 1)


def shrink(pixels: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """Average whole groups of pixels. The image's sides must be multiples of the group's."""
    if columns == rows == 1:
        return pixels
    size = (pixels.shape[1] // columns, pixels.shape[0] // rows)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
