"""A heat map of centres, with an offset and a log size in every cell (Zhou et al., 2019)."""

from typing import Any

from planespotter.model.parts import EMPTY_GROUND_LOGIT, Map, Parts


def build(parts: Parts, fine: Map, coarse: Map) -> Map:
    return parts.answer(parts.merged(fine, coarse), [EMPTY_GROUND_LOGIT, 0, 0, 0, 0])


def to_cells(raw: Any) -> Any:
    return raw
