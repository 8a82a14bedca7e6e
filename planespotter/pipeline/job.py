"""Build the Beam job and run it."""

import logging
import pickle
import tempfile
from collections.abc import Sequence
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.pvalue import PCollection

from planespotter.pipeline import dataflow
from planespotter.pipeline.beam_options import beam_options, runner_of
from planespotter.pipeline.liveness import note_job
from planespotter.pipeline.plan import RunPlan
from planespotter.pipeline.watchdog import Watchdog
from planespotter.pipeline.workers import identity_check
from planespotter.schemas.errors import PlanespotterError, UsageError
from planespotter.schemas.run import RunRecord
from planespotter.transforms.find_aircraft import find_aircraft
from planespotter.transforms.write_results import WriteResults, commit

log = logging.getLogger(__name__)

# Beam warns that in-memory workers do not run in parallel. That is so for Python code, but GDAL,
# OpenCV and the networks release the interpreter's lock.
logging.getLogger("apache_beam.runners.portability.fn_api_runner.fn_runner").addFilter(
    lambda record: "direct_running_mode" not in str(record.msg)
)


def build(plan: RunPlan, beam_options: PipelineOptions) -> beam.Pipeline:
    options, folder, run = plan.options, plan.folder, plan.run
    try:
        pipeline = beam.Pipeline(options=beam_options)
    except ValueError as error:
        raise UsageError(" ".join(str(error).split())) from None
    is_local = runner_of(beam_options) == "fnapi"
    if not plan.scenes:  # a Flex Template's launch fails unless it makes a job
        _ = _create(pipeline, [[]], is_local) | "WriteResults" >> beam.Map(
            commit, folder, run, options
        )
        return pipeline
    watchdog = Watchdog(f"{folder.uri}/parts/in-flight", run.id, options.timeout)
    hint = (
        dataflow.accelerator_hint(options.gpu)
        if options.gpu and runner_of(beam_options) == "dataflow"
        else None
    )
    scenes = _create(pipeline, plan.scenes, is_local)
    _ = find_aircraft(scenes, options, plan.parts, watchdog, hint) | WriteResults(
        folder, run, options
    )
    return pipeline


def _create(pipeline: beam.Pipeline, elements: Sequence[object], is_local: bool) -> PCollection:
    """Elements travel as bytes until a remote worker has shown that it is fit to unpickle them."""
    if is_local:
        return pipeline | "Scenes" >> beam.Create(elements)
    return (
        pipeline
        | "Scenes" >> beam.Create(list(map(pickle.dumps, elements)))
        | "Check workers" >> beam.Map(identity_check())
        | "After the check" >> beam.Reshuffle()
        | "Unpickle" >> beam.Map(pickle.loads)
    )


def checked_options(plan: RunPlan) -> PipelineOptions:
    options = beam_options(plan.options, plan.scenes)
    if runner_of(options) == "dataflow":
        scenes = [scene.uri for scene in plan.scenes if not scene.refusal]
        dataflow.check(
            options,
            [plan.folder.uri, *filter(None, [plan.options.model]), *scenes],
            plan.options.gpu,
        )
    return options


def run_job(plan: RunPlan) -> RunRecord:
    options = checked_options(plan)
    on_dataflow = runner_of(options) == "dataflow"
    with tempfile.TemporaryDirectory() as scratch:
        if on_dataflow:
            dataflow.complete(options, plan, Path(scratch))
        pipeline = build(plan, options)
        with plan.begun():
            result = pipeline.run()
            if on_dataflow:
                note_job(plan.folder, plan.run, job := dataflow.job_of(options, result))
                log.info("%s", job)
                if not plan.options.wait:
                    return plan.run
            result.wait_until_finish()
    run = plan.folder.run(plan.run.id)
    if not (run and run.finished):
        raise PlanespotterError(
            f"{plan.folder.uri}: the job ended without writing its results. See the runner's logs."
        )
    return run
