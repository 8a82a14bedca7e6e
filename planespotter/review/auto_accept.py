"""Which detections can be accepted without review, for a wanted precision."""

from dataclasses import dataclass

import numpy as np

from planespotter.model.calibration import fit_odds, logit, sigmoid
from planespotter.schemas.arrays import Floats, Mask


@dataclass(frozen=True)
class AutoAccept:
    from_score: float | None
    """None if not even the surest would reach the precision."""
    accepted: int
    left: int
    decisions: int
    """How many decisions corrected the model's own calibration."""


def auto_accept(
    waiting: Floats, judged: Floats, verdicts: Mask, precision: float, threshold: float
) -> AutoAccept:
    """`waiting` are the scores still to review, highest first; `judged` those that have verdicts.

    Only what is reported can be accepted unseen, so the answer is never under `threshold`.
    """
    slope, offset = fit_odds(judged, verdicts)
    if slope <= 0:  # the scores say nothing here, so only the share of hits does
        slope, offset = 0, logit((verdicts.sum() + 0.5) / (len(verdicts) + 1))
    odds = sigmoid(logit(waiting) * slope + offset)
    running = np.cumsum(odds) / np.arange(1, len(odds) + 1)
    last_of_its_score = np.append(waiting[1:] < waiting[:-1], True)[: len(waiting)]
    (enough,) = np.nonzero((running >= precision) & last_of_its_score & (waiting >= threshold))
    accepted = int(enough[-1]) + 1 if len(enough) else 0
    from_score = float(waiting[accepted - 1]) if accepted else None
    return AutoAccept(from_score, accepted, len(waiting) - accepted, len(judged))
