"""The figures of an evaluation, and of the difference between two."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from planespotter.evaluation.metrics import COCO_IOUS, Tally
from planespotter.evaluation.scenes import Scored
from planespotter.geo import boxes
from planespotter.schemas.arrays import Indices
from planespotter.schemas.kinds import KINDS
from planespotter.schemas.sizes import SIZE_CLASSES, size_classes

_RESAMPLES, _FEW_SCENES, _CELLS_ACROSS = 1000, 20, 4
_UNKNOWN_SIZE = len(SIZE_CLASSES)


def tally_of(scenes: Sequence[Scored], iou_index: int = 0) -> Tally:
    return Tally.joined(
        [Tally(each.scores, each.matches[:, iou_index] >= 0, len(each.truth)) for each in scenes]
    )


def figures_of(scenes: Sequence[Scored], threshold: float) -> dict[str, Any]:
    """Those of a class with no members are None."""
    tally, km2 = tally_of(scenes), sum(each.km2 for each in scenes)
    # A right detection is of its aircraft's size, so that each row adds up.
    outcomes = np.sum([_outcomes(each, threshold) for each in scenes], axis=0)
    names = [each.meaning for each in SIZE_CLASSES] + ["unknown"] * bool(
        outcomes[_UNKNOWN_SIZE].any()
    )
    precisions = [tally_of(scenes, index).average_precision() for index in range(len(COCO_IOUS))]
    has_boxes = tally.aircraft and all(boxes.areas(each.truth).all() for each in scenes)
    total = _rates(*outcomes.sum(axis=0).tolist())
    return {
        "threshold": threshold,
        "ap50": round(precisions[0], 4) if tally.aircraft else None,
        "ap50_95": round(float(np.mean(precisions)), 4) if has_boxes else None,
        **total,
        "f1": round(tally.f1(threshold), 4),
        "false_per_km2": round(total["false_alarms"] / km2, 4) if km2 > 0 else None,
        "by_size": {
            name: _rates(*row) for name, row in zip(names, outcomes.tolist(), strict=False)
        },
        "kinds": _confusion(scenes, threshold),
        "scenes": [each.name for each in scenes],
    }


def _rates(right: int, missed: int, false: int) -> dict[str, Any]:
    return {
        "aircraft": right + missed,
        "detections": right + false,
        "missed": missed,
        "false_alarms": false,
        "precision": round(right / (right + false), 4) if right + false else None,
        "recall": round(right / (right + missed), 4) if right + missed else None,
    }


def _outcomes(scene: Scored, threshold: float) -> np.ndarray:
    """Return size classes x (right, missed, false). A true point is as large as its detection."""
    matched, recalled = scene.matches[:, 0], scene.recalled(threshold)
    true, found = (boxes.long_sides(each) * scene.unit_m for each in (scene.truth, scene.found))
    true[matched[matched >= 0]] += found[matched >= 0] * (true[matched[matched >= 0]] == 0)
    groups = true[recalled], true[~recalled], found[(matched < 0) & (scene.scores >= threshold)]
    classes = (np.where(each > 0, size_classes(each), _UNKNOWN_SIZE) for each in groups)
    return np.column_stack([np.bincount(each, minlength=_UNKNOWN_SIZE + 1) for each in classes])


def _confusion(scenes: Sequence[Scored], threshold: float) -> dict[str, dict[str, int]]:
    """For each true kind, what its aircraft were reported as."""
    pairs, names = Counter[tuple[int, int]](), [*KINDS, "missed", "unknown"]
    for scene in scenes:
        said, right = (
            np.full(len(scene.truth), len(KINDS)),
            (scene.matches[:, 0] >= 0) & (scene.scores >= threshold),
        )
        said[scene.matches[right, 0]] = scene.kinds[right]
        pairs.update(zip(scene.true_kinds.tolist(), said.tolist(), strict=True))
    table: dict[str, dict[str, int]] = {}
    for (true, reported), count in sorted(pairs.items()):
        if true >= 0:
            table.setdefault(KINDS[true], {})[names[reported]] = count
    return table


def difference(
    ours: Sequence[Scored], threshold: float, theirs: Sequence[Scored], their_threshold: float
) -> dict[str, Any]:
    """Return ours less theirs on the same scenes, with a 95% interval by the paired bootstrap.

    Scenes are resampled whole, since their aircraft are alike. If few, they are cut into cells.
    """
    across = _CELLS_ACROSS if len(ours) < _FEW_SCENES else 1
    sides = [
        _Resampled(scenes, ours, cut, across)
        for scenes, cut in ((ours, threshold), (theirs, their_threshold))
    ]
    units = np.unique(
        np.concatenate([each for side in sides for each in (side.found_in, side.truth_in)])
    )
    rng, samples = np.random.default_rng(0), []
    for index in range(_RESAMPLES + 1):
        weights = np.bincount(
            rng.choice(units, len(units)) if index and len(units) else units,
            minlength=len(ours) * across**2,
        )
        samples.append(sides[0].figures(weights) - sides[1].figures(weights))
    low, high = np.percentile(samples[1:], [2.5, 97.5], axis=0)
    ours_found, theirs_found = (
        np.concatenate([each.recalled(cut) for each in scenes])
        for scenes, cut in ((ours, threshold), (theirs, their_threshold))
    )
    return {
        name: {"difference": round(value, 4), "interval": [round(lowest, 4), round(highest, 4)]}
        for name, value, lowest, highest in zip(
            ("ap50", "f1", "precision", "recall"),
            samples[0].tolist(),
            low.tolist(),
            high.tolist(),
            strict=True,
        )
    } | {
        "gained": int((ours_found & ~theirs_found).sum()),
        "lost": int((theirs_found & ~ours_found).sum()),
    }


class _Resampled:
    """One side's detections and aircraft, each with the unit that it is resampled in."""

    def __init__(
        self, scenes: Sequence[Scored], frames: Sequence[Scored], threshold: float, across: int
    ) -> None:
        found_in, truth_in = [], []
        for number, (scene, frame) in enumerate(zip(scenes, frames, strict=True)):
            edges = (
                np.quantile(boxes.centres(frame.truth), np.arange(1, across) / across, axis=0)
                if len(frame.truth)
                else np.empty((0, 2))
            )
            found, truth = (
                number * across**2
                + (boxes.centres(each)[:, None] > edges).sum(axis=1) @ [1, across]
                for each in (scene.found, scene.truth)
            )
            matched = scene.matches[:, 0]
            found[matched >= 0] = truth[matched[matched >= 0]]
            found_in.append(found)
            truth_in.append(truth)
        self.found_in: Indices = np.concatenate(found_in)
        self.truth_in: Indices = np.concatenate(truth_in)
        self._tally, self._threshold = tally_of(scenes), threshold

    def figures(self, weights: np.ndarray) -> np.ndarray:
        times = weights[self.found_in]
        tally = Tally(
            self._tally.scores.repeat(times),
            self._tally.hits.repeat(times),
            int(weights[self.truth_in].sum()),
        )
        right = tally.hits[tally.scores >= self._threshold]
        return np.array(
            [
                tally.average_precision(),
                tally.f1(self._threshold),
                right.sum() / max(len(right), 1),
                right.sum() / max(tally.aircraft, 1),
            ]
        )
