"""`planespotter report`."""

from pathlib import Path
from typing import Any

import click

from planespotter.cli.options import airports_option, out_file, period_options, review_option
from planespotter.cli.reading import beside, check_spare, extents, select
from planespotter.cli.terminal import say


@click.command(short_help="Write a report as one HTML file.")
@click.argument("results")
@out_file("[default: RESULTS/report.html]", False)
@airports_option
@period_options
@review_option
def report(out: str | None, airports: Path | None, **which: Any) -> None:
    """Write the summary, failures, counts and pictures of RESULTS as a page that works offline."""
    from planespotter.analysis.report.page import render
    from planespotter.storage import files, uris

    selection, out = select(**which), out or beside(which["results"], "report.html")
    check_spare(out, selection, airports)
    files.write(uris.normalise(out), render(selection, extents(selection, airports)).encode())
    say(f"The report is in {out}")
