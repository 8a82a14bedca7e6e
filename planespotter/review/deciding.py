"""Make the record of a decision, from the map or from an edited file alike."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import shapely

from planespotter.geo.areas import long_sides_m
from planespotter.geo.pairing import overlaps
from planespotter.review.corrections import outlines
from planespotter.schemas.decisions import MEASURED, Corners, Decision

_POSE = ("heading_deg", "length_m", "wingspan_m")
_SAME_POSE_IOU = 0.6  # a box changed by more was wrong, and so were the measurements made in it
_SIDES_M = (1, 400)
_CARRIED = (*MEASURED, "subject", "acquisition", "fingerprint", "corners", "detected", "verdict")


def checked_box(corners: Corners) -> Corners:
    shapes = outlines([corners])
    size_m = long_sides_m(shapely.bounds(shapes))[0]
    if not (shapes[0].is_valid and shapes[0].area and _SIDES_M[0] <= size_m <= _SIDES_M[1]):
        raise ValueError(f"a box is {_SIDES_M[0]} to {_SIDES_M[1]} m across")
    return corners


def decision_on(aircraft: Mapping[str, Any], accept: bool, **changes: Any) -> Decision:
    """`aircraft` has a Decision's fields as they stand. `changes`: `corners` or `kind`."""
    before = {name: aircraft[name] for name in _CARRIED if aircraft.get(name) is not None}
    facts, verdict = before | changes, "added"
    if detected := facts.get("detected"):
        edited = facts["corners"] != detected or facts.get("kind") != before.get("kind")
        verdict = "edited" if edited or before.get("verdict") == "edited" else "accepted"
    if facts["corners"] != before["corners"]:
        shapes = outlines([facts["corners"], detected or before["corners"]])
        if overlaps(shapes[:1], shapes[1:]).iou.max(initial=0) < _SAME_POSE_IOU:
            facts |= dict.fromkeys(_POSE)
    stamp = {"id": uuid.uuid4().hex, "at": datetime.now(UTC)}
    return Decision.model_validate(facts | stamp | {"verdict": verdict if accept else "rejected"})
