"""An evaluation's pictures: the precision-recall curve, and the worst errors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from planespotter.evaluation import sheets
from planespotter.evaluation.figures import tally_of
from planespotter.evaluation.scenes import Scored
from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Pixels

_SHOWN_OF_EACH = 24
_CONTEXT, _POINT_SIDE = 2.2, 40


def plot_curve(scenes: Sequence[Scored], threshold: float, file: Path) -> None:
    tally = tally_of(scenes)
    recall, precision = tally.curve()
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.step(recall, precision, label=f"AP50 {tally.average_precision():.3f}")
    if reported := int((tally.scores >= threshold).sum()):
        axes.plot(
            recall[reported - 1], precision[reported - 1], "o", label=f"threshold {threshold:g}"
        )
    axes.set(
        xlabel="Recall",
        ylabel="Precision",
        xlim=(0, 1.01),
        ylim=(0, 1.01),
        title=f"{tally.aircraft:,} aircraft",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(file, dpi=120)


def save_errors(scenes: Sequence[Scored], threshold: float, file: Path) -> None:
    """Show the surest false alarms, then the least suspected aircraft. Truth is in cyan."""
    false, missed = [], []
    for scene in scenes:
        matched, suspicion = scene.matches[:, 0], np.zeros(len(scene.truth))
        suspicion[matched[matched >= 0]] = scene.scores[matched >= 0]
        wrong = np.flatnonzero((matched < 0) & (scene.scores >= threshold))
        false += [(scene.scores[index], scene, scene.found[index]) for index in wrong]
        missed += [
            (suspicion[index], scene, scene.truth[index])
            for index in np.flatnonzero(~scene.recalled(threshold))
        ]
    pictures = [
        (_picture(scene, box, threshold), f"{kind} {score:.2f}")
        for kind, errors, sign in (("false", false, -1), ("missed", missed, 1))
        for score, scene, box in sorted(errors, key=lambda each: sign * each[0])[:_SHOWN_OF_EACH]
    ]
    Image.fromarray(sheets.contact_sheet(pictures)).save(file)


def save_changes(
    ours: Sequence[Scored],
    threshold: float,
    theirs: Sequence[Scored],
    their_threshold: float,
    file: Path,
) -> None:
    """Show the aircraft that only ours finds, and then those that only theirs does."""
    gained, lost = [], []
    for one, other in zip(ours, theirs, strict=True):
        we, they = one.recalled(threshold), other.recalled(their_threshold)
        gained += [(one, box, threshold) for box in one.truth[we & ~they]]
        lost += [(other, box, their_threshold) for box in other.truth[they & ~we]]
    pictures = [
        (_picture(*each), kind)
        for kind, found in (("gained", gained), ("lost", lost))
        for each in found[:_SHOWN_OF_EACH]
    ]
    Image.fromarray(sheets.contact_sheet(pictures)).save(file)


def _picture(scene: Scored, box: Boxes, threshold: float) -> Pixels:
    side = _CONTEXT * (boxes.long_sides(box) or _POINT_SIDE)
    square = boxes.from_centres(boxes.centres(box), np.array([side]))
    pixels = scene.draw(square, sheets.CELL_PX)
    for marks, colour in (
        (scene.truth, sheets.TRUTH_COLOUR),
        (scene.found[scene.scores >= threshold], sheets.FOUND_COLOUR),
    ):
        pixels = sheets.with_boxes(
            pixels, (marks - np.tile(square[:2], 2)) * sheets.CELL_PX / side, colour
        )
    return pixels
