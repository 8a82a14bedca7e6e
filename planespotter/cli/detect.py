"""`planespotter detect`."""

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from planespotter.cli.options import detect_options
from planespotter.cli.summary import summarise, summarise_dry_run
from planespotter.cli.terminal import progress, say, stopping_at_once

if TYPE_CHECKING:
    from planespotter.pipeline.plan import RunPlan


@click.command(
    context_settings={"ignore_unknown_options": True}, short_help="Find the aircraft in scenes."
)
@click.argument(
    "words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="INPUT... [BEAM OPTIONS]"
)
@click.option(
    "-o", "--out", required=True, metavar="DIR", help="The result folder. A rerun adds to it."
)
@detect_options()
@click.option(
    "--dry-run", is_flag=True, help="Say what would be searched and its cost; write nothing."
)
def detect(words: Sequence[str], out: str, dry_run: bool, **options: Any) -> None:
    """Find the aircraft in scenes, and write GeoJSON and GeoParquet.

    An INPUT is a file, folder or glob, on a disk or under gs://, s3:// or az://; an https://
    address; a text list of these; or a STAC item, catalog or API. Other options, such as --runner,
    go to Apache Beam.

    Exits with 0 if all is well, 3 if a scene failed, 1 if no scene is done, and 2 on wrong usage.
    """
    started = time.monotonic()
    from planespotter.detection.options import load_options
    from planespotter.pipeline.plan import plan_run

    inputs, flags = _split(words)
    plan = plan_run(inputs, out, load_options(**options, beam_args=flags))
    click.get_current_context().exit(
        summarise_dry_run(plan) if dry_run else carry_out(plan, out, started)
    )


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


def carry_out(plan: RunPlan, out: str, started: float) -> int:
    """Run with a progress bar, print the summary, and return the exit status."""
    from planespotter.pipeline.launch import launch

    with stopping_at_once():
        run = launch(plan, progress)
    if not run.finished:
        say(f"Submitted. The job writes its own results; follow it with: planespotter status {out}")
        return 0
    summarise(run, out, time.monotonic() - started)
    if plan.options.report:
        say(
            f"The report is in {out.rstrip('/')}/report.html, beside the counts, change and alerts."
        )
    return run.exit_status
