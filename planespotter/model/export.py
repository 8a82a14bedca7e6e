"""Write trained Keras networks as a model folder: weights, a SavedModel, and its LiteRT forms."""

import hashlib
import json
import shutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from planespotter.model.detector import Detector, on_arrays
from planespotter.model.folder import (
    DESCRIPTION_FILE,
    LITERT,
    SAVED_MODEL,
    litert_file,
    weights_file,
    write_description,
)
from planespotter.model.litert import GAINS_FILE
from planespotter.model.networks import Net, fold
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.model import ModelDescription

PRECISIONS = ("float32", "float16")
_RANGE_PERCENTILE = 99.99


def as_function(network: Net, raw: bool = False) -> Callable[[Pixels], Floats]:
    """Return the network as it stands now, for validation and mining on any Keras backend."""
    if keras.backend.backend() != "tensorflow":
        folded = fold(network, "float32")
        finish = np.asarray if raw else network.for_search
        return lambda pixels: np.asarray(finish(folded.predict_on_batch(pixels)))
    frozen = _frozen(fold(network, "float32"), "uint8", raw)
    return lambda pixels: frozen(keras.ops.convert_to_tensor(pixels))[0].numpy()


def as_detector(description: ModelDescription, networks: Mapping[str, Net]) -> Detector:
    return Detector(
        description, {name: on_arrays(as_function(each)) for name, each in networks.items()}
    )


def write_model(
    folder: Path,
    networks: Sequence[Net],
    description: ModelDescription,
    samples: Mapping[str, Pixels],
) -> ModelDescription:
    """Write a model folder. The description comes last, and marks it as whole.

    Each network that has `samples`, a batch of typical inputs, also gets an int8 form.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DESCRIPTION_FILE).unlink(missing_ok=True)
    digest = hashlib.sha256()
    for network in networks:
        bare = Net(network.name, network.design)  # a trained network would save its optimiser too
        bare.set_weights(network.get_weights())
        bare.save_weights(weights_file(folder, network.name))
        for weights in network.get_weights():
            digest.update(weights.tobytes())
    _write_saved_model(networks, folder / SAVED_MODEL)
    _write_litert(networks, folder, samples)
    description = description.model_copy(
        update={"weights": digest.hexdigest()[:16], "format_version": 2}
    )
    write_description(folder, description)
    return description


def _write_saved_model(networks: Sequence[Net], folder: Path) -> None:
    """Write one signature for each network and precision, such as `proposer_float32`."""
    import tensorflow as tf

    def signature(network: Net, precision: str) -> Any:
        frozen = _frozen(fold(network, precision), "uint8")
        inputs = [tf.TensorSpec(network.input_shape, tf.uint8, name="pixels")]
        return tf.function(
            lambda pixels: {"answer": frozen(pixels)[0]}, inputs, autograph=False
        ).get_concrete_function()

    signatures = {
        f"{each.name}_{precision}": signature(each, precision)
        for each in networks
        for precision in PRECISIONS
    }
    tf.saved_model.save(tf.Module(), str(folder), signatures)


def _write_litert(networks: Sequence[Net], folder: Path, samples: Mapping[str, Pixels]) -> None:
    shutil.rmtree(folder / LITERT, ignore_errors=True)
    (folder / LITERT).mkdir()
    gains = {}
    for network in networks:
        folded = fold(network, "float32")
        litert_file(folder, network.name, "float32").write_bytes(_converted(folded, None))
        if (sample := samples.get(network.name)) is not None:
            gains[network.name] = _equalise_outputs(folded, sample)
            litert_file(folder, network.name, "int8").write_bytes(_converted(folded, sample))
    (folder / LITERT / GAINS_FILE).write_text(json.dumps(gains))


def _equalise_outputs(folded: Net, sample: Pixels) -> list[float]:
    """Scale each output channel to one range, and return the gains that undo that.

    An int8 tensor has one scale, and a step that suits a logit is far too coarse for a box.
    """
    outputs = np.asarray(folded(sample.astype(np.float32)))
    gains = (
        np.percentile(np.abs(outputs).reshape(-1, outputs.shape[-1]), _RANGE_PERCENTILE, axis=0)
        + 1e-3
    )
    last = folded.get_layer(folded.weighted[-1])
    repeated = np.tile(gains, last.filters // len(gains))
    last.set_weights([each / repeated for each in last.get_weights()])
    return list(gains.tolist())


def _converted(folded: Net, sample: Pixels | None) -> bytes:
    import tensorflow as tf

    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [_frozen(folded, "float32")], tf.Module()
    )
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if sample is None:
        converter.target_spec.supported_types = [tf.float16]  # only to store the weights in
    else:
        sample = sample.astype(np.float32)
        sample[0, 0, :2] = [[0], [255]]  # so that an input's levels are its pixels' values
        converter.representative_dataset = lambda: ([image[None]] for image in sample)
        converter.inference_input_type, converter.inference_output_type = tf.uint8, tf.int8
    with warnings.catch_warnings(action="ignore"):
        return bytes(converter.convert())


def _frozen(folded: Net, input_type: str, raw: bool = False) -> Any:
    """Return a function whose weights are constants, which every runtime lays out ahead of time."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    finish = tf.identity if raw else folded.for_search
    traced = tf.function(
        lambda pixels: finish(folded(tf.cast(pixels, folded.input.dtype))),
        [tf.TensorSpec(folded.input_shape, input_type, name="pixels")],
        autograph=False,
    )
    return convert_variables_to_constants_v2(traced.get_concrete_function())
