"""`planespotter count`."""

from pathlib import Path
from typing import Any

import click

from planespotter.cli.options import airports_option, out_file, period_options, review_option
from planespotter.cli.reading import beside, check_spare, extents, select
from planespotter.cli.terminal import counted, say

_SHOWN = 20


@click.command(short_help="Count the aircraft at each airport in each acquisition.")
@click.argument("results")
@out_file("A .csv or .parquet file. [default: counts.csv and counts.parquet in RESULTS]", False)
@airports_option
@period_options
@review_option
def count(out: str | None, airports: Path | None, **which: Any) -> None:
    """Count the aircraft of the result folder RESULTS, by airport, acquisition and size class.

    By default an airport is the ground within 4 km of its point if it has an IATA code, and within
    2 km if not. `planespotter airports` writes those extents for you to edit.
    """
    from planespotter.analysis import counts
    from planespotter.results.tables import write_table

    selection = select(**which)
    files = (
        [out]
        if out
        else [beside(which["results"], f"counts.{kind}") for kind in ("csv", "parquet")]
    )
    for file in files:
        check_spare(file, selection, airports)
    table = counts.count(selection, extents(selection, airports))
    for file in files:
        write_table(table, file)
    say(f"{'Airport':<14}{'Acquired':<18}{'Aircraft':>12}{'Searched':>10}  Cloud")
    for row in table[:_SHOWN].to_pylist():
        when = f"{row['acquired']:%Y-%m-%d %H:%M}" if row["acquired"] else "undated"
        total = f"at least {row['found']}" if row["aircraft"] is None else row["aircraft"]
        share = "-" if row["share_searched"] is None else f"{row['share_searched']:.1%}"
        cloud = "masked" if row["cloud_known"] else "unknown"
        say(f"{row['airport'] or '(elsewhere)':<13} {when:<18}{total:>12}{share:>10}  {cloud}")
    say(f"{counted(len(table), 'row')} written to {' and '.join(map(str, files))}")
