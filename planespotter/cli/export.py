"""`planespotter export`."""

from typing import Any

import click

from planespotter.cli.options import (
    airports_option,
    aoi_option,
    out_file,
    period_options,
    review_option,
)
from planespotter.cli.reading import check_spare, select, watch_list
from planespotter.cli.terminal import say


@click.command(short_help="Write the corrected aircraft, by area and date.")
@click.argument("results")
@out_file("A .geojson, .gpkg or .parquet file.")
@aoi_option
@airports_option
@period_options
@review_option
def export(out: str, airports: str | None, **which: Any) -> None:
    """Write the aircraft of the result folder RESULTS, or some of them, as one styled file."""
    from planespotter.review.export import export_aircraft

    selection = select(**which)
    check_spare(out, selection, which["aoi"], airports)
    say(f"{export_aircraft(selection, out, watch_list(airports)):,} aircraft written to {out}")
