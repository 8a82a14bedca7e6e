"""`planespotter train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from planespotter.cli.options import FILE, design_options, label_options, out_folder, starting_model
from planespotter.cli.terminal import counted, say
from planespotter.schemas.architecture import TileNetwork


@click.command(short_help="Train a model, or fine-tune one, on your labels.")
@label_options
@out_folder("The model folder to make. A rerun resumes from its checkpoints.", "MODEL_DIR")
@design_options
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    metavar="N",
    help="Steps for each network. [default: 3000, 5000 for a classifier, or 1000 with --from]",
)
@click.option(
    "--chips",
    multiple=True,
    type=FILE,
    metavar="NPZ",
    help="Labelled chips for the verifier, from `mine` or PlanesNet. Repeatable.",
)
@click.option(
    "--tile",
    type=click.Choice(get_args(TileNetwork)),
    help="Train no detector, but a classifier of the chips in LABELS, or a counter.",
)
def train(
    labels: Sequence[Path],
    backgrounds: Sequence[Path],
    scenes: Sequence[str],
    out: Path,
    start: str | None,
    steps: int | None,
    chips: Sequence[Path],
    recipe_file: Path | None,
    **network: str | None,
) -> None:
    """Train a model on LABELS and on aircraft that planespotter draws.

    LABELS is a COCO annotations.json with images/ beside it, a YOLO folder, or a vector layer drawn
    over GeoTIFFs. For a tile classifier it is .npz files of chips.
    """
    from planespotter.model import runtime
    from planespotter.model.folder import read_description
    from planespotter.training.dataset import gather
    from planespotter.training.labels.chips import read_chips
    from planespotter.training.recipe import make_recipe

    folder = starting_model(start)
    recipe = make_recipe(recipe_file, read_description(folder) if folder else None, steps, network)
    classifying = "classifier" in recipe.network.networks
    if classifying and (backgrounds or scenes):
        raise click.UsageError(
            "A classifier learns only from chips. `planespotter mine` cuts them."
        )
    chip_sets = [read_chips(path) for path in (*(labels if classifying else ()), *chips)]
    if not classifying:
        data = gather(labels, backgrounds, recipe.label_margin_px, scenes)
        for name, photos in (("Training", data.train), ("Validating", data.val)):
            images = counted(len({photo.source.path for photo in photos}), "image")
            say(f"{name} on {sum(len(photo.boxes) for photo in photos):,} aircraft in {images}.")

    runtime.configure()
    with runtime.muted():
        from planespotter.training import detector
        from planespotter.training.baselines import classifier
        from planespotter.training.run import running

        digest = classifier.digest(chip_sets, recipe.hold_out) if classifying else data.digest
        with running(recipe, out, folder, digest) as run:
            if classifying:
                description = run.export(classifier.train_classifier(run, chip_sets))
            else:
                description = run.export(detector.train_detector(run, data, chip_sets))
    say(
        f"The model is in {out}, with threshold {description.threshold:g}. Curves: "
        f"tensorboard --logdir {out / 'logs'}"
    )
