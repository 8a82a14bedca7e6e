"""What a request would cost."""

from dataclasses import dataclass

from planespotter.detection.estimate import Forecast, forecast, survey_all
from planespotter.detection.plan import ScenePlan
from planespotter.detection.worker import Worker
from planespotter.pipeline.request import Request
from planespotter.results.folder import ResultFolder
from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import SceneResult
from planespotter.storage.files import reporting_faults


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
        plan = request.triage(folder)
    if request.beam_flags:
        from planespotter.pipeline.job import checked_options

        checked_options(request, folder, plan)
    worker = Worker(request.choices, request.period, folder.parts(plan.run.search.key, plan.kept))
    forecasts, refused, done, left_out = [], [], plan.run.reused, plan.run.left_out
    for each in map(worker.settle, plan.scenes, survey_all(plan.scenes, request.choices)):
        if isinstance(each, ScenePlan):
            forecasts.append(forecast(each, request.choices))
        elif each.left_out:
            left_out += 1
        elif each.reused:
            done += 1
        else:
            refused.append(each)
    return DryRun(forecasts, refused, done, left_out)
