"""The default head's outputs, for four 8 px cells at once, from the 16 px map (Shi et al., 2016).

It costs a tenth of what upsampling does. It is also told the scale.
"""

from typing import Any

from keras import ops

from planespotter.model.parts import EMPTY_GROUND_LOGIT, Map, Parts


def build(parts: Parts, _fine: Map, coarse: Map) -> Map:
    quarters = parts.answer(coarse, [EMPTY_GROUND_LOGIT, 0, 0, 0, 0, 0] * 4)
    return quarters._replace(tensor=ops.nn.depth_to_space(quarters.tensor, 2))


def to_cells(raw: Any) -> Any:
    return raw
