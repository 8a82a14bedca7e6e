"""`planespotter qgis-plugin`."""

import click

from planespotter.cli.options import out_file
from planespotter.cli.terminal import say


@click.command(short_help="Write the QGIS plug-in.")
@out_file("A .zip file.")
def qgis_plugin(out: str) -> None:
    """Write the plug-in, for "Install from ZIP" in QGIS. It runs this installed command."""
    from planespotter.qgis.archive import plugin_archive
    from planespotter.storage import files, uris

    if uris.suffix(out) != ".zip":
        raise click.UsageError(f"{out}: choose a name that ends in .zip.")
    files.write(uris.normalise(out), plugin_archive())
    say(f"Written to {out}. In QGIS: Plugins, Manage and Install Plugins, Install from ZIP.")
