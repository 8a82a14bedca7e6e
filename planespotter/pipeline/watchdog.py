"""Keep a scene that hangs or kills its worker from stopping every run.

Each step leaves a marker while it is in flight. A marker that is still there later shows that its
worker died, but not why: a Ctrl-C or a preemption looks the same as a crash. So that step is next
run in a child process. Only if the child dies while its parent lives is the scene to blame.
"""

import hashlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene
from planespotter.storage import files

_CRASHED = "reading it crashed the process. It may be damaged, or too large for this machine."
_local = threading.local()
_crashed_runs: set[str] = set()


@dataclass(frozen=True)
class Watchdog:
    """Runs each step on a scene with a time limit, and apart from the worker if it may crash."""

    folder: str
    run_id: str
    timeout_s: float

    def __call__[Result](
        self, scene: Scene, step: object, work: Callable[..., Result], *arguments: Any
    ) -> Result:
        if scene.refusal:
            return work(*arguments)
        culprit, marker = (self._marker(scene, each) for each in (None, step))
        crashed_in = files.read(culprit)
        if crashed_in == self.run_id.encode():
            raise SceneError(
                _CRASHED
            )  # so that a scene costs one of Dataflow's attempts, not each block
        # After one crash there may be more, and the runner's patience is short.
        if crashed_in or self.run_id in _crashed_runs or files.is_file(marker):
            try:
                result = _in_child(self.timeout_s, work, arguments)
            except ChildProcessError:
                _crashed_runs.add(self.run_id)
                files.write(culprit, self.run_id.encode())
                raise SceneError(_CRASHED) from None
            files.remove(marker)
            return result
        files.write(marker, b"", durable=False)
        try:
            return _in_thread(self.timeout_s, lambda: work(*arguments))
        finally:
            files.remove(marker)

    def _marker(self, scene: Scene, step: object) -> str:
        key = repr((scene.name, scene.listing_digest, step))
        return f"{self.folder}/{hashlib.sha256(key.encode()).hexdigest()[:24]}"


class _Helper:
    """A daemon thread that works for one caller, and ends when that caller lets go of it."""

    def __init__(self) -> None:
        self.tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=_serve, args=(self.tasks,), daemon=True).start()
        weakref.finalize(self, self.tasks.put, None).atexit = False


def _serve(tasks: SimpleQueue[Any]) -> None:
    for work, future in iter(tasks.get, None):
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


def _in_thread[Result](timeout_s: float, work: Callable[[], Result]) -> Result:
    """A thread stuck in native code cannot be stopped, so it is left behind."""
    if not hasattr(_local, "helper"):
        _local.helper = _Helper()
    future: Future[Result] = Future()
    _local.helper.tasks.put((work, future))
    if not wait([future], timeout_s).done:
        del _local.helper
        raise SceneError(f"it hung: one step of reading it took over {timeout_s:g} s.")
    return future.result()


def _in_child[Result](
    timeout_s: float, work: Callable[..., Result], arguments: tuple[Any, ...]
) -> Result:
    """Each thread keeps one child for as long as it lives. Raises ChildProcessError if that dies.

    multiprocessing would run the user's script again in the child.
    """
    child = getattr(_local, "child", None)
    if child is None or child.poll() is not None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        child = _local.child = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, env=environment,
        )  # fmt: skip

    def exchange() -> tuple[bool, Any]:
        assert child.stdin and child.stdout  # noqa: PT018
        pickle.dump((work, arguments), child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)

    try:
        succeeded, outcome = _in_thread(timeout_s, exchange)
    except EOFError, BrokenPipeError, pickle.UnpicklingError:
        if -child.wait() in (signal.SIGINT, signal.SIGTERM):  # it was told to stop, as this will be
            raise InterruptedError("interrupted") from None
        raise ChildProcessError from None
    except SceneError:
        child.kill()
        child.wait()
        raise
    if not succeeded:
        raise outcome
    return outcome


def _work_for_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing else writes among the replies
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        try:
            work, arguments = pickle.load(requests)
            reply = True, work(*arguments)
        except Exception as error:
            reply = False, error
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _work_for_parent()
