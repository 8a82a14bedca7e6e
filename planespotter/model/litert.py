"""Run a model folder's networks with LiteRT, which is how CPUs are used."""

import json
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from planespotter.model import machine
from planespotter.model.detector import Detector, in_batches
from planespotter.model.folder import LITERT, litert_file
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription

GAINS_FILE = "gains.json"


def load_litert(folder: Path, description: ModelDescription) -> Detector:
    """Use each network's int8 form if it has one, and if this processor runs int8 faster."""
    wanted = os.environ.get(machine.PRECISION, "int8" if machine.has_fast_int8() else "float32")
    networks = {}
    try:
        gains = json.loads((folder / LITERT / GAINS_FILE).read_text())
        for name in description.architecture.networks:
            int8 = wanted == "int8" and name in gains
            content = litert_file(folder, name, "int8" if int8 else "float32").read_bytes()
            networks[str(name)] = in_batches(LiteNetwork(content, gains[name] if int8 else None))
    except OSError, ValueError:
        raise UsageError(
            f"{folder}: its {LITERT}/ folder is damaged. Copy the model again."
        ) from None
    return Detector(description, networks)


class LiteNetwork:
    """A function of a batch of images. Each thread has an interpreter of its own, on one core."""

    def __init__(self, content: bytes, gains: list[float] | None = None) -> None:
        """`gains` undo the scaling by which an int8 network's channels share one range."""
        self._gains, self._local = gains, _Interpreters(content)

    def __call__(self, images: list[Pixels]) -> Floats:
        interpreter = self._prepared((len(images), *images[0].shape))
        given, taken = self._local.given, self._local.taken
        batch = interpreter.tensor(given["index"])()
        for index, image in enumerate(images):
            batch[index] = image
        del batch  # the interpreter refuses to run while its memory is referred to
        interpreter.invoke()
        outputs = interpreter.get_tensor(taken["index"])
        if self._gains is None:
            return np.asarray(outputs)
        scale, zero = taken["quantization"]
        return np.asarray(
            (outputs - np.float32(zero)) * (scale * np.array(self._gains, np.float32))
        )

    def _prepared(self, shape: tuple[int, ...]) -> Any:
        local = self._local
        if shape != local.shape:
            local.interpreter.resize_tensor_input(local.given["index"], shape)
            machine.once_quietly(local.interpreter.allocate_tensors)
            local.shape = shape
        return local.interpreter


class _Interpreters(threading.local):
    """One for each thread. The first is made at once, so that a damaged file fails early."""

    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.interpreter = Interpreter(model_content=content, num_threads=1)
        self.given = self.interpreter.get_input_details()[0]
        self.taken = self.interpreter.get_output_details()[0]
        self.shape: tuple[int, ...] = ()
