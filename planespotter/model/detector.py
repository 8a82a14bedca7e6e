"""A model that is ready to run, whichever framework runs it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.model import ModelDescription

Network = Callable[[Pixels], Floats]

CPU_BATCH_PX = 2**21
"""A CPU gains nothing from more pixels at once, and each megapixel holds about 30 MB."""


@dataclass(frozen=True)
class Detector:
    """A model's configuration, and its networks as plain functions."""

    description: ModelDescription
    networks: Mapping[str, Network]
    batch_px: int = CPU_BATCH_PX


@dataclass
class Meter:
    """What one block's search cost."""

    read_s: float = 0
    inference_s: float = 0
    batch_sizes: list[int] = field(default_factory=list)
    candidates: int = 0

    def watching(self, detector: Detector) -> Detector:
        """Return the detector, with its networks' calls counted here."""

        def run(network: Network, pixels: Pixels) -> Floats:
            started = time.perf_counter()
            outputs = network(pixels)
            self.inference_s += time.perf_counter() - started
            self.batch_sizes.append(len(pixels))
            return outputs

        return replace(
            detector,
            networks={name: partial(run, each) for name, each in detector.networks.items()},
        )


def run_in_batches(
    network: Network, images: Iterable[Pixels], batch_size: int, multiple: int = 1
) -> Iterator[Floats]:
    """Yield the answer for each image. All must have one shape.

    A short last batch is padded to a `multiple`, since each new shape is planned afresh.
    """
    remaining = iter(images)
    while batch := list(islice(remaining, batch_size)):
        padded = batch + [batch[-1]] * (-len(batch) % multiple)
        yield from network(np.stack(padded) if len(padded) > 1 else padded[0][None])[: len(batch)]
