"""`planespotter import-edits`."""

from pathlib import Path

import click

from planespotter.cli.options import FILE
from planespotter.cli.reading import select
from planespotter.cli.terminal import say


@click.command(short_help="Turn edits to an exported GeoPackage into review decisions.")
@click.argument("results")
@click.argument("file", type=FILE)
def import_edits(results: str, file: Path) -> None:
    """Record in RESULTS the aircraft that were deleted, moved, added or given a kind in FILE.

    FILE is a .gpkg from `planespotter export`, or the folder's own aircraft.gpkg. Importing it
    again records only further edits.
    """
    from planespotter.review import edits

    counts = edits.import_edits(select(results, review=False), file)
    listed = ", ".join(f"{count:,} {edit}" for edit, count in counts.items())
    say(f"Saved as decisions: {listed}." if counts else "No new edits.")
