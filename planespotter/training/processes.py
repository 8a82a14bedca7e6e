"""Run copies of one object in processes of their own, so that a GPU is not kept waiting."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from planespotter.schemas.errors import PlanespotterError

# Set before any numerical library loads: each process has one core, and no part of the GPU.
_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "JAX_PLATFORMS": "cpu",
    "PJRT_NPROC": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
}
_held: Any = None


@dataclass(frozen=True)
class Process:
    """Holds one object. Results come back as files, since a pipe is too slow for batches."""

    executor: ProcessPoolExecutor
    folder: str

    def submit(self, method: str, *arguments: Any) -> Future[Path]:
        return self.executor.submit(_call, self.folder, method, arguments)


def result(call: Future[Path]) -> Any:
    path = call.result()
    with path.open("rb") as file:
        value = pickle.load(file)
    path.unlink()
    return value


@contextmanager
def holding(make: Callable[[int], object], count: int) -> Iterator[Sequence[Process]]:
    """Start `count` processes, each with the object that `make` gives for its index."""
    with TemporaryDirectory() as folder, ExitStack() as stack:
        saved, context = _save(make, folder), multiprocessing.get_context("spawn")
        executors = [ProcessPoolExecutor(1, context, _begin, (saved, n)) for n in range(count)]
        for executor in executors:
            stack.callback(executor.shutdown, cancel_futures=True)
        try:
            yield [Process(executor, folder) for executor in executors]
        except BrokenExecutor:
            raise PlanespotterError(
                "A process that makes crops has died, perhaps short of memory. "
                "Lower `workers`, and run again to resume."
            ) from None


def _save(value: object, folder: str) -> Path:
    with NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _begin(saved: Path, index: int) -> None:
    global _held
    os.environ.update(_ENVIRONMENT)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _held = pickle.loads(saved.read_bytes())(index)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(folder: str, method: str, arguments: tuple[Any, ...]) -> Path:
    return _save(getattr(_held, method)(*arguments), folder)
