"""Plain residual blocks behind a patch stem, which is the cheapest way down to a 4 px cell."""

from typing import Any

from planespotter.model.parts import Map, Parts


def build(parts: Parts, pixels: Any) -> tuple[Map, Map]:
    fine = parts.conv(parts.conv(parts.stem(pixels, 24, 4, 4), 24), 40, stride=2)
    for _ in range(parts.design.depth):
        fine = parts.conv(fine, 40, plus=fine)
    coarse = parts.conv(fine, 64, 2, 2)
    for _ in range(parts.design.depth):
        coarse = parts.residual(coarse, 64)
    return fine, coarse
