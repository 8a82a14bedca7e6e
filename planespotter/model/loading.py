"""Choose a runtime for a model folder, and load it once in each process."""

import atexit
import os
import threading
from functools import lru_cache
from pathlib import Path

import cv2

from planespotter.model import machine
from planespotter.model.detector import Detector
from planespotter.model.folder import LITERT, model_folder, read_description
from planespotter.model.litert import load_litert
from planespotter.model.onnx import load_onnx
from planespotter.model.saved_model import load_saved_model
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.options import DetectOptions, Runtime

_LOADING = threading.Lock()
# A process aborts if it ends, as after an error, while a worker is inside TensorFlow's loader.
atexit.register(_LOADING.acquire)


class LoadedModel:
    """A run's model, loaded in this process. Pickled, it loads itself afresh in another."""

    def __init__(self, options: DetectOptions) -> None:
        self._options = options
        folder = model_folder(options.model, options.description.identity)
        if options.description.onnx:
            self.detector = _load_onnx(folder, options.description.model_dump_json())
        else:
            self.detector = load_detector(folder, options.runtime, needs_gpu=bool(options.gpu))
        if (found := self.detector.description.identity) != options.description.identity:
            raise UsageError(
                f"{options.model or 'The shipped model'}: it is {found} here, and the run was "
                f"started with {options.description.identity}. Start the run again."
            )

    def __reduce__(self) -> tuple[type, tuple[DetectOptions]]:
        return LoadedModel, (self._options,)


def library_for(options: DetectOptions) -> list[str]:
    """Return what a worker must install, beyond LiteRT, to run a model."""
    if options.description.onnx:
        return ["onnxruntime"]
    exported = (model_folder(options.model, options.description.identity) / LITERT).is_dir()
    return [] if exported and options.runtime != "tensorflow" else ["tensorflow"]


def load_detector(folder: Path, runtime: Runtime = "auto", needs_gpu: bool = False) -> Detector:
    """Return the folder's model, which any number of threads may run at once."""
    description, exported = read_description(folder), (folder / LITERT).is_dir()
    if runtime == "litert" and (needs_gpu or not exported):
        cause = "it does not use a GPU" if needs_gpu else f"{folder} has no {LITERT}/ folder"
        raise UsageError(f"--runtime litert: {cause}. Leave the option out.")
    if runtime == "auto":
        runtime = (
            "litert" if exported and not (needs_gpu or machine.may_have_gpu()) else "tensorflow"
        )
    with _LOADING:
        return _load(
            folder,
            description.model_dump_json(),
            runtime,
            needs_gpu,
            os.environ.get(machine.PRECISION),
        )


@lru_cache(maxsize=2)
def _load(
    folder: Path, described: str, runtime: Runtime, needs_gpu: bool, _precision: str | None
) -> Detector:
    cv2.setNumThreads(1)  # each worker thread keeps one core busy, which beats splitting its work
    description = ModelDescription.model_validate_json(described)
    if runtime == "litert":
        return load_litert(folder, description)
    return load_saved_model(folder, description, needs_gpu)


@lru_cache(maxsize=1)
def _load_onnx(file: Path, described: str) -> Detector:
    return load_onnx(file, ModelDescription.model_validate_json(described))
