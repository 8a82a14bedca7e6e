"""Tell an aircraft's kind from the verifier's view of its shape, and from its size."""

import numpy as np

from planespotter.schemas.arrays import Floats, Indices
from planespotter.schemas.kinds import KINDS, UNKNOWN_KIND

# For each of KINDS, over the real types as often as they fly: the median of the greater of length
# and wingspan, and the standard deviation of its log, widened by the error of a measurement.
_MEDIANS_M = np.array([11, 21.7, 20.4, 37.8, 63.7, 16.5, 42.2])
_SPREADS = np.array([0.15, 0.31, 0.27, 0.18, 0.15, 0.22, 0.27])
_PRIOR_ODDS = np.array([2, 0.5, 1, 2, 1.5, 0.6, 0.5])  # roughly how common each is on the ground
# A scene's stated scale is sometimes far out, so a clear shape can overrule a size.
_WRONG_SCALE_SHARE, _WRONG_SCALE_SPREAD = 0.2, 0.7
_AIRLINERS = np.array([KINDS.index("narrow_body"), KINDS.index("wide_body")])
_SHARPENING = 1.5  # the verifier learns from smoothed labels, which leave it too unsure
_SURE = 0.35


def classify(shape_logits: Floats, sizes_m: Floats) -> Indices:
    """Return each one's index in KINDS, or UNKNOWN_KIND. A size of NaN says nothing."""
    odds = np.exp(_SHARPENING * (shape_logits - shape_logits.max(axis=1, keepdims=True)))
    errors = np.log(sizes_m[:, None] / _MEDIANS_M)
    sized = np.isfinite(sizes_m)
    # Airliners have nearly one shape, so only size tells the two kinds apart.
    odds[np.ix_(sized, _AIRLINERS)] = odds[sized][:, _AIRLINERS].mean(axis=1, keepdims=True)
    likelihood = (1 - _WRONG_SCALE_SHARE) * _normal(errors, _SPREADS)
    likelihood += _WRONG_SCALE_SHARE * _normal(errors, _WRONG_SCALE_SPREAD)
    odds[sized] *= likelihood[sized]
    odds *= _PRIOR_ODDS
    likeliest = odds.argmax(axis=1)
    sure = odds.max(axis=1) >= _SURE * odds.sum(axis=1)
    sure &= sized | ~np.isin(likeliest, _AIRLINERS)
    return np.where(sure, likeliest, UNKNOWN_KIND)


def _normal(errors: Floats, spreads: Floats | float) -> Floats:
    return np.exp(-((errors / spreads) ** 2) / 2) / spreads
