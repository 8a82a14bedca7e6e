"""Assemble a model's networks from their design, and fold them for inference."""

from typing import Any

import keras
import numpy as np

from planespotter.geo.windows import STRIDE_PX
from planespotter.model import classifiers, verifiers
from planespotter.model.backbones import darknet, inception, plain, resnet, squeezenet
from planespotter.model.backbones import default as default_backbone
from planespotter.model.heads import default as default_head
from planespotter.model.heads import ssd, subpixel, yolo
from planespotter.model.parts import EMPTY_GROUND_LOGIT, PIXEL_OFFSET, PIXEL_SCALE, Map, Parts
from planespotter.schemas.architecture import Architecture

_BACKBONES = {
    "default": default_backbone.build,
    "plain": plain.build,
    "squeezenet": squeezenet.build,
    "darknet": darknet.build,
    "inception": inception.build,
    "resnet": resnet.build,
}
_HEADS = {"default": default_head, "subpixel": subpixel, "yolo": yolo, "ssd": ssd}


class Net(keras.Model):
    """One of a model's networks, which remembers how it was made."""

    def __init__(
        self, name: str, design: Architecture, folded: bool = False, dtype: str = "float32"
    ) -> None:
        on_crops = name in ("screener", "verifier", "refiner")
        parts = Parts(Architecture(verifier=design.verifier) if on_crops else design, folded, dtype)
        side = design.crop_px(name) if on_crops else None
        pixels = keras.Input((side, side, 3), dtype=dtype)
        answer = _BUILDERS[name](parts, pixels)
        super().__init__(pixels, answer.tensor, name=name)
        self.design, self.weighted = design, tuple(parts.names)
        self.reach_px = -(-max(answer.before, answer.after) // STRIDE_PX) * STRIDE_PX

    def for_search(self, raw: Any) -> Any:
        """Turn its raw numbers into those that the SavedModel gives."""
        return _HEADS[self.design.head].to_cells(raw) if self.name == "proposer" else raw


def _proposer(parts: Parts, pixels: Any) -> Map:
    features = _BACKBONES[parts.design.backbone](parts, pixels)
    return _HEADS[parts.design.head].build(parts, *features)


def _counter(parts: Parts, pixels: Any) -> Map:
    """Give a tile's count as the sum of its cells' shares."""
    _, coarse = _BACKBONES[parts.design.backbone](parts, pixels)
    shares = keras.ops.softplus(parts.answer(coarse, [EMPTY_GROUND_LOGIT]).tensor)
    return Map(keras.ops.sum(shares, axis=(1, 2)))


_BUILDERS = {
    "proposer": _proposer,
    "screener": verifiers.screener,
    "verifier": verifiers.verifier,
    "refiner": verifiers.refiner,
    "classifier": classifiers.build,
    "counter": _counter,
}


def fold(trained: Net, dtype: str) -> Net:
    """Return the folded form of a trained network."""
    folded = Net(trained.name, trained.design, folded=True, dtype=dtype)
    for name in trained.weighted:
        kernel, *biases = trained.get_layer(name).get_weights()
        if biases:
            (bias,) = biases
        else:
            norm = trained.get_layer(f"{name}_norm")
            gamma, beta, mean, variance = norm.get_weights()
            gain = gamma / np.sqrt(variance + norm.epsilon)
            depthwise = isinstance(trained.get_layer(name), keras.layers.DepthwiseConv2D)
            kernel, bias = kernel * (gain[:, None] if depthwise else gain), beta - mean * gain
        if name == "stem":
            kernel, bias = kernel * PIXEL_SCALE, bias + PIXEL_OFFSET * kernel.sum(axis=(0, 1, 2))
        layer = folded.get_layer(name)
        layer.set_weights([kernel.reshape(layer.kernel.shape), bias])
    return folded
