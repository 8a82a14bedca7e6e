"""What `run.json` says about a result folder, and each file in `runs/` about one run."""

import hashlib
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import Status

UNFINISHED = 4
"""The exit status for a run that is still going, or that died."""
MAX_PROBLEMS = 1000


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Search(_Record):
    """Everything but the scene that decides what a search finds."""

    model: str
    bands: tuple[int, ...] | None = None
    aoi: str | None = None
    """A digest of the area of interest."""
    quick: bool = False

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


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


class Settings(_Record):
    threshold: float
    tile_size: int
    crs: str | None = None
    period: Period = Period()


class Totals(_Record):
    scenes: int = 0
    done: int = 0
    failed: int = 0
    unsuitable: int = 0
    searched_km2: float = 0
    aircraft: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{name: round(value + getattr(other, name), 6) for name, value in self})


class Problem(_Record):
    scene: str
    status: Status
    reason: str


class RunRecord(_Record):
    format_version: Literal[1] = 1
    planespotter: str
    id: str
    model: str
    search: Search
    earlier_searches: tuple[Search, ...] = ()
    """Those from which some stored scenes still come. Each is a break in the series."""
    settings: Settings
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
    left_out: int = 0
    """How many scenes lay outside the period, or had no date to tell by."""
    problems: tuple[Problem, ...] = ()
    """The first of the inputs that are not `done`, failures first."""

    @property
    def exit_status(self) -> int:
        if not self.finished:
            return UNFINISHED
        return 1 if not self.inputs.done else 3 if self.inputs.failed > self.set_aside else 0
