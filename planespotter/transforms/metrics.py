"""The job's Beam metrics, which a listener in this process can also follow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from apache_beam.metrics import Metrics

from planespotter.model.detector import Meter

NAMESPACE = "planespotter"
Listener = Callable[[str, int], None]
_listeners: list[Listener] = []


def count(name: str, amount: int = 1) -> None:
    Metrics.counter(NAMESPACE, name).inc(amount)
    for listener in _listeners:
        listener(name, amount)


def record(meter: Meter) -> None:
    """Add one block to the distributions that tell slow storage from a starved GPU."""
    Metrics.distribution(NAMESPACE, "read_ms").update(round(meter.read_s * 1000))
    Metrics.distribution(NAMESPACE, "inference_ms").update(round(meter.inference_s * 1000))
    Metrics.distribution(NAMESPACE, "candidates").update(meter.candidates)
    for size in meter.batch_sizes:
        Metrics.distribution(NAMESPACE, "batch_size").update(size)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Only local workers share this process, so a remote job is heard through its metrics alone."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
