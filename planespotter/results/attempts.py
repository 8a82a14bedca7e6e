"""Keep a scene that hangs or kills its worker from stopping every night's run."""

import hashlib
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

from planespotter.schemas.errors import DeadlySceneError, SceneError
from planespotter.schemas.records import MAX_FAILURES, Scene
from planespotter.storage import files

Result = TypeVar("Result")


class _Turns:
    """Lets work run side by side, but a suspect alone, so that a crash blames only the guilty."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._door = threading.Lock()
        self._running = 0

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        if alone:
            with self._door:
                with self._changed:
                    self._changed.wait_for(lambda: not self._running)
                yield
            return
        with self._door, self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()


_turns = _Turns()
_local = threading.local()


@dataclass(frozen=True)
class Attempts:
    """Marks work while it is in flight. A mark that is still there later is a worker's death."""

    folder: str
    timeout_s: float

    def run(self, scene: Scene, step: object, work: Callable[[], Result]) -> Result:
        key = hashlib.sha256(repr((scene.name, scene.stamp, step)).encode()).hexdigest()[:24]
        mark = f"{self.folder}/{key}"
        deaths = int(files.read(mark) or 0)
        if deaths >= MAX_FAILURES:
            raise DeadlySceneError(f"its worker died {deaths} times while reading it.")
        with _turns.take(alone=deaths > 0):
            files.write(mark, str(deaths + 1).encode(), durable=False)
            try:
                return _within(self.timeout_s, work)
            finally:
                files.remove(mark)

    def reset(self) -> None:
        files.remove_folder(self.folder)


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


def _within(timeout_s: float, work: Callable[[], Result]) -> Result:
    """A thread stuck in native code cannot be stopped, so it is left behind."""
    if not hasattr(_local, "helper"):
        _local.helper = _Helper()
    future: Future[Result] = Future()
    _local.helper.tasks.put((work, future))
    if not wait([future], timeout_s).done:
        del _local.helper
        raise SceneError(f"it hung: one step of reading it took over {timeout_s:g} s.")
    return future.result()
