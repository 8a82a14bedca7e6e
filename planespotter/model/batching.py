"""Gather images from many threads into batches of one fixed shape, to keep a GPU busy."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from planespotter.model.detector import Meter, Network
from planespotter.schemas.arrays import Floats, Pixels

_QUEUED_BATCHES = 2  # of each shape; a thread that finds so many waits, which bounds memory


@dataclass(eq=False)
class _Queue:
    function: Callable[[Pixels], Floats]
    size: int
    items: deque[tuple[Pixels, Meter, Future[Floats]]] = field(default_factory=deque)


class Batcher:
    """One thread that runs every batch, while the threads that feed it go on reading and cropping.

    A batch runs when it is full. A short one is padded and run only when every thread that has
    pixels in hand is waiting, so that nothing more can come.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queues: dict[object, _Queue] = {}
        self._sessions = 0
        self._awaited: set[Future[Floats]] = set()
        self._thread: threading.Thread | None = None

    @contextmanager
    def session(self) -> Iterator[None]:
        with self._changed:
            self._sessions += 1
        try:
            yield
        finally:
            with self._changed:
                self._sessions -= 1
                self._changed.notify_all()

    def network(
        self, function: Callable[[Pixels], Floats], batch_size: Callable[[Pixels], int]
    ) -> Network:
        def run(images: Iterable[Pixels], meter: Meter) -> Iterator[Floats]:
            pending: deque[Future[Floats]] = deque()
            for image in images:
                pending.append(self._submit(function, batch_size(image), image, meter))
                while pending and pending[0].done():
                    yield pending.popleft().result()
            yield from map(self._result, pending)

        return run

    def _submit(
        self, function: Callable[[Pixels], Floats], size: int, image: Pixels, meter: Meter
    ) -> Future[Floats]:
        with self._changed:
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()
            queue = self._queues.setdefault((function, image.shape), _Queue(function, size))
            self._changed.wait_for(lambda: len(queue.items) < _QUEUED_BATCHES * size)
            queue.items.append((image, meter, future := Future[Floats]()))
            if len(queue.items) >= size:
                self._changed.notify_all()
        return future

    def _result(self, future: Future[Floats]) -> Floats:
        if not future.done():
            with self._changed:
                self._awaited.add(future)
                self._changed.notify_all()
                self._changed.wait_for(future.done)
                self._awaited.remove(future)
        return future.result()

    def _ready(self) -> _Queue | None:
        fullest = max(self._queues.values(), key=lambda queue: len(queue.items) / queue.size)
        waiting = sum(not future.done() for future in self._awaited)
        stalled = fullest.items and waiting >= max(self._sessions, 1)
        return fullest if stalled or len(fullest.items) >= fullest.size else None

    def _serve(self) -> None:
        while True:
            with self._changed:
                queue = self._changed.wait_for(self._ready)
                assert queue  # or it would still be waiting
                taken = [queue.items.popleft() for _ in range(min(queue.size, len(queue.items)))]
                self._changed.notify_all()
            self._run(queue, taken)
            with self._changed:
                self._changed.notify_all()

    @staticmethod
    def _run(queue: _Queue, taken: list[tuple[Pixels, Meter, Future[Floats]]]) -> None:
        images, meters, futures = zip(*taken, strict=True)
        batch, started = np.zeros((queue.size, *images[0].shape), np.uint8), time.perf_counter()
        np.stack(images, out=batch[: len(images)])
        try:
            outputs = queue.function(batch)
        except Exception as error:
            for future in futures:
                future.set_exception(error)
            return
        meters[0].batch_sizes.append(len(images))
        share_s = (time.perf_counter() - started) / len(images)
        for meter, future, output in zip(meters, futures, outputs, strict=False):
            meter.inference_s += share_s
            future.set_result(output)
