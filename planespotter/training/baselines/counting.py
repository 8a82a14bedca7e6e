"""Set the detections' counts beside those of a network that only counts."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from planespotter.evaluation.scenes import Scored
from planespotter.geo import boxes
from planespotter.model.loading import load_detector
from planespotter.schemas.errors import UsageError

_TILE_M = 256
_TILE_PX = 160  # so that a 90 m aircraft spans 56 px; anything larger is counted more than once


def counting_errors(scenes: Sequence[Scored], threshold: float, model: Path) -> dict[str, Any]:
    """Return each one's total, and its mean error over square tiles of ground."""
    if "counter" not in (counter := load_detector(model)).networks:
        raise UsageError(f"{model} is not a counter. `train --tile count` makes one.")
    rows = []
    for scene in scenes:
        side = _TILE_M / np.nan_to_num(scene.unit_m, nan=1)
        left, top, right, bottom = scene.bounds
        for corner in product(
            np.arange(left, right - side / 20, side), np.arange(top, bottom - side / 20, side)
        ):
            square = np.array([*corner, *np.add(corner, side)])
            centres = (
                boxes.centres(scene.truth),
                boxes.centres(scene.found[scene.scores >= threshold]),
            )
            ((count,),) = counter.infer("counter", [scene.draw(square, _TILE_PX)])
            rows.append(
                [
                    *(
                        ((each >= square[:2]) & (each < square[2:])).all(axis=1).sum()
                        for each in centres
                    ),
                    count,
                ]
            )
    truth, detected, counted = np.array(rows, float).T
    return {"tiles": len(truth), "aircraft": int(truth.sum())} | {
        name: {"total": round(each.sum()), "mean_error": round(np.abs(each - truth).mean(), 3)}
        for name, each in (("detections", detected), ("counter", counted))
    }
