"""`planespotter mine`."""

from collections.abc import Sequence
from pathlib import Path

import click

from planespotter.cli.options import NEW_FILE, label_options, model_option
from planespotter.cli.reading import read_dataset
from planespotter.cli.terminal import counted, say

_SHOWN = 64


@click.command(short_help="Collect what a model mistakes for aircraft.")
@label_options
@click.option(
    "-o",
    "--out",
    required=True,
    type=NEW_FILE,
    metavar="NPZ",
    help="The chips to write, for `train --chips`.",
)
@model_option
@click.option(
    "--limit",
    default=2000,
    show_default=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="How many to keep.",
)
@click.option(
    "--images", type=click.IntRange(min=1), metavar="N", help="Search only this many, at random."
)
def mine(
    labels: Sequence[Path],
    backgrounds: Sequence[Path],
    scenes: Sequence[str],
    classes: Sequence[str],
    out: Path,
    model: str | None,
    limit: int,
    images: int | None,
) -> None:
    """Search labelled images, and save the model's worst mistakes as chips and as a picture.

    Look at the picture: an aircraft in it is one that the labels missed.
    """
    import numpy as np
    from PIL import Image

    from planespotter.detection.options import load_options
    from planespotter.evaluation import sheets
    from planespotter.model.loading import LoadedModel
    from planespotter.training import mining
    from planespotter.training.chips import Chips, write_chips

    photos = read_dataset(labels, classes, scenes, backgrounds).train
    rng = np.random.default_rng(0)
    pictures = (photos[index].load() for index in rng.permutation(len(photos))[:images])
    mistakes = mining.mine(LoadedModel(load_options(model=model)).detector, pictures, limit, rng)
    if not mistakes:
        say("The model made no mistakes on these images, so nothing was written.")
        return
    crops = np.stack([mistake.crop() for mistake in mistakes])
    out.parent.mkdir(parents=True, exist_ok=True)
    write_chips(out, Chips(crops, np.zeros(len(crops), bool)))
    worst = [
        (crop, f"{mistake.score:.2f}")
        for crop, mistake in zip(crops[:_SHOWN], mistakes, strict=False)
    ]
    Image.fromarray(sheets.contact_sheet(worst)).save(out.with_suffix(".png"))
    say(
        f"{counted(len(crops), 'hard negative')} in {out}; the worst are in "
        f"{out.with_suffix('.png')}"
    )
