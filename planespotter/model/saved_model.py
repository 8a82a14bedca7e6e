"""Run a model folder's SavedModel with TensorFlow, which is how a GPU is used."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from planespotter.model import machine
from planespotter.model.batching import Batcher
from planespotter.model.detector import Detector
from planespotter.model.folder import SAVED_MODEL
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription

TILE_PX = 512
_GPU_BATCH_PX, _CPU_BATCH_PX = 2**22, 2**19
_MOST_CROPS_ON_GPU, _MOST_CROPS_ON_CPU = 256, 32
_GPU_MEMORY_MB = 6144
_WHY_NO_GPU = re.compile(r"cuda|cuInit|dlopen|GPU", re.I)


def load_saved_model(folder: Path, description: ModelDescription, needs_gpu: bool) -> Detector:
    machine.configure_tensorflow(quiet=not needs_gpu)
    tf, gpus, why_none = _start_tensorflow()
    if needs_gpu and not gpus:
        said = f' It says: "{why_none}"' if why_none else ""
        raise UsageError(
            "--gpu: TensorFlow sees no GPU here. Check the driver, "
            f"and install tensorflow[and-cuda].{said}"
        )
    try:
        with machine.capturing_stderr():
            model = tf.saved_model.load(str(folder / SAVED_MODEL))
    except OSError, ValueError, tf.errors.OpError:
        raise UsageError(f"{folder}: its SavedModel is damaged. Copy the folder again.") from None

    def batch_size(image: Pixels) -> int:
        most_px, most = (
            (_GPU_BATCH_PX, _MOST_CROPS_ON_GPU) if gpus else (_CPU_BATCH_PX, _MOST_CROPS_ON_CPU)
        )
        return max(1, min(most, most_px // image[..., 0].size))

    precision = os.environ.get(machine.PRECISION, "float16" if gpus else "float32")
    batcher = Batcher()
    networks = {
        str(name): batcher.network(_signature(model, name, precision), batch_size)
        for name in description.architecture.networks
    }
    return Detector(description, networks, TILE_PX, batcher.session)


@cache
def _start_tensorflow() -> tuple[Any, list[Any], str]:
    """Return the module, its GPUs, and what it printed about them, which it does only once."""
    with machine.capturing_stderr() as printed:
        with machine.importing_quickly():
            import tensorflow as tf
        gpus = tf.config.list_physical_devices("GPU")
        with suppress(RuntimeError):  # refused if the user's program has already started TensorFlow
            for gpu in gpus[:1]:
                limit = tf.config.LogicalDeviceConfiguration(memory_limit=_GPU_MEMORY_MB)
                tf.config.set_logical_device_configuration(gpu, [limit])
    reasons = [line.rpartition("] ")[2] for line in printed if _WHY_NO_GPU.search(line)]
    return tf, gpus, " ".join(dict.fromkeys(reasons))


def _signature(model: Any, network: str, precision: str) -> Callable[[Pixels], Floats]:
    """A folder of format version 1 has no float16."""
    name = f"{network}_{precision if f'{network}_{precision}' in model.signatures else 'float32'}"
    return lambda pixels: model.signatures[name](pixels=pixels)["answer"].numpy()
