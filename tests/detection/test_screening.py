import numpy as np
import pytest

from planespotter.detection.proposals import Candidates
from planespotter.detection.pyramid import Pyramid
from planespotter.detection.screening import screen
from planespotter.geo import boxes
from planespotter.model.detector import Detector, in_batches
from planespotter.model.encoding import VERIFIER_CHANNELS
from planespotter.raster.patches import Patch
from planespotter.schemas.model import ModelDescription

SURE, STRONG, FAINT, DOUBTED, HOPELESS = (3, 4), (1.5, 1), (0.5, 4), (1.5, 0), (1.5, -2)
"""The proposer's logit, and the screener's."""


def screened(things, lone_penalty=1):
    """Return the x of each thing that passes, and the count of crops. Brightness is the logit."""
    pixels, crops = np.zeros((100, 1400, 3), np.uint8), []
    for x, (_, logit) in things.items():
        pixels[:, x - 20 : x + 20] = 100 + logit

    def screener(batch):
        crops.extend(batch)
        return np.outer([crop.mean() - 100 for crop in batch], np.eye(VERIFIER_CHANNELS)[0])

    model = ModelDescription(candidate_score=0.5, screen_score=0.5, lone_penalty=lone_penalty)
    centres = np.column_stack([list(things), np.full(len(things), 50.0)])
    logits = np.array([logit for logit, _ in things.values()], float)
    passed = screen(
        Detector(model, {"screener": in_batches(screener)}),
        Pyramid((Patch.whole(pixels),), 0.5),
        Candidates(boxes.from_centres(centres, np.array([20.0])), logits, centres),
    )
    return sorted(boxes.centres(passed.boxes)[:, 0]), len(crops)


@pytest.mark.parametrize(
    ("things", "passed", "crops"),
    [
        ({}, [], 0),
        ({300: STRONG, 400: FAINT, 500: DOUBTED}, [300], 2),
        ({300: SURE, 400: FAINT, 500: DOUBTED, 600: HOPELESS}, [300, 400, 500], 4),
        ({300: SURE, 900: FAINT, 1000: DOUBTED}, [300], 2),
    ],
)
def test_faint_candidates_pass_only_near_a_sure_one(things, passed, crops):
    assert screened(things) == (passed, crops)


def test_a_model_with_no_penalty_treats_all_ground_alike():
    assert screened({400: FAINT, 500: DOUBTED, 600: HOPELESS}, lone_penalty=0) == ([400, 500], 3)
