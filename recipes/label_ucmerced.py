"""Box UC Merced's aircraft with a model: label_ucmerced.py MODEL_DIR IMAGES OUT_DIR.

The boxes are model-labelled. Each is the median of many turned and scaled views, which between
them find aircraft that a single search misses.
"""

import json
import shutil
import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from planespotter.detection.image import search_image
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.model.detector import Detector
from planespotter.model.saved import load_detector
from planespotter.schemas.arrays import Boxes, Pixels
from planespotter.training.labels.coco import write_coco
from planespotter.training.pictures import Picture

MEASURED_ON = Path(__file__).parent.parent / "benchmarks/light_aircraft.json"
VIEWS = list(product((0.35, 0.5, 0.7, 1.0), (0, np.pi / 2), (False, True)))
MIN_MEAN_SCORE = 0.12


def label(detector: Detector, pixels: Pixels) -> Boxes:
    picture, found, scores = Picture.empty(pixels), [], []
    for scale, angle, mirror in VIEWS:
        side = round(picture.size.max() * scale)
        detections = search_image(
            detector, picture.view(picture.size / 2, side, scale, angle, mirror).pixels
        )
        cos, sin = np.cos(angle), np.sin(angle)
        back = np.array([[cos, -sin], [sin, cos]]) * [1, -1 if mirror else 1] / scale
        corners = (boxes.corners(detections["box"]) - side / 2) @ back + picture.size / 2
        found.append(boxes.around(corners))
        scores.append(detections["score"])
    pooled, weights = np.concatenate(found), np.concatenate(scores)
    alike = boxes.iou(pooled[:, None], pooled) > 0.5
    support = alike @ weights / len(VIEWS)
    kept = [index for index in suppress(pooled, support) if support[index] >= MIN_MEAN_SCORE]
    return np.array([np.median(pooled[alike[index]], axis=0) for index in kept]).reshape(-1, 4)


def main(model: Path, source: Path, out: Path) -> None:
    detector, held_out = load_detector(model), json.loads(MEASURED_ON.read_text())["images"]
    (out / "images").mkdir(parents=True, exist_ok=True)
    labels = {}
    for file in sorted(source.glob("*.jpg")):
        pixels = np.asarray(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB))
        if file.name in held_out or not len(found := label(detector, pixels)):
            continue
        shutil.copyfile(file, out / "images" / file.name)
        labels[file.name] = found
    write_coco(out, labels)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
