"""Check and complete the options of a Dataflow job, before anything is launched."""

import importlib.metadata
import importlib.util
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from apache_beam.options import pipeline_options as groups
from apache_beam.options.pipeline_options import PipelineOptions

from planespotter.model.loading import library_for
from planespotter.pipeline.liveness import DataflowJob
from planespotter.pipeline.plan import RunPlan
from planespotter.pipeline.workers import source_archive
from planespotter.schemas.errors import UsageError
from planespotter.storage import stores, uris

_GPU_DISK_GB = 50  # the image with CUDA does not fit on the default disk


def accelerator_hint(gpu: str) -> str:
    if not re.fullmatch(r"nvidia-[a-z0-9-]+", gpu):
        raise UsageError(f"--gpu {gpu}: name a GPU as Compute Engine does, such as nvidia-l4.")
    return f"type:{gpu};count:1;install-nvidia-driver"


def check(options: PipelineOptions, reached: Iterable[str], gpu: str | None) -> None:
    """`reached` is everything that the workers must read or write."""
    if not importlib.util.find_spec("apitools"):
        raise UsageError(
            "DataflowRunner needs planespotter's `dataflow` extra. Install it with that."
        )
    cloud = options.view_as(groups.GoogleCloudOptions)
    if missing := [
        f"--{name}" for name in ("project", "region", "temp_location") if not getattr(cloud, name)
    ]:
        raise UsageError(f"DataflowRunner needs {', '.join(missing)}.")
    if local := next(filter(uris.is_local, (cloud.temp_location, *reached)), None):
        raise UsageError(
            f"{local}: Dataflow's workers cannot reach a local path. Put it under gs://."
        )
    if gpu and not options.view_as(groups.WorkerOptions).sdk_container_image:
        raise UsageError("--gpu needs --sdk_container_image: build deploy/Dockerfile with GPU=1.")
    if gpu and any("worker_accelerator" in each for each in cloud.dataflow_service_options or []):
        raise UsageError("--gpu cannot be combined with the worker_accelerator service option.")


def complete(options: PipelineOptions, plan: RunPlan, scratch: Path) -> None:
    setup, worker = options.view_as(groups.SetupOptions), options.view_as(groups.WorkerOptions)
    cloud = options.view_as(groups.GoogleCloudOptions)
    cloud.job_name = cloud.job_name or re.sub(
        r"[^a-z0-9]", "-", f"planespotter-{plan.run.id}".lower()
    )
    debug = options.view_as(groups.DebugOptions)
    debug.add_experiment("upload_graph")  # the graph lists the night's scenes, and may be large
    if worker.sdk_container_image:
        setup.sdk_location = "container"
    elif not setup.setup_file:
        setup.extra_packages = [
            *(setup.extra_packages or []),
            str(source_archive(scratch, _optional_libraries(plan))),
        ]
    if plan.options.gpu:
        debug.add_experiment("no_use_multiple_sdk_containers")  # one process, so one model, a GPU
        worker.disk_size_gb = worker.disk_size_gb or _GPU_DISK_GB


def job_of(options: PipelineOptions, result: Any) -> DataflowJob:
    cloud = options.view_as(groups.GoogleCloudOptions)
    return DataflowJob(
        project=cloud.project,
        region=cloud.region,
        name=cloud.job_name or "",
        id=result.job_id() if getattr(result, "has_job", False) else None,
        endpoint=cloud.dataflow_endpoint,
    )


def _optional_libraries(plan: RunPlan) -> list[str]:
    """TensorFlow takes minutes to install, so only a job that needs it gets it."""
    model, read = plan.options.model, [scene.uri for scene in plan.scenes if not scene.refusal]
    schemes = set(map(uris.scheme, [*read, model or ""]))
    libraries = [library for scheme, (library, _) in stores.DRIVERS.items() if scheme in schemes]
    return [*libraries, *library_for(plan.options)]
