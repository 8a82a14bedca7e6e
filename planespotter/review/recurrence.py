"""Carry "never an aircraft" to later dates, for as long as the object looks the same."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import shapely

from planespotter.geo.areas import long_sides_m
from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.review.corrections import Placed, outlines
from planespotter.schemas.arrays import Indices
from planespotter.schemas.decisions import Corners, Decision
from planespotter.storage import files

_CHIP_PX, _SHIFT_PX = 32, 8
_SAME_PLACE_M, _SAME_SIZE, _SAME_LOOK = 25, 1.35, 0.8
_NEAR_DEG = 0.002


def chip_of(imagery: Imagery, acquisition: str, corners: Corners) -> str | None:
    """Return a small picture of an object, in base 64. None if its scene cannot be read."""
    pixels = _drawn(
        imagery, acquisition, np.mean(corners, axis=0).tolist(), _size_m(corners), _CHIP_PX
    )
    return base64.b64encode(pixels.tobytes()).decode() if pixels.any() else None


class Recurrences:
    """Finds such objects' later detections. It keeps its verdicts, since scenes may go."""

    def __init__(self, results: str, imagery: Imagery) -> None:
        self._file, self._imagery = f"{results}/parts/recurrences.json", imagery
        self._verdicts: dict[str, bool] | None = None

    def among(self, placed: Sequence[Placed], table: pa.Table) -> Indices:
        """Return the rows that show again what a decision says is never an aircraft."""
        if not (
            never := [each for each in placed if each[0].chip and not each[0].confirms]
        ) or not len(table):
            return np.empty(0, np.intp)
        if self._verdicts is None:
            self._verdicts = json.loads(files.read(self._file) or "{}")
        verdicts, known, found = self._verdicts, len(self._verdicts), []
        lon, lat = (table[axis].to_numpy() for axis in ("lon", "lat"))
        for decision, entry in never:
            x, y = decision.centre
            near = np.flatnonzero(
                (np.abs(lat - y) < _NEAR_DEG)
                & (np.abs((lon - x + 180) % 360 - 180) < 10 * _NEAR_DEG)
            )
            near = near[
                np.hypot(*Plane(x, y).to_metres(np.column_stack([lon[near], lat[near]])).T)
                <= _SAME_PLACE_M
            ]
            for index, row in zip(near, table.take(near).to_pylist(), strict=True):
                earlier = row["acquired"] and entry.acquired and row["acquired"] < entry.acquired
                if earlier or row["acquisition"] == entry.acquisition:
                    continue
                key = f"{decision.id} {row['id']} {row['acquisition']}"
                if (
                    key not in verdicts
                    and (same := self._looks_the_same(decision, row)) is not None
                ):
                    verdicts[key] = same
                found += [index] * verdicts.get(key, False)
        if len(verdicts) > known:
            with suppress(OSError):  # the folder may be read-only
                files.write(self._file, json.dumps(verdicts).encode())
        return np.array(found, np.intp)

    def _looks_the_same(self, decision: Decision, row: dict[str, Any]) -> bool | None:
        size_m = _size_m(decision.corners)
        theirs = long_sides_m(shapely.bounds(shapely.from_wkb([row["geometry"]])))[0]
        if not size_m / _SAME_SIZE <= theirs <= size_m * _SAME_SIZE:
            return False
        now = _drawn(
            self._imagery,
            row["acquisition"],
            (row["lon"], row["lat"]),
            size_m,
            _CHIP_PX + 2 * _SHIFT_PX,
        )
        then = np.frombuffer(base64.b64decode(decision.chip or ""), np.uint8).reshape(
            _CHIP_PX, _CHIP_PX, 3
        )
        return (
            bool(cv2.matchTemplate(now, then, cv2.TM_CCOEFF_NORMED).max() >= _SAME_LOOK)
            if now.any()
            else None
        )


def _size_m(corners: Corners) -> float:
    return float(long_sides_m(shapely.bounds(outlines([corners])))[0])


def _drawn(
    imagery: Imagery, acquisition: str, centre: Sequence[float], size_m: float, side: int
) -> np.ndarray:
    square = NorthUp(Plane(*centre), 2 * side, 2 * side, size_m / _CHIP_PX / 2)
    return cv2.resize(
        imagery.draw(acquisition, square.grid), (side, side), interpolation=cv2.INTER_AREA
    )
