"""Score a result folder against the truth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from planespotter.evaluation.metrics import Tally, match
from planespotter.evaluation.truth import Layer, read_layer
from planespotter.geo.areas import long_sides_m
from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import Entry, Manifest
from planespotter.schemas.errors import UsageError
from planespotter.schemas.run import RunRecord
from planespotter.schemas.sizes import SIZE_CLASSES, size_classes

_COCO_IOUS = np.linspace(0.5, 0.95, 10)


@dataclass(frozen=True, eq=False)
class Comparison:
    run: RunRecord
    scenes: Manifest
    found: pd.DataFrame
    """Every stored detection: `scene`, `shape`, `size_m` and `score`."""
    truth: pd.DataFrame
    """Every aircraft on searched ground, likewise. Its `score` is its match's, or 0."""
    hits: np.ndarray
    """Detections x IoUs from 0.5 to 0.95."""

    def tally(self, iou_index: int = 0) -> Tally:
        return Tally(self.found["score"].to_numpy(), self.hits[:, iou_index], len(self.truth))


def compare(folder: ResultFolder, truth_file: Path) -> Comparison:
    """Match scene by scene, using the stored low scores too, whatever threshold the run had."""
    run, layer = folder.required_run(), read_layer(truth_file)
    done = {name: entry for name, entry in folder.manifest().items() if entry.status == "done"}
    compared = [
        _compare_scene(entry, folder.stored(entry).aircraft, layer) for entry in done.values()
    ]
    if not compared:
        raise UsageError(
            f"{folder.uri}: no scene in it is `done`, so there is nothing to evaluate."
        )
    found, truth, hits = zip(*compared, strict=True)
    comparison = Comparison(run, done, _joined(found), _joined(truth), np.concatenate(hits))
    if len(layer.shapes) and comparison.truth.empty:
        raise UsageError(
            f"{truth_file}: none of its aircraft lies on the ground searched in {folder.uri}. "
            "Check its CRS, and that any `scene` column names these scenes."
        )
    return comparison


def _compare_scene(
    scene: Entry, stored: pa.Table, layer: Layer
) -> tuple[dict[str, Any], dict[str, Any], np.ndarray]:
    true = layer.shapes[layer.on_scene(scene.scene, shapely.from_wkb(scene.geometry))]
    shapes, scores = (
        shapely.from_wkb(stored["geometry"]),
        stored["score"].to_numpy(),
    )
    matches = match(shapes, scores, true, _COCO_IOUS)
    found_with = np.zeros(len(true))
    found_with[matches[matches[:, 0] >= 0, 0]] = scores[matches[:, 0] >= 0]
    return (
        {"scene": np.full(len(shapes), scene.scene, object), "shape": shapes, "score": scores},
        {"scene": np.full(len(true), scene.scene, object), "shape": true, "score": found_with},
        matches >= 0,
    )


def _joined(parts: tuple[dict[str, Any], ...]) -> pd.DataFrame:
    frame = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]})
    return frame.assign(size_m=long_sides_m(shapely.bounds(frame["shape"].to_numpy())))


def figures_of(comparison: Comparison, threshold: float) -> dict[str, Any]:
    """Return the figures. Those of a class with no members are None."""
    found, truth = comparison.found, comparison.truth
    reported, right = found["score"].to_numpy() >= threshold, comparison.hits[:, 0]

    def rates(*classes: int) -> dict[str, Any]:
        mine = reported & np.isin(size_classes(found["size_m"].to_numpy()), classes)
        theirs = truth["score"].to_numpy()[
            np.isin(size_classes(truth["size_m"].to_numpy()), classes)
        ]
        return {
            "aircraft": len(theirs),
            "detections": int(mine.sum()),
            "precision": _mean(right[mine]),
            "recall": _mean(theirs >= max(threshold, 1e-9)),
        }

    precisions = [comparison.tally(index).average_precision() for index in range(len(_COCO_IOUS))]
    false_alarms, km2 = int((reported & ~right).sum()), comparison.run.totals.searched_km2
    return {
        "threshold": threshold,
        "ap50": round(precisions[0], 4) if len(truth) else None,
        "ap50_95": _mean(np.array(precisions)) if len(truth) else None,
        **rates(*range(len(SIZE_CLASSES))),
        "f1": round(comparison.tally().f1(threshold), 4),
        "false_alarms": false_alarms,
        "false_per_km2": round(false_alarms / km2, 4) if km2 else None,
        "by_size": {each.meaning: rates(index) for index, each in enumerate(SIZE_CLASSES)},
    }


def _mean(values: np.ndarray) -> float | None:
    return round(float(values.mean()), 4) if len(values) else None
