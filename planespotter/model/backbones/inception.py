"""Inception's parallel branches (Szegedy et al., 2016), with two 3x3 layers for the 5x5."""

from typing import Any

from planespotter.model.parts import Map, Parts


def build(parts: Parts, pixels: Any) -> tuple[Map, Map]:
    x = parts.conv(parts.stem(pixels, 24, 4, 4), 24)
    stages = []
    for width in (16, 32):
        x = parts.conv(x, 3 * width, stride=2)
        for _ in range(parts.design.depth):
            x = _branches(parts, x, width)
        stages.append(x)
    return stages[0], stages[1]


def _branches(parts: Parts, x: Map, width: int) -> Map:
    return parts.join(
        parts.conv(x, width, 1),
        parts.conv(parts.conv(x, width, 1), width),
        parts.conv(parts.conv(parts.conv(x, width, 1), width), width),
        parts.conv(parts.pool(x, 3, 1), width, 1),
    )
