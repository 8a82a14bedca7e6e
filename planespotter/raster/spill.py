"""Keep a window's decoded rows in a temporary file.

A striped file decodes whole rows for the smallest crop, and a block's rows are too many for memory.
"""

from contextlib import suppress
from tempfile import TemporaryFile

import numpy as np

from planespotter.geo.windows import Rect

_MOST_BYTES = 2**30


class Spill:
    """Holds the first window that it is given, and those that carry on below it."""

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self._held, self._pixel = Rect(0, 0, 0, 0), np.empty(0)

    def close(self) -> None:
        self._file.close()

    def keep(self, rect: Rect, values: np.ndarray) -> None:
        """`values` is rows x columns x bands."""
        if not self._held.height:
            self._held, self._pixel = rect._replace(bottom=rect.top), values[0, 0].copy()
        held = self._held
        same_columns = (rect.left, rect.right) == (held.left, held.right)
        follows = same_columns and held.top <= rect.top <= held.bottom
        if follows and self._offset(rect.bottom, rect.left) <= _MOST_BYTES:
            with suppress(OSError):  # with a full disk, rows are decoded again
                self._file.seek(self._offset(rect.top, rect.left))
                if self._file.write(np.ascontiguousarray(values).data) == values.nbytes:
                    self._held = held._replace(bottom=max(held.bottom, rect.bottom))

    def recall(self, rect: Rect) -> np.ndarray | None:
        if rect.within(self._held) != rect:
            return None
        values = np.empty((rect.height, rect.width, self._pixel.size), self._pixel.dtype)
        for row, line in enumerate(values, rect.top):
            self._file.seek(self._offset(row, rect.left))
            self._file.readinto(line.data)
        return values

    def _offset(self, row: int, column: int) -> int:
        held = self._held
        return ((row - held.top) * held.width + column - held.left) * self._pixel.nbytes
