"""What `run.json` says about a result folder, and each file in `runs/` about one run."""

import hashlib
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from planespotter.schemas.errors import UsageError

Status = Literal["done", "failed", "unsuitable"]
"""A scene's standing in a result folder."""

UNFINISHED = 4
"""The exit status for a run that is still going, or that died."""
MAX_PROBLEMS = 1000

MAX_FAILURES = 3
"""A scene that fails in this many runs in a row is quarantined."""

ALGORITHM_VERSION = 3
"""Raise it with any change to reading or detection that could change a stored part."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class CacheKey(_Record):
    """Everything but the scene that decides what a search finds."""

    model_config = ConfigDict(frozen=True, extra="allow")

    model: str
    bands: tuple[int, ...] | None = None
    aoi: str | None = None
    """Only in format version 1, where each area of interest had results of its own."""
    quick: bool = False
    algorithm: int = 1

    @classmethod
    def current(cls, model: str, options: Mapping[str, Any]) -> Self:
        chosen = {name: value for name, value in options.items() if value}
        return cls(model=model, algorithm=ALGORITHM_VERSION, **chosen)

    @property
    def digest(self) -> str:
        """Names the folder of the parts that it made."""
        text = self.model_dump_json(exclude={"algorithm"} if self.algorithm == 1 else None)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


class Period(_Record):
    """The days of acquisition that a run selects, both included."""

    since: date | None = None
    until: date | None = None

    def check(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise UsageError("--since is later than --until.")

    def admits(self, acquired: datetime | None) -> bool:
        if acquired is None:
            return not (self.since or self.until)
        return (self.since or date.min) <= acquired.date() <= (self.until or date.max)


class RecordedOptions(_Record):
    """The options that later commands need, or that explain the merged files."""

    threshold: float
    tile_size: int
    crs: str | None = None
    period: Period = Period()
    airports: str | None = None
    """Names the stored watch list, of this run or of the last that had one."""
    only_airports: bool = False
    """Whether this run searched those alone."""


class Totals(_Record):
    scenes: int = 0
    done: int = 0
    failed: int = 0
    unsuitable: int = 0
    searched_km2: float = 0
    aircraft: int = 0

    def __add__(self, other: Totals) -> Totals:
        return Totals(**{name: round(value + getattr(other, name), 6) for name, value in self})


class Problem(_Record):
    scene: str
    status: Status
    reason: str


class RunRecord(_Record):
    """One run's settings and outcome."""

    format_version: Literal[1, 2] = 2
    planespotter: str
    id: str
    model: str
    search: CacheKey
    earlier_searches: tuple[CacheKey, ...] = ()
    """Those from which some stored scenes still come. Each is a break in the series."""
    settings: RecordedOptions
    started: datetime
    finished: datetime | None = None
    totals: Totals = Totals()
    """Of the whole folder."""
    inputs: Totals = Totals()
    """Of the scenes that the run was given, less those left out."""
    reused: int = 0
    """How many of the `done` inputs an earlier run had searched."""
    set_aside: int = 0
    """How many of the `failed` inputs were not tried again."""
    kept: int = 0
    """How many inputs are not `done` now, but keep their results from an earlier run."""
    left_out: int = 0
    """How many scenes lay outside the period, or had no date to tell by."""
    problems: tuple[Problem, ...] = ()
    """The first of the inputs that are not `done`, failures first."""

    notes: tuple[str, ...] = ()
    """Anything else that the user should know."""
    geopackage_digest: str | None = None
    """Of the rows that were written to `aircraft.gpkg`, to tell if the user has edited it."""

    @property
    def exit_status(self) -> int:
        if not self.finished:
            return UNFINISHED
        return (
            1
            if not (self.inputs.done or self.kept)
            else 3
            if self.inputs.failed > self.set_aside
            else 0
        )
