"""`planespotter detect`."""

import re
import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planespotter.cli.options import period_options, search_options
from planespotter.cli.summary import summarise, summarise_dry_run
from planespotter.cli.terminal import progress_bar, say
from planespotter.schemas.settings import DEFAULT_TIMEOUT_S

if TYPE_CHECKING:
    from planespotter.pipeline.request import Request

_CHOICES = ("model", "threshold", "tile_size", "aoi", "bands", "crs", "quick")


@click.command(
    context_settings={"ignore_unknown_options": True}, short_help="Find the aircraft in scenes."
)
@click.argument(
    "words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="INPUT... [BEAM OPTIONS]"
)
@click.option(
    "-o", "--out", required=True, metavar="DIR", help="The result folder. A rerun adds to it."
)
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="The lowest score to report. [default: the model's]",
)
@click.option(
    "--workers", type=int, metavar="N", help="Local worker threads. [default: every core]"
)
@search_options
@period_options
@click.option(
    "--on-change",
    type=click.Choice(["stop", "reprocess", "keep"]),
    default="stop",
    show_default=True,
    help="What to do with results from another model or other settings.",
)
@click.option("--retry", is_flag=True, help="Look at every scene again, even those set aside.")
@click.option(
    "--timeout",
    "timeout_s",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=DEFAULT_TIMEOUT_S,
    show_default=True,
    metavar="S",
    help="Fail a scene if one block of it takes longer.",
)
@click.option(
    "--gpu", metavar="TYPE", help="Insist on a GPU; on Dataflow, ask for one such as nvidia-l4."
)
@click.option("--wait", is_flag=True, help="Wait for a Dataflow job to end.")
@click.option(
    "--dry-run", is_flag=True, help="Say what would be searched and its cost; write nothing."
)
def detect(
    words: Sequence[str],
    include: Sequence[str],
    exclude: Sequence[str],
    dates: Path | None,
    since: date | None,
    until: date | None,
    dry_run: bool,
    **options: Any,
) -> None:
    """Find the aircraft in scenes, and write GeoJSON and GeoParquet.

    An INPUT is a file, folder, glob, gs:// or https:// address, a text list of these, or a STAC
    item, collection or catalog. Other options, such as --runner, go to Apache Beam.

    Exits with 0 if all is well, 3 if a scene failed, 1 if no scene is done, and 2 on wrong usage.
    """
    started = time.monotonic()
    from planespotter.catalog.listing import list_scenes
    from planespotter.detection.choices import check_choices
    from planespotter.pipeline import dry_run as dry
    from planespotter.pipeline.request import Request
    from planespotter.schemas.run import Period

    inputs, flags = _split(words)
    choices = check_choices(**{name: options.pop(name) for name in _CHOICES})
    scenes = list_scenes(inputs, include, exclude, dates)
    request = Request(
        scenes,
        choices=choices,
        period=Period(since=since, until=until),
        beam_flags=flags,
        **options,
    )
    status = summarise_dry_run(dry.dry_run(request)) if dry_run else carry_out(request, started)
    click.get_current_context().exit(status)


def _split(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Part the inputs from Beam's flags, each of which takes the word after it as its value."""
    inputs: list[str] = []
    flags: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = re.fullmatch(r"--[\w-]+", before)
        (flags if word.startswith("-") or is_value else inputs).append(word)
    if not inputs:
        raise click.UsageError("Missing an INPUT. Put inputs before Beam's options.")
    return inputs, flags


def carry_out(request: "Request", started: float) -> int:
    """Run with a progress bar, print the summary, and return the exit status."""
    from planespotter.pipeline.launch import launch

    run = launch(request, progress_bar)
    if not run.finished:
        say(
            "Submitted. The job writes its own results; follow it with: "
            f"planespotter status {request.out}"
        )
        return 0
    summarise(run, request.out, time.monotonic() - started)
    return run.exit_status
