"""`planespotter airports`."""

import click

from planespotter.cli.options import out_file
from planespotter.cli.reading import select
from planespotter.cli.terminal import counted, say


@click.command(short_help="Write the default extents of airports, for editing.")
@click.argument("results")
@out_file("A new .gpkg, .geojson or .parquet file.")
def airports(results: str, out: str) -> None:
    """Write the default extent of each airport that RESULTS shows. Pass it back as --airports."""
    from planespotter.analysis.places import airports_for
    from planespotter.review.export import export_airports
    from planespotter.storage import files, uris

    if files.is_file(uris.normalise(out)):
        raise click.UsageError(f"{out} exists, and may hold your edits. Choose another name.")
    selection = select(results, review=False)
    written = export_airports(airports_for(selection)[0], selection, out)
    say(f"{counted(written, 'airport')} written to {out}")
