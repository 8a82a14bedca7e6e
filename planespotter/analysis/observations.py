"""One side of a comparison: the scenes of a day or an acquisition, and their aircraft."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from planespotter.results.manifest import Entry
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Floats, Indices, Mask
from planespotter.schemas.errors import UsageError
from planespotter.schemas.sizes import visible

_NEAR_DEG = 0.0005  # more than two looks are displaced by


@dataclass(frozen=True, eq=False)
class Look:
    scenes: Sequence[Entry]
    aircraft: pa.Table

    @classmethod
    def named(cls, selection: Selection, name: str) -> Self:
        """`name` is a day in UTC, or an acquisition."""
        day = name.strip().replace("/", "-")
        chosen = {
            entry.scene
            for entry in selection.scenes
            if entry.acquisition == name
            or (entry.acquired and entry.acquired.date().isoformat() == day)
        }
        if not chosen:
            known = ", ".join(days_of(selection)[-5:]) or "none, as no scene is dated"
            raise UsageError(
                f"{name}: no searched scene has that day or acquisition. The latest days: {known}."
            )
        part = selection.only(chosen)
        return cls(part.scenes, part.table())

    def best_at(self, points: np.ndarray) -> np.ndarray:
        """Return the acquisition that shows each point best, or an empty string.

        Where a day has several, that is the sharpest, and then the latest.
        """
        order = sorted(
            self.scenes,
            key=lambda entry: (-(entry.smallest_m or 0), str(entry.acquired or ""), entry.scene),
        )
        rank = {entry.scene: index for index, entry in enumerate(order)}
        ranks = np.array([rank[entry.scene] for entry in self.scenes])
        best = np.full(len(points), -1)
        point, scene = self.grounds.query(points, "dwithin", _NEAR_DEG)
        inside = shapely.intersects(self.grounds.geometries[scene], points[point])
        np.maximum.at(best, point, ranks[scene] + inside * len(order))
        names = np.array([entry.acquisition for entry in order], object)
        return np.where(best < 0, "", names[best % len(order)])

    def shows(self, acquisition: str, shapes: np.ndarray, classes: Indices) -> Mask:
        """Return whether an aircraft of each class would have been found in each place."""
        near = np.unique(self.grounds.query(shapes)[1])
        near = near[
            np.array([self.scenes[index].acquisition == acquisition for index in near], bool)
        ]
        sharp = visible(self._smallest_m[near])
        shown = np.zeros(len(shapes), bool)
        for size in np.unique(classes):
            ground = shapely.union_all(self.grounds.geometries[near[sharp[:, size]]])
            shapely.prepare(ground)
            shown[classes == size] = shapely.covers(ground, shapes[classes == size])
        return shown

    def gsd_m(self, acquisition: str) -> float:
        return min(entry.gsd_m or 0 for entry in self.scenes if entry.acquisition == acquisition)

    @cached_property
    def grounds(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.from_wkb([entry.geometry for entry in self.scenes]))

    @cached_property
    def _smallest_m(self) -> Floats:
        return np.array([entry.smallest_m for entry in self.scenes], float)


def two_looks(selection: Selection, earlier: str, later: str) -> tuple[Look, Look]:
    before, after = Look.named(selection, earlier), Look.named(selection, later)
    if set(before.scenes) & set(after.scenes):
        raise UsageError(f"{earlier} and {later} share scenes. Name two different looks.")
    first, second = before.scenes[0].acquired, after.scenes[0].acquired
    if first and second and first > second:
        raise UsageError(f"{earlier} is later than {later}. Name the earlier first.")
    if not before.grounds.query(after.grounds.geometries, "intersects").size:
        raise UsageError(f"{earlier} and {later} searched no ground in common. Name two that did.")
    return before, after


def days_of(selection: Selection) -> list[str]:
    return sorted(
        {entry.acquired.date().isoformat() for entry in selection.scenes if entry.acquired}
    )
