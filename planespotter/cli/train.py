"""`planespotter train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from planespotter.cli.options import FILE, design_options, label_options, out_folder, starting_model
from planespotter.cli.reading import read_dataset
from planespotter.cli.terminal import say
from planespotter.schemas.architecture import TileNetwork


@click.command(short_help="Train a model, or fine-tune one, on your labels.")
@label_options
@out_folder(
    "The model folder to make. A rerun resumes from its checkpoints.", "MODEL_DIR", required=False
)
@design_options
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    metavar="N",
    help="Steps for each network. [default: 500, or 3000 from scratch]",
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
@click.option(
    "--dry-run", is_flag=True, help="Only read the labels. With -o, save a sheet of them there."
)
def train(
    labels: Sequence[Path],
    backgrounds: Sequence[Path],
    scenes: Sequence[str],
    classes: Sequence[str],
    out: Path | None,
    dry_run: bool,
    start: str | None,
    steps: int | None,
    chips: Sequence[Path],
    recipe_file: Path | None,
    **network: str | None,
) -> None:
    """Fine-tune the shipped model on LABELS. Naming a design, or --from scratch, starts afresh.

    LABELS is COCO, YOLO, Pascal VOC or DOTA, as a file or a folder, or a vector layer drawn over
    GeoTIFFs. For a tile classifier it is .npz files of chips.
    """
    from planespotter.model import machine
    from planespotter.model.folder import SHIPPED_MODEL, read_description
    from planespotter.training.chips import read_chips
    from planespotter.training.recipe import make_recipe

    if not (out or dry_run):
        raise click.UsageError("Missing option '-o' / '--out'.")
    folder = starting_model(start)
    if not folder and not make_recipe(recipe_file, None, steps, network).network.model_fields_set:
        folder = None if start else SHIPPED_MODEL
        network = {} if folder else read_description(SHIPPED_MODEL).architecture.model_dump()
    recipe = make_recipe(recipe_file, read_description(folder) if folder else None, steps, network)
    classifying = "classifier" in recipe.network.networks
    if classifying and (backgrounds or scenes):
        raise click.UsageError(
            "A classifier learns only from chips. `planespotter mine` cuts them."
        )
    chip_sets = [read_chips(path) for path in (*(labels if classifying else ()), *chips)]
    if not classifying:
        data = read_dataset(labels, classes, scenes, backgrounds, recipe.label_margin_px)
    say(f"Starting from {start or 'the shipped model' if folder else 'scratch'}.")
    if dry_run or not out:
        if out and not classifying:
            from planespotter.evaluation.sheets import save_sample

            save_sample(data.training + data.validation, out / "labels.png")
            say(f"A sample of the boxes is in {out / 'labels.png'}.")
        return

    machine.configure_tensorflow()
    with machine.capturing_stderr():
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
