"""Carry out a planned run, with a Beam job only if there is work for one."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from planespotter.analysis.answers import finish
from planespotter.pipeline.plan import RunPlan
from planespotter.schemas.errors import PlanespotterError
from planespotter.schemas.run import RunRecord
from planespotter.storage.files import reporting_faults

Watcher = Callable[[int], AbstractContextManager[object]]
"""Given the number of scenes to open, it follows the job for as long as it runs."""

# Without its `gcp` extra, Beam warns on import that BigQuery is out of reach.
logging.getLogger().addFilter(lambda record: "apitools not found" not in str(record.msg))


def launch(plan: RunPlan, watch: Watcher = nullcontext) -> RunRecord:
    """Return the run's record, which is unfinished if the job was only submitted."""
    stopped = f"{plan.folder.uri}: the run stopped, and a rerun will carry on"
    with reporting_faults(stopped, PlanespotterError):
        # Importing Beam takes longer than a run with nothing to search.
        if plan.scenes or plan.options.launches_template:
            from planespotter.pipeline.job import run_job

            with watch(len(plan.scenes)):
                run = run_job(plan)
        else:
            check_beam_args(plan)
            with plan.begun():
                run = finish([], plan.folder, plan.run, plan.options)
        # Only now, or a run that was killed would forget the rows that it had just used.
        plan.folder.keep_dates(plan.waiting_dates)
    return run


def check_beam_args(plan: RunPlan) -> None:
    """A mistyped option must not pass just because nothing is launched."""
    if plan.options.beam_args:
        from planespotter.pipeline.job import checked_options

        checked_options(plan)
