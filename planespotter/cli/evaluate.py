"""`planespotter evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planespotter.cli.options import (
    ANY_PATH,
    FOLDER,
    NEW_FOLDER,
    classes_option,
    detect_options,
    scenes_option,
)
from planespotter.cli.reading import beside, say_labels
from planespotter.cli.terminal import counted, say

if TYPE_CHECKING:
    from planespotter.evaluation.scenes import Scored
    from planespotter.labels.sets import LabelSet

_NAMED_SCENES = 8


@click.command(short_help="Score a result folder, or a model, against the truth.")
@click.argument("results")
@click.argument("truth", type=ANY_PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--out",
    type=NEW_FOLDER,
    metavar="DIR",
    help="Where to write the figures and pictures. [default: RESULTS/evaluation]",
)
@click.option("--against", metavar="OTHER", help="Another result folder or model, to compare with.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="For precision and recall. [default: the run's]",
)
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test", "all"]),
    help="Which images to score. [default: for a model, test, or else val, or else all]",
)
@click.option(
    "--all-scenes", is_flag=True, help="Take scenes that the truth says nothing of to be empty."
)
@classes_option
@scenes_option
@detect_options("model_gsd", "model_classes")
@click.option(
    "--counter",
    type=FOLDER,
    metavar="MODEL_DIR",
    help="Compare the counts in each tile with those of a `train --tile count` model.",
)
def evaluate(
    results: str,
    truth: Sequence[Path],
    out: Path | None,
    against: str | None,
    threshold: float | None,
    classes: Sequence[str],
    scenes: Sequence[str],
    counter: Path | None,
    **how: Any,
) -> None:
    """Score RESULTS against TRUTH: labels in any format that `train` takes, or a layer of points.

    RESULTS is a result folder, or else a model or `shipped`, to search the labelled images.
    """
    from planespotter.evaluation import plots
    from planespotter.evaluation.figures import difference, figures_of
    from planespotter.labels.sets import LabelSet

    labels = LabelSet(truth, scenes, classes)
    ours, own_threshold = _scored(results, labels, **how)
    say_labels(labels)
    cut, compared = own_threshold if threshold is None else threshold, {}
    out = out or Path("evaluation" if _is_model(results) else beside(results, "evaluation"))
    out.mkdir(parents=True, exist_ok=True)
    if against:
        theirs, their_cut = _scored(against, LabelSet(truth, scenes, classes), **how)
        ours, theirs = _in_common(ours, theirs)
        sides = ours, cut, theirs, their_cut if threshold is None else threshold
        compared["against"] = {"name": against} | difference(*sides)
        plots.save_changes(*sides, out / "gained-and-lost.png")
    if counter:
        from planespotter.training.baselines import counting

        compared["counting"] = counting.counting_errors(ours, cut, counter)
    figures = figures_of(ours, cut) | compared
    (out / "evaluation.json").write_text(json.dumps(figures, indent=2) + "\n")
    plots.plot_curve(ours, cut, out / "precision-recall.png")
    plots.save_errors(ours, cut, out / "errors.png")
    _say_figures(figures)
    say(
        f"Written to {out}: evaluation.json, precision-recall.png, "
        f"errors.png{', gained-and-lost.png' * bool(against)}"
    )


def _is_model(name: str) -> bool:
    from planespotter.storage import files, uris

    name = uris.normalise(name) if name != "shipped" else name
    return (
        name == "shipped" or name.lower().endswith(".onnx") or files.is_file(f"{name}/model.json")
    )


def _scored(
    name: str, labels: LabelSet, split: str | None, all_scenes: bool, **settings: Any
) -> tuple[list[Scored], float]:
    from planespotter.detection.options import load_options
    from planespotter.evaluation.scenes import score_images, score_results
    from planespotter.model.loading import LoadedModel
    from planespotter.results.folder import ResultFolder

    images = labels.images(points=True, vectors=_is_model(name))
    stated = {image.split for image in images}
    split = split or next(
        (each for each in ("test", "val") if each in stated and _is_model(name)), "all"
    )
    if images and not (images := [each for each in images if split in ("all", each.split)]):
        raise click.UsageError(f"{labels.name}: it has no {split} split.")
    if _is_model(name):
        if not images:
            raise click.UsageError(f"{labels.name}: it names no images to search.")
        options = load_options(
            model=None if name == "shipped" else name,
            **settings if name.lower().endswith(".onnx") else {},
        )
        part = f" of the {split} split" * (split != "all")
        say(f"Searching {counted(len(images), 'image')}{part} with {name}.")
        return score_images(LoadedModel(options).detector, images), options.min_score
    scored, others = score_results(folder := ResultFolder.at(name), labels, images, all_scenes)
    listed = ", ".join(
        each.name.rpartition("/")[2] for each in scored[:_NAMED_SCENES]
    ) + ", ..." * (len(scored) > _NAMED_SCENES)
    say(
        f"Scoring the {len(scored):,} of {counted(len(scored) + others, 'scene')} "
        f"in {name} that the truth covers: {listed}"
    )
    return scored, folder.required_run().settings.threshold


def _in_common(ours: list[Scored], theirs: list[Scored]) -> tuple[list[Scored], list[Scored]]:
    """Two folders may hold the same scenes under other paths."""
    exact = {each.name for each in ours} & {each.name for each in theirs}
    keyed = [
        {(each.name if exact else Path(each.name).stem, len(each.truth)): each for each in side}
        for side in (ours, theirs)
    ]
    if not (shared := [key for key in keyed[0] if key in keyed[1]]):
        raise click.UsageError("--against: the two have no scored scene in common.")
    if len(shared) < max(len(ours), len(theirs)):
        say(f"Only the {counted(len(shared), 'scene')} that both searched alike are scored.")
    return [keyed[0][key] for key in shared], [keyed[1][key] for key in shared]


def _say_figures(figures: dict[str, Any]) -> None:
    say(f"AP50 {_shown(figures['ap50'])}, AP50:95 {_shown(figures['ap50_95'])}")
    say(
        f"At threshold {figures['threshold']:g}: F1 {figures['f1']:.3f}, "
        f"{figures['false_alarms']:,} false alarms ({_shown(figures['false_per_km2'])} per km2)"
    )
    say(f"{'Size':<12}{'Aircraft':>10}{'Missed':>8}{'False':>7}{'Precision':>11}{'Recall':>8}")
    for name, row in (*figures["by_size"].items(), ("all", figures)):
        say(
            f"{name:<12}{row['aircraft']:>10,}{row['missed']:>8,}{row['false_alarms']:>7,}{_shown(row['precision']):>11}{_shown(row['recall']):>8}"
        )
    if kinds := figures["kinds"]:
        said = list(dict.fromkeys([*kinds, *(name for row in kinds.values() for name in row)]))
        say(f"{'True kind':<15}" + "".join(f"  {name}" for name in said))
        for kind, row in kinds.items():
            say(f"{kind:<15}" + "".join(f"{row.get(name, 0):>{len(name) + 2},}" for name in said))
    if other := figures.get("against"):
        say(
            f"Against {other['name']}: {other['gained']:,} aircraft "
            f"gained and {other['lost']:,} lost."
        )
        for name, title in (
            ("ap50", "AP50"),
            ("f1", "F1"),
            ("precision", "Precision"),
            ("recall", "Recall"),
        ):
            low, high = other[name]["interval"]
            verdict = "better" if low > 0 else "worse" if high < 0 else "no clear difference"
            say(
                f"{title} {other[name]['difference']:+.3f} (95% interval "
                f"{low:+.3f} to {high:+.3f}): {verdict}"
            )
    for name in ("detections", "counter") if "counting" in figures else ():
        total, error = figures["counting"][name].values()
        say(f"By the {name}: {total:,} aircraft, and {error:.2f} out in the mean tile")


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
