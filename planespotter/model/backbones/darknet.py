"""Darknet-19's alternating 3x3 and 1x1 layers (Redmon and Farhadi, 2017)."""

from typing import Any

from planespotter.model.parts import Map, Parts


def build(parts: Parts, pixels: Any) -> tuple[Map, Map]:
    x = parts.conv(parts.stem(pixels, 24, 4, 4), 32)
    stages = []
    for width in (64, 96):
        x = parts.conv(parts.pool(x, 2, 2), width)
        for _ in range(parts.design.depth):
            x = parts.conv(parts.conv(x, width // 2, 1), width)
        stages.append(x)
    return stages[0], stages[1]
