"""A model that is ready to run, whichever runtime runs it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.model import ModelDescription

_BATCH_PX = 2**16  # of crops at once; a CPU gains nothing from more than its cache holds


@dataclass
class Meter:
    """What one block's search cost."""

    read_s: float = 0
    inference_s: float = 0
    batch_sizes: list[int] = field(default_factory=list)
    candidates: int = 0


Network = Callable[[Iterable[Pixels], Meter], Iterator[Floats]]
"""Yields the output for each image, in order. The images of one call have one shape."""


@dataclass(frozen=True)
class Detector:
    """A model's configuration, and its networks."""

    description: ModelDescription
    networks: Mapping[str, Network]
    fixed_tile_px: int | None = None
    """The one size of tile that its runtime takes, if it is particular."""
    session: Callable[[], AbstractContextManager[object]] = nullcontext
    """Held by a thread while it has pixels in hand, so that a batch can wait for its share."""
    meter: Meter = field(default_factory=Meter)

    def infer(self, network: str, images: Iterable[Pixels]) -> Iterator[Floats]:
        return self.networks[network](images, self.meter)


def in_batches(function: Callable[[list[Pixels]], Floats]) -> Network:
    """Return a network that calls a function on small batches, on the caller's own thread."""

    def run(images: Iterable[Pixels], meter: Meter) -> Iterator[Floats]:
        remaining = iter(images)
        for first in remaining:
            batch = [first, *islice(remaining, max(_BATCH_PX // first[..., 0].size - 1, 0))]
            started = time.perf_counter()
            outputs = function(batch)
            meter.inference_s += time.perf_counter() - started
            meter.batch_sizes.append(len(batch))
            yield from outputs

    return run


def on_arrays(function: Callable[[Pixels], Floats], multiple: int = 8) -> Network:
    """The same for a function of one array. Batches are padded, as each shape costs a plan."""

    def run(batch: list[Pixels]) -> Floats:
        padding = [batch[-1]] * (
            -len(batch) % multiple if batch[0][..., 0].size < _BATCH_PX / multiple else 0
        )
        return function(np.stack(batch + padding))[: len(batch)]

    return in_batches(run)
