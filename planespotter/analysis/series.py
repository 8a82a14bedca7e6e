"""An airport's series of observations: what each acquisition saw of it, and what stood there.

A *stand* is a 30 m cell in which an aircraft has stood on any date. Together the stands are the
airport's *parking ground*. Every count, change, alert and report is read from a Series.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from planespotter.analysis.places import Place
from planespotter.results.manifest import Entry
from planespotter.schemas.arrays import Floats, Indices, Mask
from planespotter.schemas.kinds import KINDS, TYPICAL_SIZE_M
from planespotter.schemas.run import Period
from planespotter.schemas.sizes import SIZE_CLASSES, visible

USABLE_SHARE = 0.25
"""A view of less of the parking ground than this is no headline, and is not compared."""


class Aircraft(NamedTuple):
    """One airport's aircraft on all dates, as columns."""

    observation: Indices
    stand: Indices
    size_class: Indices
    kind: Indices
    reviewed: Mask


@dataclass(frozen=True, eq=False)
class Observation:
    """What one acquisition shows of one place."""

    index: int
    """In its series, and so in the series' arrays."""
    scenes: Sequence[Entry]
    smallest_m: float
    share: float
    """Of the parking ground that was imaged and clear, weighted by how often it is taken."""
    limits: tuple[str, ...]
    """Why its counts are only lower bounds, if they are."""
    found: int
    reviewed: int
    classes: list[int | None]
    kinds: list[int | None]
    """The count of each size class and of each kind. None for one that this sensor cannot count."""

    @property
    def acquisition(self) -> str:
        return self.scenes[0].acquisition

    @property
    def acquired(self) -> datetime | None:
        return min((each.acquired for each in self.scenes if each.acquired), default=None)

    @property
    def partial(self) -> bool:
        return bool(self.limits)

    @property
    def saw_anything(self) -> bool:
        return bool(self.found or self.share)

    @property
    def total(self) -> str:
        """As every answer shows it."""
        return f"at least {self.found:,}" if self.partial else f"{self.found:,}"

    @property
    def when(self) -> str:
        if not self.acquired:
            return "undated"
        return f"{self.acquired:%Y-%m-%d}" + f" {self.acquired:%H:%M}" * self.scenes[0].has_time

    def shows(self, shapes: np.ndarray, classes: Indices) -> Mask:
        """Return whether an aircraft of each class would have been found in each place."""
        grounds, shown = clear_ground(self.scenes), np.zeros(len(shapes), bool)
        sharp = visible(np.array([each.smallest_m for each in self.scenes], float))
        for size in np.unique(classes):
            shapely.prepare(ground := shapely.union_all(grounds[sharp[:, size]]))
            shown[classes == size] = shapely.covers(ground, shapes[classes == size])
        return shown


@dataclass(frozen=True, eq=False)
class Series:
    """One place's observations, oldest first, with the undated before them."""

    place: Place
    observations: Sequence[Observation]
    aircraft: Aircraft
    seen: Mask
    """Observations x stands: which were imaged and clear."""
    occupancy: Floats
    """The mean number of aircraft on each stand, when it is seen."""
    failures: Sequence[Entry] = ()
    """Scenes of this place that could not be read."""
    period: Period = field(default_factory=Period)

    @cached_property
    def passes(self) -> list[Observation]:
        """Those of the period, with any that cloud hid altogether."""
        return [each for each in self.observations if self.period.admits(each.acquired)]

    @cached_property
    def views(self) -> list[Observation]:
        """Those of the period that have a count."""
        return [each for each in self.passes if each.saw_anything]

    @cached_property
    def usable(self) -> list[Observation]:
        return [each for each in self.views if each.share >= USABLE_SHARE] or self.views

    @property
    def latest(self) -> Observation | None:
        return self.usable[-1] if self.usable else None

    @property
    def last_seen(self) -> Observation | None:
        """Its latest view up to the period's end, even if that is before the period."""
        so_far = Period(until=self.period.until)
        views = (each for each in reversed(self.observations) if each.saw_anything)
        return next((each for each in views if so_far.admits(each.acquired)), None)


def clear_ground(scenes: Sequence[Entry]) -> np.ndarray:
    """Return what each scene searched, less the cloud that was found in its pixels."""
    grounds, clouds = (
        shapely.from_wkb(np.array([getattr(each, name) for each in scenes], object))
        for name in ("geometry", "cloud")
    )
    cloudy = shapely.area(clouds) > 0
    grounds[cloudy] = shapely.difference(grounds[cloudy], clouds[cloudy])
    return grounds


def tallies(aircraft: Aircraft, smallest_m: Floats) -> tuple[np.ma.MaskedArray, np.ma.MaskedArray]:
    """Return observations x classes and observations x kinds, masked where uncountable."""

    def tally(labels: Indices, width: int) -> np.ndarray:
        cells = (aircraft.observation * width + labels)[labels >= 0]
        return np.bincount(cells, minlength=len(smallest_m) * width).reshape(-1, width)

    classes, kinds = tally(aircraft.size_class, len(SIZE_CLASSES)), tally(aircraft.kind, len(KINDS))
    untold = (classes.sum(axis=1) > 0) & (
        kinds.sum(axis=1) == 0
    )  # as by a model that gives no kinds
    uncounted = (smallest_m[:, None] > list(TYPICAL_SIZE_M.values())) | untold[:, None]
    return np.ma.array(classes, mask=~visible(smallest_m)), np.ma.array(kinds, mask=uncounted)
