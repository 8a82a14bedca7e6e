"""ResNet-18's first three stages (He et al., 2016). A depth of 2 has all their blocks.

Its layers have the names that PyTorch's checkpoints give them.
"""

from typing import Any

from keras import layers

from planespotter.model.parts import Map, Parts

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def build(parts: Parts, pixels: Any) -> tuple[Map, Map]:
    gains = [1 / 255 / spread for spread in _IMAGENET_SPREAD]
    offsets = [
        -mean / spread for mean, spread in zip(_IMAGENET_MEAN, _IMAGENET_SPREAD, strict=True)
    ]
    x = Map(layers.Rescaling(gains, offsets, dtype=parts.dtype)(pixels))
    x, stages = parts.pool(parts.conv(x, 64, 7, 2, name="resnet.conv1"), 3, 2), []
    for stage, width in enumerate((64, 128, 256), 1):
        for block in range(parts.design.depth):
            name, stride = f"resnet.layer{stage}.{block}", 2 if stage > 1 and not block else 1
            shortcut = x
            if stride > 1:  # sample the cells on which Keras centres the 3x3 layer
                centred = x._replace(tensor=x.tensor[:, 1::2, 1::2], stride=x.stride * 2)
                shortcut = parts.conv(centred, width, 1, linear=True, name=f"{name}.downsample.0")
            x = parts.conv(x, width, stride=stride, name=f"{name}.conv1")
            x = parts.conv(x, width, plus=shortcut, name=f"{name}.conv2")
        stages.append(x)
    return stages[1], stages[2]
