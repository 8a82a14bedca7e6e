"""Judge how much of an airport each acquisition saw, and so whether its count is complete.

A view is held against what the views round it usually show. So one old image that was wider or
sharper than all the rest does not make the rest partial.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from planespotter.analysis.places import Place
from planespotter.analysis.series import Aircraft, Observation, Series, clear_ground, tallies
from planespotter.results.acquisitions import stated_verdict
from planespotter.results.manifest import Entry
from planespotter.schemas.arrays import Floats, Indices, Mask
from planespotter.schemas.run import Period
from planespotter.schemas.sizes import SIZE_CLASSES

NEIGHBOURS, NEIGHBOUR_DAYS, USUALLY = 8, 180, 0.25
"""What is usual is what this share of so many views, within so many days, can show."""
MISSED_AIRCRAFT = 0.5
"""A view is partial if its unseen ground or sizes usually hold this many aircraft."""

_UNCOUNTED_SHARE = 0.2  # of those found; with more, many like them were surely missed
_HIDDEN_SHARE = 0.03  # of an airport's imaged ground, hidden now and never seen clear
_WHOLE_EXTENT = 0.9  # for an airport at which no aircraft was ever seen
_MOST_GROUND = 0.95  # a coarse scene that adds only a sliver does not spoil a sharp one's count
_SLIVER_DEG = 2e-5


@dataclass(frozen=True, eq=False)
class Coverage:
    """One place's scenes, grouped into acquisitions in order of time, and its aircraft."""

    place: Place
    groups: Sequence[Sequence[Entry]]
    stands: Floats
    """The longitude and latitude of each."""
    aircraft: Aircraft
    failures: Sequence[Entry]

    def series(self, period: Period) -> Series:
        smallest_m = np.array(list(map(self._smallest_m, range(len(self.groups)))), float)
        classes, kinds = tallies(self.aircraft, smallest_m)
        found = classes.data.sum(axis=1)
        reviewed = np.bincount(self.aircraft.observation, self.aircraft.reviewed, len(found))
        seen, imaged = self._seen
        taken = np.bincount(self.aircraft.stand, minlength=len(self.stands))
        occupancy = taken / seen.sum(axis=0).clip(min=1)

        # The aircraft that usually stand where each view could not see, for cloud or by its edge.
        usual = (self._usually(imaged) | imaged) * occupancy
        clouded, beyond = ((usual * hidden).sum(axis=1) for hidden in (imaged & ~seen, ~imaged))
        shares = (usual * seen).sum(axis=1) / usual.sum(axis=1).clip(min=1e-9)
        counted = ~np.ma.getmaskarray(classes)
        typical = classes.filled(0).sum(axis=0) / counted.sum(axis=0).clip(min=1)
        too_small = (self._usually(counted) & ~counted) @ typical >= MISSED_AIRCRAFT
        too_small |= (classes.data * ~counted).sum(axis=1) > _UNCOUNTED_SHARE * found

        observations = []
        for index, (by_class, by_kind) in enumerate(
            zip(classes.tolist(), kinds.tolist(), strict=True)
        ):
            share = shares[index] if len(self.stands) else self._share_of_extent(index)
            unseen = clouded[index] + beyond[index] >= MISSED_AIRCRAFT
            failed = self._has_failed_tile(index, unseen)
            limits = {
                "cloud": (unseen and clouded[index] > 0) or self._hides_new_ground(index),
                "a scene failed": failed,
                "partly imaged": not failed
                and (
                    (unseen and beyond[index] > 0)
                    or (not len(self.stands) and share < _WHOLE_EXTENT)
                ),
                f"too coarse under {SIZE_CLASSES[counted[index].argmax()].from_m:g} m": too_small[
                    index
                ],
            }
            observations.append(
                Observation(
                    index, self.groups[index], float(smallest_m[index]), round(float(share), 4),
                    tuple(cause for cause, holds in limits.items() if holds),
                    int(found[index]), int(reviewed[index]), by_class, by_kind,
                )
            )  # fmt: skip
        return Series(
            self.place, observations, self.aircraft, seen, occupancy, self.failures, period
        )

    @cached_property
    def _scenes(self) -> list[Entry]:
        return [scene for group in self.groups for scene in group]

    @cached_property
    def _starts(self) -> Indices:
        return np.cumsum([0, *map(len, self.groups)])

    @cached_property
    def _clear(self) -> np.ndarray:
        return clear_ground(self._scenes)

    @cached_property
    def _imaged(self) -> np.ndarray:
        """Each scene's ground with its cloud. `geometry` lacks what a vendor's mask hides."""
        shapes = [
            each.extent if each.cloud_share and each.extent else each.geometry
            for each in self._scenes
        ]
        return shapely.from_wkb(np.array(shapes, object))

    @cached_property
    def _seen(self) -> tuple[Mask, Mask]:
        """Return observations x stands twice: those seen, and those seen or under cloud."""

        def covering(grounds: np.ndarray) -> Mask:
            covered = np.ones((len(grounds), len(self.stands)), bool)
            partly = ~shapely.covers(grounds, shapely.multipoints(self.stands).convex_hull)
            shapely.prepare(grounds[partly])
            covered[partly] = shapely.intersects_xy(grounds[partly, None], *self.stands.T)
            return np.logical_or.reduceat(covered, self._starts[:-1]) if len(grounds) else covered

        seen = covering(self._clear)
        seen[self.aircraft.observation, self.aircraft.stand] = True
        return seen, seen | covering(self._imaged)

    @cached_property
    def _neighbours(self) -> Floats:
        """Observations x observations: the weight of each in what is usual for another."""
        times = np.array(
            [each[0].acquired.timestamp() if each[0].acquired else 0 for each in self.groups]
        )
        order, days = np.arange(len(times)), np.abs(times[:, None] - times) / 86_400
        first = (order - NEIGHBOURS).clip(min=0)[:, None]  # earlier ones, or else later
        near = (order >= first) & (order <= first + NEIGHBOURS) & (order != order[:, None])
        recent = near & (days <= NEIGHBOUR_DAYS)
        near = np.where(recent.any(axis=1, keepdims=True), recent, near)
        return np.asarray(near / near.sum(axis=1, keepdims=True).clip(min=1), np.float32)

    def _usually(self, shown: Mask) -> Mask:
        return (
            shown
            if shown.all()
            else np.asarray(self._neighbours @ shown.astype(np.float32) >= USUALLY - 1e-6)
        )

    def _within(self, grounds: np.ndarray, index: int) -> shapely.Geometry:
        own = grounds[self._starts[index] : self._starts[index + 1]]
        return shapely.union_all(own).intersection(self.place.extent)

    def _share_of_extent(self, index: int) -> float:
        ground = self._within(self._clear, index)
        return (
            0
            if ground.buffer(-_SLIVER_DEG).is_empty
            else min(1, ground.area / self.place.extent.area)
        )

    def _smallest_m(self, index: int) -> float:
        sizes = [each.smallest_m or 0 for each in self.groups[index]]
        if len(choices := sorted(set(sizes))) == 1:
            return choices[0]
        own = self._clear[self._starts[index] : self._starts[index + 1]]
        shown = [
            shapely.union_all(own[np.array(sizes) <= size]).intersection(self.place.extent).area
            for size in choices
        ]
        return next(
            size
            for size, area in zip(choices, shown, strict=True)
            if area >= shown[-1] * _MOST_GROUND
        )

    def _is_new_ground(self, hidden: shapely.Geometry, index: int) -> bool:
        """Whether much of some ground has never been seen, and so may hold aircraft unknown."""
        least = _HIDDEN_SHARE * self._within(self._imaged, index).area
        for other in np.argsort(np.abs(np.arange(len(self._clear)) - self._starts[index]))[
            : 4 * NEIGHBOURS
        ]:
            if (hidden := hidden.difference(self._clear[other])).area <= least:
                return False
        return True

    def _hides_new_ground(self, index: int) -> bool:
        scenes = np.s_[self._starts[index] : self._starts[index + 1]]
        return bool(self._cloudy[scenes].any()) and self._is_new_ground(
            self._within(self._imaged, index), index
        )

    @cached_property
    def _cloudy(self) -> Mask:
        return np.asarray(shapely.area(self._clear) < 0.999 * shapely.area(self._imaged))

    def _has_failed_tile(self, index: int, missed_stands: bool) -> bool:
        own = self.groups[index][0]
        for failure in self.failures:
            same_day = (
                failure.acquired and own.acquired and failure.acquired.date() == own.acquired.date()
            )
            if not same_day or stated_verdict(failure.timing, own.timing) is False:
                continue
            if failure.extent:
                lost = shapely.from_wkb(failure.extent).intersection(self.place.extent)
                if missed_stands or self._is_new_ground(lost, index):
                    return True
            # Its place is unknown. It does not matter only if other dates show no more than this.
            elif missed_stands or all(
                any(
                    each.acquired and each.acquired.date() == group[0].acquired.date()
                    for each in self.failures
                )
                for group in self.groups
                if group[0].acquired
            ):
                return True
        return False
