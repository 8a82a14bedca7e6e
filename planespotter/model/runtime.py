"""Start TensorFlow quietly, on the fastest kernels that this machine has."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

own_process = False
"""Set by the command, which shares its process with no user's program."""


def configure() -> None:
    """Call this before TensorFlow is imported. The user's own settings win."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow leaves oneDNN off on AVX2 processors, where it makes these networks 1.4x faster.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def muted() -> Iterator[None]:
    """Drop what native code prints while it starts, which no log level controls."""
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


@contextmanager
def importing_quickly() -> Iterator[None]:
    """Halve the time of importing TensorFlow for inference.

    The collector would scan its growing heap again and again. And TensorFlow imports Keras if it
    can, which a SavedModel does not need. Hiding it breaks a later `import tensorflow.keras`, so
    that is done only in planespotter's own process.
    """
    collecting, hidden = gc.isenabled(), own_process and "keras" not in sys.modules
    gc.disable()
    if hidden:
        sys.modules["keras"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules["keras"]
        if collecting:
            gc.enable()
        if not own_process:
            gc.collect()  # or the user's next call would stall on it


def release_memory() -> None:
    """glibc keeps what each thread has freed, which adds up to 200 MB over a few large blocks."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def cpu_has_bfloat16() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    flags = cpuinfo.read_text().split() if cpuinfo.exists() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
