"""Load a model folder's SavedModel, once in each process."""

import os
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

import cv2

from planespotter.model import runtime
from planespotter.model.detector import CPU_BATCH_PX, Detector
from planespotter.model.folder import SAVED_MODEL, model_folder, read_description
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions

_GPU_BATCH_PX = 8 * CPU_BATCH_PX
_GPU_MEMORY_MB = 6144  # a batch takes about 500 MB, and each worker thread may have one in flight
_LOADING = threading.Lock()


class LoadedModel:
    """A run's model, loaded in this process. Pickled, it loads itself afresh in another."""

    def __init__(self, options: DetectOptions) -> None:
        self._options = options
        self.detector = load_detector(
            model_folder(options.model, options.description.identity), bool(options.gpu)
        )

    def __reduce__(self) -> tuple[type, tuple[DetectOptions]]:
        return LoadedModel, (self._options,)


def load_detector(folder: Path, needs_gpu: bool = False) -> Detector:
    """Return the folder's model, which any number of threads may run at once."""
    description = read_description(folder)
    with _LOADING:
        networks, on_gpu = _load(folder, description.weights, description.architecture.networks)
    if needs_gpu and not on_gpu:
        raise UsageError(
            "--gpu: TensorFlow sees no GPU here. Check the driver, "
            "and install tensorflow[and-cuda]."
        )
    return Detector(description, networks, _GPU_BATCH_PX if on_gpu else CPU_BATCH_PX)


class _Signature:
    """Lends each concurrent caller an instance of its own.

    oneDNN's convolution kernels keep state between calls, and corrupt memory if two threads run
    one of them on different shapes.
    """

    def __init__(self, model: Any, name: str) -> None:
        self._model, self._name = model, name  # the signature alone would not keep the model alive
        self._idle: LifoQueue[Any] = LifoQueue()

    def __call__(self, pixels: Pixels) -> Floats:
        try:
            instance = self._idle.get_nowait()
        except Empty:
            instance = self._instantiate()
        try:
            return instance(pixels).numpy()
        finally:
            self._idle.put(instance)

    def _instantiate(self) -> Any:
        import tensorflow as tf

        signature = self._model.signatures[self._name]
        inputs = list(signature.structured_input_signature[1].values())
        with _LOADING:
            function = tf.function(
                lambda pixels: signature(pixels=pixels)["answer"], inputs, autograph=False
            )
            return function.get_concrete_function()


@lru_cache(maxsize=2)
def _load(
    folder: Path, _weights: str, names: tuple[str, ...]
) -> tuple[dict[str, _Signature], bool]:
    runtime.configure()
    cv2.setNumThreads(1)
    with runtime.muted():
        with runtime.importing_quickly():
            import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
        # These are refused if the user's program has already started TensorFlow.
        with suppress(RuntimeError):
            # Each worker thread keeps one core busy, which beats splitting every convolution.
            tf.config.threading.set_intra_op_parallelism_threads(1)
            tf.config.threading.set_inter_op_parallelism_threads(runtime.core_count())
            for gpu in gpus[:1]:
                limit = tf.config.LogicalDeviceConfiguration(memory_limit=_GPU_MEMORY_MB)
                tf.config.set_logical_device_configuration(gpu, [limit])
        try:
            model = tf.saved_model.load(str(folder / SAVED_MODEL))
        except (OSError, ValueError, tf.errors.OpError):
            raise UsageError(
                f"{folder}: its SavedModel is damaged. Copy the folder again."
            ) from None
    halved = not gpus and runtime.cpu_has_bfloat16() and os.environ["TF_ENABLE_ONEDNN_OPTS"] != "0"
    precision = os.environ.get("PLANESPOTTER_PRECISION", "bfloat16" if halved else "float32")
    return {name: _Signature(model, f"{name}_{precision}") for name in names}, bool(gpus)
