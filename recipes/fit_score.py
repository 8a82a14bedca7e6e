"""Fit a model's score and threshold on the validation splits: fit_score.py EVAL_DIR MODEL_DIR."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from planespotter.detection.proposals import propose
from planespotter.detection.pyramid import Pyramid
from planespotter.detection.rescoring import has_neighbour
from planespotter.detection.screening import screen
from planespotter.detection.verification import verify
from planespotter.evaluation.metrics import match
from planespotter.geo.nms import suppress
from planespotter.model.calibration import fit_logistic, sigmoid
from planespotter.model.detector import Detector
from planespotter.model.folder import write_description
from planespotter.model.loading import load_detector
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats, Mask, Pixels
from planespotter.schemas.model import ScoreWeights
from planespotter.schemas.options import DEFAULT_TILE_PX

AIRPORTS = ("airbus", "hrplanes", "nwpu", "rsod", "simd")
PARTLY_LABELLED = "simd"  # and loosely, so only its aircraft are used, matched at a lower IoU
EMPTY = ("ground", "sea", "naip-background")
EMPTY_WEIGHT = 10  # an archive is nearly all such ground
PRIOR = ScoreWeights(
    proposer=0.5, screener=0, verifier=0.7, refiner=0.3, blur=0, oversize=-4, bias=-4
)
ROUNDS = 4  # since which detections count as neighbours depends on the fit
THRESHOLD_STEP, LEAST_THRESHOLD = 0.05, 0.3
MARGIN = 0.25  # over the worst false alarm, since an archive has far more ground than these sets


def images(folder: Path) -> Iterator[tuple[Pixels, float, Boxes]]:
    coco = json.loads((folder / "annotations.json").read_text())
    for image in (each for each in coco["images"] if each["split"] == "val"):
        labels = [each["bbox"] for each in coco["annotations"] if each["image_id"] == image["id"]]
        truth = np.array(labels, float).reshape(-1, 4)
        truth[:, 2:] += truth[:, :2]
        pixels = cv2.imread(str(folder / "images" / image["file_name"]), cv2.IMREAD_COLOR_RGB)
        yield np.asarray(pixels), image["gsd"], truth


class Examples(NamedTuple):
    """One image's detections."""

    boxes: Boxes
    features: Floats
    hits: Mask
    weights: Floats
    empty: Mask

    def inputs(self, fit: Floats) -> Floats:
        """Return the features, and last whether each has a neighbour under this fit."""
        likely = self.features @ fit[:-1] >= 0
        return np.column_stack([self.features, has_neighbour(self.boxes, likely)])


def examples(detector: Detector, folder: Path) -> Iterator[Examples]:
    model, partly = detector.description, folder.name == PARTLY_LABELLED
    empty = folder.name in EMPTY
    for pixels, gsd_m, truth in images(folder):
        step = 2 ** model.halvings(gsd_m)
        base = Patch.whole(pixels).coarser(step)
        pyramid = Pyramid.over(base, gsd_m * step, model)
        candidates = propose(detector, pyramid, base.rect, DEFAULT_TILE_PX)
        found, features = verify(detector, pyramid, screen(detector, pyramid, candidates))
        kept = suppress(found["box"], found["score"])
        boxes = (found["box"][kept] * step).clip(0, pixels.shape[1::-1] * 2)
        hits = match(boxes, found["score"][kept], truth, [0.3 if partly else 0.5])[:, 0] >= 0
        weights = np.where(hits | (not partly), EMPTY_WEIGHT if empty else 1, 0)
        yield Examples(boxes, features[kept], hits, weights, np.full(len(hits), empty))


def main(data: Path, folder: Path) -> None:
    detector = load_detector(folder)
    found = [each for name in (*AIRPORTS, *EMPTY) for each in examples(detector, data / name)]
    hits = np.concatenate([each.hits for each in found])
    weights = np.concatenate([each.weights for each in found])
    fit = prior = np.array([*PRIOR.model_dump().values(), 0])
    for _ in range(ROUNDS):
        inputs = np.concatenate([each.inputs(fit) for each in found])
        fit = fit_logistic(inputs, hits, prior, weights).round(2)
    empty = np.concatenate([each.empty for each in found])
    worst = np.sort(sigmoid(inputs[empty] @ fit))[::-1][:5]
    above = math.ceil((worst[0] + MARGIN) / THRESHOLD_STEP) * THRESHOLD_STEP
    if above >= 1:
        sys.exit(f"No threshold clears this model's false alarms, which score {worst.round(2)}.")
    fitted = {
        "score_weights": ScoreWeights(
            **dict(zip(ScoreWeights.model_fields, fit[:-1], strict=True))
        ),
        "neighbour_weight": float(fit[-1]),
        "calibration": (1.0, 0.0),
        "threshold": round(max(above, LEAST_THRESHOLD), 2),
    }
    write_description(folder, detector.description.model_copy(update=fitted))
    print(f"{fitted}\nThe highest scores on empty ground: {worst.round(2)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
