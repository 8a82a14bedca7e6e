"""`planespotter labels`."""

from pathlib import Path
from typing import Any

import click

from planespotter.cli.options import out_folder, period_options
from planespotter.cli.reading import select
from planespotter.cli.terminal import counted, say


@click.command(short_help="Turn reviewed ground into labels for training.")
@click.argument("results")
@out_folder("A new folder, for `train DIR --from shipped`.")
@period_options
def labels(out: Path, **which: Any) -> None:
    """Write an image of each square of ground in RESULTS that holds a decision, with its boxes."""
    from planespotter.training.reviewed import write_labels

    selection = select(**which)
    written = write_labels(selection, out)
    for line in written.skipped:
        say(line, error=True)
    say(f"{written.aircraft:,} aircraft in {counted(written.images, 'image')} written to {out}")
    if written.unreviewed:
        say(f"{written.unreviewed:,} of them are the model's own boxes, which nobody has reviewed.")
