"""The networks that judge one candidate from a crop, and give its box, heading, size and kind."""

from typing import Any

import keras

from planespotter.model.encoding import BASIC_VERIFIER_CHANNELS, VERIFIER_CHANNELS
from planespotter.model.parts import Map, Parts

# MobileNetV4-Conv-Small (Qin et al., 2024), as far as its last inverted bottleneck. Each has the
# kernels of its two depthwise layers, or 0 for none, then its stride, expansion and width.
_MOBILENET_PLAIN = (((3, 2, 32), (1, 1, 32)), ((3, 2, 96), (1, 1, 64)))
_MOBILENET_BOTTLENECKS = (
    ((5, 5, 2, 3, 96), *[(0, 3, 1, 2, 96)] * 4, (3, 0, 1, 4, 96)),
    (
        (3, 3, 2, 6, 128),
        (5, 5, 1, 4, 128),
        (0, 5, 1, 4, 128),
        (0, 5, 1, 3, 128),
        *[(0, 3, 1, 4, 128)] * 2,
    ),
)


def screener(parts: Parts, pixels: Any) -> Map:
    """Build the small network that discards most candidates."""
    return _outputs(parts, _stack(parts, pixels, (32, 64)), 96, VERIFIER_CHANNELS)


def verifier(parts: Parts, pixels: Any) -> Map:
    if parts.design.verifier == "mobilenet":
        return _outputs(parts, _mobilenet(parts, pixels), 256, VERIFIER_CHANNELS)
    if parts.design.verifier == "plain":
        x = parts.stem(pixels, 32, 4, 2)
        for width in (48, 96, 128):
            x = parts.residual(parts.conv(x, width, stride=2), width)
        return _outputs(parts, x, 192, VERIFIER_CHANNELS)
    x = parts.conv(parts.stem(pixels, 24, 4, 2), 24)
    for width in (56, 96):
        x = parts.residual(parts.conv(x, width, stride=2), width)
    return _outputs(parts, parts.conv(x, 128, stride=2), 192, BASIC_VERIFIER_CHANNELS)


def refiner(parts: Parts, pixels: Any) -> Map:
    """Build the network for crops with the nose to the right, which need far fewer weights."""
    return _outputs(parts, _stack(parts, pixels, (32, 64, 96)), 128, VERIFIER_CHANNELS)


def _stack(parts: Parts, pixels: Any, widths: tuple[int, ...]) -> Map:
    x = parts.stem(pixels, 16, 4, 2)
    for width in widths:
        x = parts.conv(parts.conv(x, width, stride=2), width)
    return x


def _outputs(parts: Parts, x: Map, width: int, channels: int) -> Map:
    """A dense layer, not pooling, since a box and a heading depend on where each feature lies."""
    x = parts.conv(x, width, x.tensor.shape[1], padding="valid")
    return Map(keras.layers.Flatten()(parts.answer(x, [0] * channels).tensor))


def _mobilenet(parts: Parts, pixels: Any) -> Map:
    """Its layers have the names that timm's checkpoint gives them."""
    x = parts.stem(pixels, 32, 3, 2)
    for stage, blocks in enumerate(_MOBILENET_PLAIN):
        for index, (kernel, stride, width) in enumerate(blocks):
            x = parts.conv(x, width, kernel, stride, name=f"mobilenet.blocks.{stage}.{index}.conv")
    for stage, bottlenecks in enumerate(_MOBILENET_BOTTLENECKS, len(_MOBILENET_PLAIN)):
        for index, (first, middle, stride, expansion, width) in enumerate(bottlenecks):
            name, y = f"mobilenet.blocks.{stage}.{index}.{{}}.conv".format, x
            wide = x.tensor.shape[-1] * expansion
            if first:
                y = parts.conv(y, 0, first, linear=True, depthwise=True, name=name("dw_start"))
            y = parts.conv(y, wide, 1, name=name("pw_exp"))
            if middle:
                y = parts.conv(y, 0, middle, stride, depthwise=True, name=name("dw_mid"))
            x = parts.conv(
                y, width, 1, plus=x if stride == 1 else None, linear=True, name=name("pw_proj")
            )
    return x
