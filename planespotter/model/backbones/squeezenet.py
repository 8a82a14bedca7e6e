"""SqueezeNet's fire modules (Iandola et al., 2016), with pooling between the stages."""

from typing import Any

from planespotter.model.parts import Map, Parts


def build(parts: Parts, pixels: Any) -> tuple[Map, Map]:
    x = _fire(parts, parts.stem(pixels, 32, 4, 4), 16, 24)
    stages = []
    for squeeze, expand in ((24, 40), (32, 64)):
        x = parts.pool(x, 2, 2)
        for _ in range(2 * parts.design.depth):
            x = _fire(parts, x, squeeze, expand)
        stages.append(x)
    return stages[0], stages[1]


def _fire(parts: Parts, x: Map, squeeze: int, expand: int) -> Map:
    narrow = parts.conv(x, squeeze, 1)
    return parts.join(parts.conv(narrow, expand, 1), parts.conv(narrow, expand))
