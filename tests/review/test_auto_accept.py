import numpy as np
import pytest

from planespotter.review.auto_accept import auto_accept

SCORES = np.sort(np.random.default_rng(0).beta(3, 0.5, 20_000).round(4))[::-1]
NONE = np.empty(0), np.empty(0, bool)


@pytest.mark.parametrize(
    "truth",
    [lambda scores: scores, lambda scores: scores / (scores + 5 * (1 - scores))],
    ids=["calibrated", "overconfident"],
)
def test_what_is_accepted_unseen_has_the_precision_asked_for(truth):
    rng = np.random.default_rng(1)
    judged = rng.uniform(0.3, 1, 1500)
    unseen = auto_accept(SCORES, judged, rng.random(1500) < truth(judged), 0.95, 0.5)
    assert truth(SCORES[unseen.from_score <= SCORES]).mean() == pytest.approx(0.95, abs=0.02)
    assert (unseen.accepted, unseen.left) == (
        (unseen.from_score <= SCORES).sum(),
        (unseen.from_score > SCORES).sum(),
    )


def test_the_extremes():
    assert auto_accept(np.array([0.9, 0.8]), *NONE, 0.99, 0.5).from_score is None
    assert auto_accept(np.array([0.9, 0.3]), *NONE, 0.5, 0.5).from_score == 0.9
    assert auto_accept(np.empty(0), *NONE, 0.9, 0.5).left == 0
