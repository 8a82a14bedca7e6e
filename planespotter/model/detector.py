"""A model that is ready to run, whichever framework runs it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.model import ModelDescription

Network = Callable[[Pixels], Floats]

CPU_BATCH_PX = 2**21
"""A CPU gains nothing from more pixels at once, and each megapixel holds about 30 MB."""


@dataclass(frozen=True)
class Detector:
    description: ModelDescription
    networks: Mapping[str, Network]
    batch_px: int = CPU_BATCH_PX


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
