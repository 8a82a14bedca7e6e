"""What the user asks of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from planespotter.detection.choices import Choices
from planespotter.results.folder import ResultFolder
from planespotter.results.triage import OnChange, RunPlan, triage
from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import Scene
from planespotter.schemas.run import Period, Settings
from planespotter.schemas.settings import DEFAULT_TIMEOUT_S

MAX_WORKERS = 1024


def launches_template(beam_flags: Sequence[str]) -> bool:
    return any(flag.startswith("--template_location") for flag in beam_flags)


@dataclass(frozen=True)
class Request:
    scenes: Sequence[Scene]
    out: str
    choices: Choices
    period: Period = field(default_factory=Period)
    on_change: OnChange = "stop"
    retry: bool = False
    timeout_s: float = DEFAULT_TIMEOUT_S
    workers: int | None = None
    gpu: str | None = None
    wait: bool = True
    """Whether to wait for a Dataflow job, which finishes its results either way."""
    beam_flags: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.scenes:
            raise UsageError(
                "No scenes to search: none was given, or --include and --exclude leave none."
            )
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise UsageError(f"--workers {self.workers}: choose from 1 to {MAX_WORKERS}.")
        if self.on_change not in get_args(OnChange):
            raise UsageError(
                f"--on-change {self.on_change}: choose from {', '.join(get_args(OnChange))}."
            )
        self.period.check()

    @property
    def from_template(self) -> bool:
        """A Flex Template's launch fails unless it makes a job, even with nothing to search."""
        return launches_template(self.beam_flags)

    def check_beam_flags(self) -> None:
        """A mistyped option must not pass just because there is nothing to search."""
        if self.beam_flags:
            from planespotter.pipeline.options import beam_options

            beam_options(self.beam_flags, self.workers, len(self.scenes))

    def triage(self, folder: ResultFolder) -> RunPlan:
        chosen = self.choices
        settings = Settings(
            threshold=chosen.threshold,
            tile_size=chosen.settings.tile_px,
            crs=chosen.settings.crs,
            period=self.period,
        )
        return triage(folder, self.scenes, chosen.search, settings, self.on_change, self.retry)
