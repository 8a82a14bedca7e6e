"""Start the `resnet` backbone and the `mobilenet` verifier from ImageNet weights."""

import re
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file

from planespotter.model.networks import Net
from planespotter.schemas.architecture import Architecture
from planespotter.schemas.errors import UsageError

IMAGENET_MODELS = {
    "resnet": "timm/resnet18.a1_in1k",
    "mobilenet": "timm/mobilenetv4_conv_small.e2400_r224_in1k",
}
"""On Hugging Face, under the Apache License 2.0."""

_WAY_OUT = 'In the recipe, set `pretrained` to a copy of its model.safetensors, or to "none".'
_TORCH_EPSILON = 1e-5
# From the name of a convolution to that of the normalisation after it.
_NORM_NAMES = (
    (r"conv(\d)$", r"bn\1"),
    (r"downsample\.0", "downsample.1"),
    (r"(?<=\d\.)conv$|conv_stem", "bn1"),
    (r"conv$", "bn"),
)


def load_pretrained(network: Net, source: str) -> None:
    """`source` is `imagenet`, `none`, or that network in a safetensors file with timm's names."""
    family = "resnet" if network.name in ("proposer", "counter") else "mobilenet"
    names = {name: name.removeprefix(f"{family}.") for name in network.weighted if "." in name}
    design = network.design if family == "resnet" else Architecture()
    if not names or source == "none":
        return
    if family == "mobilenet":  # its input is scaled much as ImageNet's is
        names["stem"] = "conv_stem"
    if (design.width, design.batch_norm, design.activation) != (
        1,
        True,
        "relu",
    ) or design.depth > 2:
        raise UsageError(
            "ImageNet's weights need a width of 1, a depth of 1 or 2, batch_norm and relu. "
            'For another resnet, set `pretrained = "none"` in the recipe.'
        )
    file = _download(IMAGENET_MODELS[family]) if source == "imagenet" else Path(source).expanduser()
    try:
        weights = load_file(file)
        for name, theirs in names.items():
            layer, norm = network.get_layer(name), network.get_layer(f"{name}_norm")
            kernel = weights[f"{theirs}.weight"].transpose(2, 3, 1, 0)
            layer.set_weights([kernel.reshape(layer.kernel.shape)])
            for pattern, replacement in _NORM_NAMES:
                theirs = re.sub(pattern, replacement, theirs)
            kinds = ("weight", "bias", "running_mean", "running_var")
            gamma, beta, mean, variance = (weights[f"{theirs}.{kind}"] for kind in kinds)
            gamma = gamma * ((variance + norm.epsilon) / (variance + _TORCH_EPSILON)) ** 0.5
            norm.set_weights([gamma, beta, mean, variance])
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise UsageError(f"{file}: not the weights of {IMAGENET_MODELS[family]}: {error}") from None


def _download(model: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, "model.safetensors"))
    except Exception:  # its errors come from whichever HTTP library it has
        raise UsageError(f"{model}: cannot be downloaded from Hugging Face. {_WAY_OUT}") from None
