"""What this machine offers, and starting native libraries on it quietly."""

import gc
import importlib.util
import os
import platform
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

own_process = False
"""Set by the command, which shares its process with no user's program."""


PRECISION = "PLANESPOTTER_PRECISION"
"""The environment variable that overrules a runtime's choice: `int8`, `float16` or `float32`."""

_INT8_DOT_PRODUCTS = {"avx512_vnni", "avx_vnni", "asimddp"}
_first_call = threading.Lock()


def configure_tensorflow(quiet: bool = True) -> None:
    """Call this before TensorFlow is imported. The user's own settings win."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3" if quiet else "0")
    # TensorFlow leaves oneDNN off on AVX2 processors, where it trains these networks 1.4x faster.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def capturing_stderr() -> Iterator[list[str]]:
    """Hide what native code prints, which no log level controls. The lines are there afterwards."""
    sys.stderr.flush()
    terminal, lines = os.dup(2), list[str]()
    with tempfile.TemporaryFile("w+", errors="replace") as captured:
        os.dup2(captured.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
            captured.seek(0)
            lines += captured.read().splitlines()


def once_quietly(call: Callable[[], object]) -> None:
    """LiteRT announces its delegate on the first call in a process."""
    with capturing_stderr() if _first_call.acquire(blocking=False) else nullcontext():
        call()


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


def has_fast_int8() -> bool:
    """Without dot-product instructions, XNNPACK runs int8 slower than float32."""
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        return platform.machine() == "arm64"
    return not _INT8_DOT_PRODUCTS.isdisjoint(cpuinfo.read_text().split())


def may_have_gpu() -> bool:
    """Tell without importing TensorFlow: a device, and the CUDA libraries that it installs."""
    visible = os.path.exists("/dev/nvidiactl") and os.environ.get("CUDA_VISIBLE_DEVICES") not in (
        "",
        "-1",
    )
    return visible and importlib.util.find_spec("nvidia") is not None


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
