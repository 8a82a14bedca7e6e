"""Beam's options for a job."""

import argparse
import importlib.util
import re
from collections.abc import Sequence

from apache_beam.options import pipeline_options as groups
from apache_beam.options.pipeline_options import PipelineOptions

from planespotter.detection.estimate import thread_count
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene

_MOST_DASK_PARTITIONS = 256


def runner_of(options: PipelineOptions) -> str:
    """Return the runner's short name, such as `fnapi`, `dataflow` or `dask`."""
    name = options.view_as(groups.StandardOptions).runner or "direct"
    return str(name).rpartition(".")[2].lower().removesuffix("runner")


def beam_options(chosen: DetectOptions, scenes: Sequence[Scene]) -> PipelineOptions:
    """Parse the user's flags, refusing any that Beam does not know."""
    flags, workers = chosen.beam_args, chosen.workers
    if any(re.search(r"^--dask_|DaskRunner$", flag, re.I) for flag in flags):
        _import_dask_options()
    if flags:
        _check_known(flags, chosen.launches_template)
    options = PipelineOptions(list(flags))
    options.view_as(groups.SetupOptions).save_main_session = False
    runner, given = runner_of(options), {flag.partition("=")[0] for flag in flags}
    if runner in ("direct", "fnapi"):  # DirectRunner would download Prism, and hang offline
        # Its default, in-memory workers are threads that share one model. Unlike its other modes
        # they open no ports, which Beam would bind on every interface.
        options.view_as(groups.StandardOptions).runner = "FnApiRunner"
        options.view_as(groups.TypeOptions).pipeline_type_check = False  # 0.1 s of each run
        if "--direct_num_workers" not in given:
            options.view_as(groups.DirectOptions).direct_num_workers = workers or thread_count(
                scenes
            )
    elif runner == "dask":
        if not given & {"--dask_client_address", "--dask_scheduler_file"}:
            raise UsageError("DaskRunner needs --dask_client_address or --dask_scheduler_file.")
        options.view_as(
            groups.StandardOptions
        ).runner = "apache_beam.runners.dask.dask_runner.DaskRunner"
        if not given & {"--dask_npartitions", "--dask_partition_size"}:
            # This runner spreads only what the job starts with, so it gets a scene to a partition.
            options.view_as(_import_dask_options()).npartitions = max(
                1, min(len(scenes), _MOST_DASK_PARTITIONS)
            )
    return options


def _import_dask_options() -> type:
    """Beam learns of a runner's options when its module is imported."""
    if not importlib.util.find_spec("distributed"):
        raise UsageError("DaskRunner needs planespotter's `dask` extra. Install it with that.")
    from apache_beam.runners.dask.dask_runner import DaskOptions

    return DaskOptions


def _check_known(flags: Sequence[str], launches_template: bool) -> None:
    parser = groups._BeamArgumentParser(
        allow_abbrev=False, exit_on_error=False, conflict_handler="resolve"
    )
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    try:
        _, unknown = parser.parse_known_args(flags)
    except argparse.ArgumentError as error:
        raise UsageError(str(error)) from None
    # The launcher of a Flex Template adds flags of its own, which change with the service.
    if unknown and not launches_template:
        raise UsageError(f"{unknown[0]}: not an option of planespotter or of Beam. See --help.")
