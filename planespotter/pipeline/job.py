"""Build the Beam job and run it."""

import logging
import tempfile
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from planespotter.detection.worker import Worker
from planespotter.pipeline import dataflow
from planespotter.pipeline.options import beam_options, runner_of
from planespotter.pipeline.request import Request
from planespotter.results.attempts import Attempts
from planespotter.results.folder import ResultFolder
from planespotter.results.triage import RunPlan
from planespotter.schemas.errors import PlanespotterError, UsageError
from planespotter.schemas.run import RunRecord
from planespotter.storage.files import reporting_faults
from planespotter.transforms.search import SearchScenes

# Beam warns that in-memory workers do not run in parallel. That is so for Python code, but GDAL,
# OpenCV and TensorFlow release the interpreter's lock.
logging.getLogger("apache_beam.runners.portability.fn_api_runner.fn_runner").addFilter(
    lambda record: "direct_running_mode" not in str(record.msg)
)


def checked_options(request: Request, folder: ResultFolder, plan: RunPlan) -> PipelineOptions:
    options = beam_options(request.beam_flags, request.workers, len(plan.scenes))
    if runner_of(options) == "dataflow":
        scenes = [scene.uri for scene in plan.scenes if not scene.verdict]
        dataflow.check(
            options,
            [folder.uri, *filter(None, [request.choices.custom_model]), *scenes],
            request.gpu,
        )
    return options


def build(
    request: Request, folder: ResultFolder, plan: RunPlan, options: PipelineOptions
) -> beam.Pipeline:
    """The job writes the merged files itself, so no launcher need outlive it."""
    worker = Worker(
        request.choices,
        request.period,
        folder.parts(plan.run.search.key, plan.kept),
        _attempts(request, folder),
        needs_gpu=bool(request.gpu),
    )
    on_dataflow, run = runner_of(options) == "dataflow", plan.run
    try:
        pipeline = beam.Pipeline(options=options)
    except ValueError as error:
        raise UsageError(" ".join(str(error).split())) from None
    if not plan.scenes:
        _ = (
            pipeline
            | beam.Impulse()
            | "Write results" >> beam.Map(lambda _: folder.finish([], run).id)
        )
        return pipeline
    _ = (
        pipeline
        | "Scenes" >> beam.Create(plan.scenes)
        | "Search"
        >> SearchScenes(
            worker, dataflow.accelerator_hint(request.gpu) if request.gpu and on_dataflow else None
        )
        | "One key" >> beam.WithKeys(0)
        | "Gather scenes" >> beam.GroupByKey()
        | "Write results" >> beam.MapTuple(lambda _, results: folder.finish(results, run).id)
    )
    return pipeline


def run_job(request: Request, folder: ResultFolder, plan: RunPlan) -> RunRecord:
    options = checked_options(request, folder, plan)
    on_dataflow = runner_of(options) == "dataflow"
    with tempfile.TemporaryDirectory() as scratch:
        if on_dataflow:
            dataflow.complete(options, request.gpu, Path(scratch))
        pipeline = build(request, folder, plan, options)
        with reporting_faults(f"{request.out}: cannot write results here", UsageError):
            folder.begin(plan.run, plan.skipped)
        if request.retry:
            _attempts(request, folder).reset()
        result = pipeline.run()
    if on_dataflow and not request.wait:
        return plan.run
    result.wait_until_finish()
    run = folder.run(plan.run.id)
    if not (run and run.finished):
        raise PlanespotterError(
            f"{folder.uri}: the job ended without writing its results. See the runner's logs."
        )
    return run


def _attempts(request: Request, folder: ResultFolder) -> Attempts:
    return Attempts(f"{folder.uri}/parts/in-flight", request.timeout_s)
