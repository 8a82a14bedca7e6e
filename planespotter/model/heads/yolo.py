"""A grid with several boxes a cell (Redmon et al., 2016): tanh offsets, and sigmoid sizes."""

from typing import Any

from keras import ops

from planespotter.geo.windows import STRIDE_PX
from planespotter.model.heads.grid import best_in_each_quarter, by_box
from planespotter.model.parts import EMPTY_GROUND_LOGIT, Map, Parts

_LARGEST_PX = 112
_REACH_PX = 1.25 * STRIDE_PX  # past a neighbour's aircraft, so that tanh need not saturate


def build(parts: Parts, fine: Map, coarse: Map) -> Map:
    features = parts.conv(parts.join(parts.conv(fine, 48, 2, 2), coarse), 96, 1)
    return parts.answer(
        features, [EMPTY_GROUND_LOGIT, 0, 0, -1.5, -1.5] * parts.design.boxes_per_cell
    )


def decode(raw: Any) -> tuple[Any, Any, Any]:
    """Return each box's logit, its centre from its cell's, and its size, in pixels."""
    boxes = by_box(raw)
    return (
        boxes[..., 0],
        ops.tanh(boxes[..., 1:3]) * _REACH_PX,
        ops.sigmoid(boxes[..., 3:]) * _LARGEST_PX,
    )


def to_cells(raw: Any) -> Any:
    return best_in_each_quarter(*decode(raw))
