"""Turn trained Keras networks into fast functions and a SavedModel.

Weights become constants. oneDNN lays constant weights out for the CPU once; given variables, its
fused convolutions fall back to reference code on AVX2 machines, several hundred times slower.
"""

import hashlib
from pathlib import Path
from typing import Any

import keras
import numpy as np

from planespotter.model.detector import Network
from planespotter.model.folder import DESCRIPTION_FILE, SAVED_MODEL, weights_file, write_description
from planespotter.model.networks import Net, fold
from planespotter.schemas.model import ModelDescription

PRECISIONS = ("float32", "bfloat16")


def as_function(network: Net, raw: bool = False) -> Network:
    """Return the network as it stands now, for validation and mining on any Keras backend."""
    if keras.backend.backend() != "tensorflow":
        folded = fold(network, "float32")
        finish = np.asarray if raw else network.for_search
        return lambda pixels: np.asarray(finish(folded.predict_on_batch(pixels)))
    frozen = _freeze(network, "float32", raw)
    return lambda pixels: frozen(pixels)["answer"].numpy()


def write_model(
    folder: Path, networks: list[Net], description: ModelDescription
) -> ModelDescription:
    """Write a model folder. The description comes last, and marks it as whole."""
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
    description = description.model_copy(update={"weights": digest.hexdigest()[:16]})
    write_description(folder, description)
    return description


def _write_saved_model(networks: list[Net], folder: Path) -> None:
    """Write one signature for each network and precision, such as `proposer_float32`."""
    import tensorflow as tf

    signatures = {
        f"{network.name}_{precision}": _freeze(network, precision).get_concrete_function()
        for network in networks
        for precision in PRECISIONS
    }
    tf.saved_model.save(tf.Module(), str(folder), signatures)


def _freeze(network: Net, precision: str, raw: bool = False) -> Any:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    folded = fold(network, precision)
    signature = [tf.TensorSpec(folded.input_shape, tf.uint8, name="pixels")]
    finish = tf.identity if raw else network.for_search
    traced = tf.function(
        lambda pixels: finish(folded(tf.cast(pixels, precision))), signature, autograph=False
    )
    frozen = convert_variables_to_constants_v2(traced.get_concrete_function())
    return tf.function(lambda pixels: {"answer": frozen(pixels)[0]}, signature, autograph=False)
