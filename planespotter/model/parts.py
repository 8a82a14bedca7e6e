"""The layers from which every network is built, in backend-neutral Keras.

A network has a training form, with batch normalisation and dropout, and a folded form with the
same answers, in which each layer is one fused convolution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers, ops

from planespotter.schemas.architecture import Architecture

PIXEL_SCALE, PIXEL_OFFSET = 1 / 64, -2.0
EMPTY_GROUND_LOGIT = -4.0
"""Nearly every cell is empty, and starting there steadies the first steps."""

_NORM_MOMENTUM = 0.95  # quick enough to settle within a short fine-tuning run
_CHANNEL_STEP = 8  # of AVX2's floats; a layer between two multiples costs as much as the next


class Map(NamedTuple):
    """A feature map, and which pixels it has seen."""

    tensor: Any
    stride: int = 1
    before: int = 0
    after: int = 0
    """How far its view runs past its own cell, on each side."""

    def through(self, tensor: Any, kernel: int, stride: int) -> Map:
        """Return the map that a padded window makes of this one."""
        padding = max(kernel - stride, 0)
        before, after = padding // 2 * self.stride, (padding - padding // 2) * self.stride
        return Map(tensor, self.stride * stride, self.before + before, self.after + after)


@dataclass
class Parts:
    """Makes layers, named so that the two forms of a network pair up."""

    design: Architecture
    folded: bool
    dtype: str
    names: list[str] = field(default_factory=list)

    def stem(self, pixels: Any, width: int, kernel: int, stride: int) -> Map:
        """Unpadded, so that the scaling of the pixels can be folded into it exactly."""
        if not self.folded:
            pixels = layers.Rescaling(PIXEL_SCALE, PIXEL_OFFSET)(pixels)
        return self.conv(Map(pixels), width, kernel, stride, padding="valid", name="stem")

    def conv(
        self,
        x: Map,
        width: int,
        kernel: int = 3,
        stride: int = 1,
        *,
        padding: str = "same",
        plus: Map | None = None,
        linear: bool = False,
        depthwise: bool = False,
        name: str = "",
    ) -> Map:
        """Convolve, normalise, add `plus`, and activate unless `linear`."""
        self.names.append(name := name or f"conv{len(self.names)}")
        maxout = self.design.activation == "maxout" and not linear
        normed = self.design.batch_norm and not self.folded
        channels = max(1, round(width * self.design.width / _CHANNEL_STEP)) * _CHANNEL_STEP
        start = "glorot_uniform" if self.design.batch_norm else "he_normal"
        shared = {"use_bias": not normed, "name": name, "dtype": self.dtype}
        if depthwise:
            y = layers.DepthwiseConv2D(kernel, stride, padding, **shared)(x.tensor)
        else:
            y = layers.Conv2D(
                channels * (1 + maxout), kernel, stride, padding, kernel_initializer=start, **shared
            )(x.tensor)
        if normed:
            y = layers.BatchNormalization(momentum=_NORM_MOMENTUM, name=f"{name}_norm")(y)
        if maxout:
            y = ops.maximum(y[..., :channels], y[..., channels:])
        result = x.through(y, kernel, stride)
        if plus:
            result = _widest(layers.Add(dtype=self.dtype)([y, plus.tensor]), [result, plus])
        if linear or maxout:
            return result
        activation = self.design.activation
        layer = (
            layers.ReLU(dtype=self.dtype)
            if activation == "relu"
            else layers.Activation(activation, dtype=self.dtype)
        )
        return result._replace(tensor=layer(result.tensor))

    def residual(self, x: Map, width: int) -> Map:
        return self.conv(self.conv(x, width), width, plus=x)

    def pool(self, x: Map, kernel: int, stride: int) -> Map:
        pooled = layers.MaxPooling2D(kernel, stride, "same", dtype=self.dtype)(x.tensor)
        return x.through(pooled, kernel, stride)

    def join(self, *maps: Map) -> Map:
        return _widest(layers.Concatenate(dtype=self.dtype)([each.tensor for each in maps]), maps)

    def merged(self, fine: Map, coarse: Map) -> Map:
        """Return the fine map, with the coarse one's wider view mixed in."""
        context = self.conv(coarse, 40, 1)
        # As UpSampling2D, whose channels LiteRT's converter loses track of.
        doubled = keras.ops.nn.depth_to_space(self.join(*[context] * 4).tensor, 2)
        return self.conv(self.join(fine, context._replace(tensor=doubled)), 48, 1)

    def answer(self, x: Map, biases: Sequence[float], kernel: int = 1, stride: int = 1) -> Map:
        """Always float32: half precision's three digits would shift boxes and tie scores."""
        self.names.append(name := f"answer{len(self.names)}")
        features = x.tensor
        if self.design.dropout and not self.folded:
            features = layers.Dropout(self.design.dropout)(features)
        start = keras.initializers.RandomNormal(stddev=0.01)
        layer = layers.Conv2D(
            len(biases), kernel, stride, kernel_initializer=start, name=name, dtype="float32"
        )
        answer = layer(features)
        layer.bias.assign(np.array(biases, np.float32))
        return x.through(answer, kernel, stride)


def _widest(tensor: Any, maps: Sequence[Map]) -> Map:
    before, after = max(each.before for each in maps), max(each.after for each in maps)
    return Map(tensor, maps[0].stride, before, after)
