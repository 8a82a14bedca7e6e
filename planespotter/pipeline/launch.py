"""Carry out a request: triage first, and a Beam job only if there is work for one."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from planespotter.pipeline.request import Request
from planespotter.results.folder import ResultFolder
from planespotter.schemas.errors import PlanespotterError, UsageError
from planespotter.schemas.run import RunRecord
from planespotter.storage.files import reporting_faults

Watcher = Callable[[int], AbstractContextManager[object]]
"""Given the number of scenes to look at, it watches the job for as long as it runs."""

# Without its `gcp` extra, Beam warns on import that BigQuery is out of reach.
logging.getLogger().addFilter(lambda record: "apitools not found" not in str(record.msg))


def launch(request: Request, watch: Watcher = nullcontext) -> RunRecord:
    """Return the run's record, which is unfinished if the job was only submitted."""
    with reporting_faults(f"{request.out}: cannot write results here", UsageError):
        folder = ResultFolder.at(request.out)
        plan = request.triage(folder)
    with reporting_faults(
        f"{folder.uri}: the run stopped, and a rerun will carry on", PlanespotterError
    ):
        if not (plan.scenes or request.from_template):
            request.check_beam_flags()
            folder.begin(plan.run, plan.skipped)
            return folder.finish([], plan.run)
        # Importing Beam takes longer than an idle night.
        from planespotter.pipeline.job import run_job

        with watch(len(plan.scenes)):
            return run_job(request, folder, plan)
