"""Discard most candidates cheaply, before the costly verifier sees them."""

from typing import NamedTuple

import numpy as np

from planespotter.detection.crops import boxes_of, judge, snap
from planespotter.detection.proposals import Candidates
from planespotter.detection.pyramid import Pyramid
from planespotter.geo.nms import suppress
from planespotter.geo.windows import neighbourhoods
from planespotter.model.calibration import logit
from planespotter.model.detector import Detector
from planespotter.model.encoding import LOGIT, VERIFIER_CHANNELS
from planespotter.schemas.arrays import Boxes, Floats

_SURE_LOGIT = 5.0
_SAME_CANDIDATE_IOU = 0.55


class Screened(NamedTuple):
    boxes: Boxes
    logits: Floats
    """Candidates x (the proposer's, the screener's)."""


def screen(detector: Detector, pyramid: Pyramid, candidates: Candidates) -> Screened:
    """Return the candidates that are worth verifying, best first, in the screener's boxes.

    Aircraft park together, so faint ones are looked at only in the neighbourhood of a sure one.
    """
    model, found = detector.description, snap(candidates.boxes)
    network, places = screener_of(detector), neighbourhoods(candidates.origins)
    # The proposer and a screener err differently, so together they discard far more than either.
    prior = candidates.logits * (network == "screener")
    outputs = np.full((len(found), VERIFIER_CHANNELS), -np.inf)

    strong = candidates.logits >= logit(model.candidate_score) + model.lone_penalty
    outputs[strong] = judge(detector, network, pyramid, found[strong])
    near_sure = np.isin(places, places[prior + outputs[:, LOGIT] >= _SURE_LOGIT])
    faint = near_sure & ~strong
    outputs[faint] = judge(detector, network, pyramid, found[faint])

    odds = prior + outputs[:, LOGIT] - np.where(near_sure, 0, 2 * model.lone_penalty)
    passed = odds >= logit(model.screen_score)
    found = snap(boxes_of(found[passed], outputs[passed]))
    logits = np.column_stack([candidates.logits, outputs[:, LOGIT]])[passed]
    kept = suppress(found, odds[passed], _SAME_CANDIDATE_IOU, 1)  # two levels often propose one
    return Screened(found[kept], logits[kept])


def screener_of(detector: Detector) -> str:
    return "screener" if "screener" in detector.networks else "verifier"
