"""`planespotter tune`."""

from collections.abc import Sequence
from pathlib import Path

import click

from planespotter.cli.options import design_options, label_options, out_folder, starting_model
from planespotter.cli.reading import read_dataset
from planespotter.cli.terminal import counted, say

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)


@click.command(short_help="Search for the best training recipe for your labels.")
@label_options
@out_folder("The study's folder. A rerun adds to it.")
@click.option(
    "--minutes",
    default=60.0,
    show_default=True,
    type=_POSITIVE,
    metavar="M",
    help="The time budget.",
)
@click.option(
    "--trials", type=click.IntRange(min=1), metavar="N", help="Stop once the study has this many."
)
@click.option(
    "--steps",
    default=400,
    show_default=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="Steps in a trial.",
)
@click.option(
    "--max-ms-per-km2",
    default=150.0,
    show_default=True,
    type=_POSITIVE,
    metavar="MS",
    help="The most CPU time that the proposer may take here, at 1 m a pixel.",
)
@design_options
def tune(
    labels: Sequence[Path],
    backgrounds: Sequence[Path],
    scenes: Sequence[str],
    classes: Sequence[str],
    out: Path,
    minutes: float,
    trials: int | None,
    steps: int,
    max_ms_per_km2: float,
    start: str | None,
    recipe_file: Path | None,
    **network: str | None,
) -> None:
    """Try designs and training settings for the proposer, and write the best as a recipe.

    What you set with --backbone, --head or --recipe stays fixed, as does the design with --from.
    The learning rate is always searched.
    """
    from planespotter.model import machine
    from planespotter.model.folder import read_description
    from planespotter.training.recipe import make_recipe

    folder = starting_model(start)
    recipe = make_recipe(recipe_file, read_description(folder) if folder else None, None, network)
    if recipe.network.tile:
        raise click.UsageError("`tune` searches detectors, not tile networks.")
    data = read_dataset(labels, classes, scenes, backgrounds, recipe.label_margin_px)
    machine.configure_tensorflow()
    with machine.capturing_stderr():
        from planespotter.training import findings, tuning
        from planespotter.training.space import Space

        space = Space(recipe, steps)
        study = tuning.tune(
            tuning.Tuning(data, space, folder, max_ms_per_km2), out, minutes, trials
        )
        best = findings.write_findings(study, space, out)
    say(
        f"The best of {counted(len(tuning.finished(study)), 'trial')} is number {best.number}: "
        f"AP50 {best.value:.3f} at {best.user_attrs['ms_per_km2']:g} ms/km2."
    )
    say(
        f"Written to {out}: recipe.toml, importance.png, trials.csv. Next: "
        f"train --recipe {out / 'recipe.toml'}"
    )
