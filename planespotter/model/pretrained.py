"""Start the `resnet` backbone from ImageNet weights."""

import re
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file

from planespotter.model.networks import Net
from planespotter.schemas.errors import UsageError

IMAGENET_MODEL = "timm/resnet18.a1_in1k"
"""On Hugging Face, under the Apache License 2.0."""

_WAY_OUT = 'In the recipe, set `pretrained` to a copy of its model.safetensors, or to "none".'
_TORCH_EPSILON = 1e-5


def load_pretrained(network: Net, source: str) -> None:
    """`source` is `imagenet`, `none`, or a ResNet-18 in a safetensors file with PyTorch's names."""
    names = [name for name in network.weighted if name.startswith("resnet.")]
    design = network.design
    if not names or source == "none":
        return
    if (design.width, design.batch_norm, design.activation) != (
        1,
        True,
        "relu",
    ) or design.depth > 2:
        raise UsageError(
            "ImageNet's weights need a width of 1, a depth of 1 or 2, batch_norm and relu. "
            'For another resnet, set `pretrained = "none"` in the recipe.'
        )
    file = _download() if source == "imagenet" else Path(source).expanduser()
    try:
        weights = load_file(file)
        for name in names:
            theirs, norm = name.removeprefix("resnet."), network.get_layer(f"{name}_norm")
            network.get_layer(name).set_weights([weights[f"{theirs}.weight"].transpose(2, 3, 1, 0)])
            theirs = re.sub(r"conv(\d)$", r"bn\1", theirs).replace("downsample.0", "downsample.1")
            kinds = ("weight", "bias", "running_mean", "running_var")
            gamma, beta, mean, variance = (weights[f"{theirs}.{kind}"] for kind in kinds)
            gamma = gamma * ((variance + norm.epsilon) / (variance + _TORCH_EPSILON)) ** 0.5
            norm.set_weights([gamma, beta, mean, variance])
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise UsageError(f"{file}: not the weights of a ResNet-18: {error}") from None


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(IMAGENET_MODEL, "model.safetensors"))
    except Exception:  # its errors come from whichever HTTP library it has
        raise UsageError(
            f"{IMAGENET_MODEL}: cannot be downloaded from Hugging Face. {_WAY_OUT}"
        ) from None
