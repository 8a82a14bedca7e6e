"""What a request would cost."""

from dataclasses import dataclass

from planespotter.geo.survey import ScenePlan
from planespotter.pipeline.request import Request
from planespotter.results.folder import ResultFolder
from planespotter.results.storage import reporting_faults
from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import SceneResult
from planespotter.search.forecast import Forecast, forecast, survey_all
from planespotter.search.worker import Worker


@dataclass(frozen=True)
class DryRun:
    forecasts: list[Forecast]
    refused: list[SceneResult]
    already_done: int
    left_out: int


def dry_run(request: Request) -> DryRun:
    """Open each scene that a run would, and check Beam's options, but write nothing."""
    with reporting_faults(f"{request.out}: cannot be read", UsageError):
        folder = ResultFolder.at(request.out)
        night = request.triage(folder)
    if request.beam_flags:
        from planespotter.pipeline.job import checked_options

        checked_options(request, folder, night)
    worker = Worker(request.choices, request.period, folder.parts(night.run.search.key, night.kept))
    forecasts, refused, done, left_out = [], [], night.run.reused, night.run.left_out
    for plan in map(worker.settle, night.scenes, survey_all(night.scenes, request.choices)):
        if isinstance(plan, ScenePlan):
            forecasts.append(forecast(plan, request.choices))
        elif plan.left_out:
            left_out += 1
        elif plan.reused:
            done += 1
        else:
            refused.append(plan)
    return DryRun(forecasts, refused, done, left_out)
