"""`planespotter evaluate`."""

import json
from pathlib import Path

import click

from planespotter.cli.options import ANY_PATH, FOLDER, NEW_FOLDER
from planespotter.cli.reading import beside
from planespotter.cli.terminal import say


@click.command(short_help="Score a result folder against the truth.")
@click.argument("results")
@click.argument("truth", type=ANY_PATH)
@click.option(
    "-o",
    "--out",
    type=NEW_FOLDER,
    metavar="DIR",
    help="Where to write the figures and pictures. [default: RESULTS/evaluation]",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="For precision and recall. [default: the run's]",
)
@click.option(
    "--counter",
    type=FOLDER,
    metavar="MODEL_DIR",
    help="Compare the counts in each tile with those of a `train --tile count` model.",
)
def evaluate(
    results: str, truth: Path, out: Path | None, threshold: float | None, counter: Path | None
) -> None:
    """Score the result folder RESULTS against TRUTH, a vector layer of every aircraft's box."""
    from PIL import Image

    from planespotter.evaluation import plots
    from planespotter.evaluation.comparison import compare, figures_of
    from planespotter.model.saved import load_detector
    from planespotter.results.folder import ResultFolder
    from planespotter.training.baselines import counting

    comparison = compare(ResultFolder.at(results), truth)
    threshold = comparison.run.settings.threshold if threshold is None else threshold
    figures = figures_of(comparison, threshold)
    if counter:
        if "counter" not in (baseline := load_detector(counter)).networks:
            raise click.UsageError(f"{counter} is not a counter. `train --tile count` makes one.")
        figures["counting"] = counting.counting_errors(comparison, threshold, baseline)
    out = out or Path(beside(results, "evaluation"))
    out.mkdir(parents=True, exist_ok=True)
    (out / "evaluation.json").write_text(json.dumps(figures, indent=2) + "\n")
    plots.plot_curve(comparison, threshold, out / "precision-recall.png")
    Image.fromarray(plots.error_sheet(comparison, threshold)).save(out / "errors.png")

    say(f"AP50 {_shown(figures['ap50'])}, AP50:95 {_shown(figures['ap50_95'])}")
    say(
        f"At threshold {threshold:g}: F1 {figures['f1']:.3f}, "
        f"{figures['false_alarms']:,} false alarms "
        f"({_shown(figures['false_per_km2'])} per km2)"
    )
    say(f"{'Size':<12}{'Aircraft':>10}{'Precision':>11}{'Recall':>8}")
    for name, rates in (*figures["by_size"].items(), ("all", figures)):
        say(
            f"{name:<12}{rates['aircraft']:>10,}{_shown(rates['precision']):>11}{_shown(rates['recall']):>8}"
        )
    for name in ("detections", "counter") if counter else ():
        total, error = figures["counting"][name].values()
        say(f"By the {name}: {total:,} aircraft, and {error:.2f} out in the mean tile")
    say(f"Written to {out}: evaluation.json, precision-recall.png, errors.png")


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
