"""Classifiers of 20 px chips, with two logits for a softmax.

Each dense layer is written as the unpadded convolution that equals it, so that on a larger image
the folded network answers for every window at once.
"""

from typing import Any

from keras import layers

from planespotter.model.encoding import CHIP_PX, CHIP_STRIDE_PX
from planespotter.model.parts import PIXEL_OFFSET, PIXEL_SCALE, Map, Parts

_LAST_MAP_PX = 4  # what the three convolutions and the pooling leave of a chip


def build(parts: Parts, pixels: Any) -> Map:
    kind = parts.design.tile
    if kind == "linear":
        scaled = layers.Rescaling(PIXEL_SCALE, PIXEL_OFFSET)(pixels)
        return parts.answer(Map(scaled), [0, 0], CHIP_PX, CHIP_STRIDE_PX)
    if kind == "dense":
        kernel = CHIP_PX
        if not parts.folded:  # the same weights, which oneDNN learns 50 times faster laid out flat
            pixels, kernel = layers.Reshape((1, 1, CHIP_PX**2 * 3))(pixels), 1
        x = parts.conv(parts.stem(pixels, 256, kernel, CHIP_STRIDE_PX), 64, 1)
        return parts.answer(x, [0, 0])
    x = parts.pool(parts.stem(pixels, 32, 5, 1), 2, CHIP_STRIDE_PX)
    x = parts.conv(parts.conv(x, 64, padding="valid"), 96, padding="valid")
    if kind == "conv-gap":
        x = Map(layers.AveragePooling2D(_LAST_MAP_PX, 1, dtype=parts.dtype)(x.tensor))
    else:
        x = parts.conv(x, 96, _LAST_MAP_PX, padding="valid")
    return parts.answer(x, [0, 0])
