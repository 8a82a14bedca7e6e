"""Match detections to truth, and turn the matches into figures and a calibration."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from planespotter.geo import boxes
from planespotter.geo.pairing import one_to_one
from planespotter.model.calibration import fit_odds, logit, sigmoid
from planespotter.schemas.arrays import Boxes, Floats, Indices, Mask
from planespotter.schemas.model import ModelDescription

COCO_IOUS = np.linspace(0.5, 0.95, 10)
_RECALL_POINTS = np.linspace(0, 1, 101)
MIN_CASES = 10  # of each kind, below which a fitted calibration is noise
_SAME_F1 = 0.001  # among thresholds this close, take the highest: archives are mostly empty ground
_THRESHOLDS = np.arange(0.2, 0.901, 0.05).round(2)


def match(
    found: Boxes, scores: Floats, truth: Boxes, min_ious: Collection[float] = (0.5,)
) -> Indices:
    """Return found boxes x IoUs: the index of each one's true box, or -1.

    Surer ones choose first, as in COCO. A true point is matched by a box that holds it.
    """
    mine, theirs = shapely.STRtree(shapely.box(*truth.T)).query(shapely.box(*found.T))
    gaps = np.hypot(*(boxes.centres(found[mine]) - boxes.centres(truth[theirs])).T)
    iou = np.where(
        boxes.areas(truth[theirs]) > 0, boxes.iou(found[mine], truth[theirs]), 1 + 1 / (1 + gaps)
    )
    ranks = np.lexsort((-iou, mine, -scores[mine])).argsort().astype(float)
    matches = np.full((len(found), len(min_ious)), -1, np.intp)
    for column, min_iou in enumerate(min_ious):
        kept = one_to_one(mine, theirs, ranks, iou >= min_iou)
        matches[mine[kept], column] = theirs[kept]
    return matches


@dataclass(frozen=True)
class Tally:
    """Each detection's score and whether it is right, and how many aircraft there were to find."""

    scores: Floats
    hits: Mask
    aircraft: int

    @classmethod
    def joined(cls, tallies: Sequence[Tally]) -> Tally:
        scores, hits, counts = zip(
            *((each.scores, each.hits, each.aircraft) for each in tallies), strict=True
        )
        return cls(np.concatenate(scores), np.concatenate(hits), sum(counts))

    def curve(self) -> tuple[Floats, Floats]:
        """Return recall and precision after each detection, surest first."""
        right = np.cumsum(self.hits[np.argsort(-self.scores, kind="stable")])
        return right / max(self.aircraft, 1), right / np.arange(1, len(right) + 1)

    def average_precision(self) -> float:
        """COCO's mean over 101 recalls."""
        recall, precision = self.curve()
        envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
        return float(envelope[np.searchsorted(recall, _RECALL_POINTS)].mean())

    def f1(self, threshold: float) -> float:
        reported = self.scores >= threshold
        return float(2 * self.hits[reported].sum() / max(int(reported.sum()) + self.aircraft, 1))


def calibrate(tally: Tally, model: ModelDescription) -> ModelDescription | None:
    """Return the tally's model, with scores as probabilities and the best threshold by F1.

    Returns None if there is too little to fit.
    """
    if min(tally.hits.sum(), (~tally.hits).sum()) < MIN_CASES:
        return None
    fit = fit_odds(tally.scores, tally.hits)
    if fit[0] <= 0:
        return None
    calibrated = Tally(sigmoid(logit(tally.scores) * fit[0] + fit[1]), tally.hits, tally.aircraft)
    f1 = np.array([calibrated.f1(each) for each in _THRESHOLDS])
    threshold = _THRESHOLDS[f1 >= f1.max() - _SAME_F1][-1]
    slope, offset = np.array(model.calibration) * fit[0] + [0, fit[1]]
    calibration = round(float(slope), 4), round(float(offset), 4)
    return model.model_copy(update={"calibration": calibration, "threshold": float(threshold)})
