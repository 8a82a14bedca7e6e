"""Check and complete the options of a Dataflow job, before anything is launched."""

import importlib.metadata
import importlib.util
import io
import re
import tarfile
from collections.abc import Iterable
from pathlib import Path

from apache_beam.options import pipeline_options as groups
from apache_beam.options.pipeline_options import PipelineOptions

from planespotter.schemas.errors import UsageError
from planespotter.schemas.version import VERSION
from planespotter.storage import uris

_PACKAGE = Path(__file__).parents[1]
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


def complete(options: PipelineOptions, gpu: str | None, scratch: Path) -> None:
    setup, worker = options.view_as(groups.SetupOptions), options.view_as(groups.WorkerOptions)
    debug = options.view_as(groups.DebugOptions)
    debug.add_experiment("upload_graph")  # the graph lists the night's scenes, and may be large
    if worker.sdk_container_image:
        setup.sdk_location = "container"
    elif not setup.setup_file:
        setup.extra_packages = [*(setup.extra_packages or []), str(source_archive(scratch))]
    if gpu:
        debug.add_experiment("no_use_multiple_sdk_containers")  # one process, so one model, a GPU
        worker.disk_size_gb = worker.disk_size_gb or _GPU_DISK_GB


def source_archive(folder: Path) -> Path:
    """Pack the running package for pip, the same from a checkout and from an installed wheel."""
    needs = [
        each for each in importlib.metadata.requires("planespotter") or [] if "extra ==" not in each
    ]
    script = (
        "from setuptools import find_packages, setup\n"
        f"setup(name='planespotter', version={VERSION!r}, install_requires={needs!r}, "
        "packages=find_packages(), package_data={'planespotter.model': ['shipped/**/*']})\n"
    ).encode()
    root = f"planespotter-{VERSION}"
    with tarfile.open(file := folder / f"{root}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(
            _PACKAGE,
            f"{root}/planespotter",
            filter=lambda each: None if "__pycache__" in each.name else each,
        )
        entry = tarfile.TarInfo(f"{root}/setup.py")
        entry.size = len(script)
        archive.addfile(entry, io.BytesIO(script))
    return file
