"""A plain stack of convolutions, cheap enough to run over every pixel of an archive.

Its widths are multiples of 16, and it has no additions or concatenations, which suits int8 kernels.
"""

from typing import Any

from planespotter.model.parts import Map, Parts


def build(parts: Parts, pixels: Any) -> tuple[Map, Map]:
    fine = parts.conv(parts.stem(pixels, 32, 4, 4), 48, 2, stride=2)
    coarse = parts.conv(fine, 64, stride=2)
    for _ in range(parts.design.depth):
        coarse = parts.conv(coarse, 64)
    return fine, parts.conv(coarse, 96, 1)
