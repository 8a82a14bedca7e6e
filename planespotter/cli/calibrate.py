"""`planespotter calibrate`."""

from collections.abc import Sequence
from pathlib import Path

import click

from planespotter.cli.options import ANY_PATH, FOLDER
from planespotter.cli.terminal import say


@click.command(short_help="Fit a model's scores and threshold to validation scenes.")
@click.argument("model", type=FOLDER)
@click.option(
    "--on",
    "pairs",
    type=(str, ANY_PATH),
    multiple=True,
    required=True,
    metavar="RESULTS TRUTH",
    help="A result folder made with MODEL, and its truth. Repeatable.",
)
def calibrate(model: Path, pairs: Sequence[tuple[str, Path]]) -> None:
    """Make MODEL's scores probabilities on scenes it never trained on, and choose its threshold.

    This rewrites MODEL/model.json, and gives the model a new identity.
    """
    from planespotter.evaluation import metrics
    from planespotter.evaluation.figures import tally_of
    from planespotter.evaluation.scenes import score_results
    from planespotter.labels.sets import LabelSet
    from planespotter.model.folder import read_description, write_description
    from planespotter.results.folder import ResultFolder
    from planespotter.schemas.errors import UsageError

    description = read_description(model)
    tallies = []
    for results, truth in pairs:
        folder, labels = ResultFolder.at(results), LabelSet([truth])
        if folder.required_run().model != description.identity:
            raise UsageError(
                f"{results}: another model made it. Run detect again with --model {model}."
            )
        tallies.append(
            tally_of(score_results(folder, labels, labels.images(points=True, vectors=False))[0])
        )
    calibrated = metrics.calibrate(metrics.Tally.joined(tallies), description)
    if calibrated is None:
        raise UsageError(
            f"Too few cases to fit: it takes {metrics.MIN_CASES} right and as many wrong "
            "detections."
        )
    write_description(model, calibrated)
    say(f"{model}: calibration {calibrated.calibration}, threshold {calibrated.threshold:g}")
