"""Make one network's batches and mine its hard negatives, in this process or in several."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, cycle
from pathlib import Path

import numpy as np

from planespotter.model.detector import Detector
from planespotter.model.export import as_detector
from planespotter.model.networks import Net
from planespotter.schemas.arrays import Floats
from planespotter.schemas.model import ModelDescription
from planespotter.training import processes, proposer
from planespotter.training.chips import Chips
from planespotter.training.loop import Batch, make_batch
from planespotter.training.mining import Mistake, mine
from planespotter.training.photos import Photo
from planespotter.training.recipe import Recipe
from planespotter.training.sampling import PictureSampler
from planespotter.training.verifier import CropSampler

Weights = Mapping[str, Sequence[Floats]]

# The cheaper the network, the more.
_ECHOES = {"proposer": 3.5, "screener": 4, "verifier": 1.3, "refiner": 2}
_ECHO_FROM, _ECHO_CROPS = 1024, 4096  # about 200 MB of the proposer's crops
_MISTAKES_PER_PHOTO = 15
_MOST_MISTAKES = 30_000  # about 600 MB
_DRAWN_PER_MINED_PHOTO = 0.2
_BATCHES_AHEAD = 3  # in each process


class Loader:
    """Makes batches from pictures and hard negatives of its own."""

    def __init__(
        self,
        recipe: Recipe,
        name: str,
        photos: Sequence[Photo],
        chips: Sequence[Chips],
        step: int,
        index: int,
    ) -> None:
        self._design, self._name, self._photos, self._chips = recipe.network, name, photos, chips
        self._stage = getattr(recipe, name)
        self._rng = rng = np.random.default_rng([recipe.seed, step, index])
        stray_share = recipe.stray_share if name == "proposer" else 0
        self._pictures = PictureSampler(photos, self._stage.drawn_share, rng, stray_share)
        self._mistakes: list[Mistake] = []
        self._sample = self._sampler()

    def batch(self) -> Batch:
        return make_batch(self._sample, self._stage.batch_size)

    def mine(
        self, description: ModelDescription, weights: Weights, judges: tuple[str, ...], count: int
    ) -> int:
        """Search `count` photos, and some synthetic pictures. Return how many mistakes it kept."""
        rng, pictures = self._rng, self._pictures
        networks = {name: Net(name, self._design) for name in ("proposer", *judges)}
        for name, network in networks.items():
            network.set_weights(weights[name])
        real = (self._photos[index].load() for index in rng.permutation(len(self._photos))[:count])
        renderers = cycle([pictures.render_aircraft, *[pictures.render_distractors] * 2])
        synthetic = (next(renderers)() for _ in range(int(count * _DRAWN_PER_MINED_PHOTO)))
        limit = min(count * _MISTAKES_PER_PHOTO, _MOST_MISTAKES)
        detector = as_detector(description, networks)
        fresh = mine(detector, chain(real, synthetic), limit, rng, judges)
        # Earlier rounds' worst stay, fading, or the network would drift back to them.
        faded = (replace(each, score=each.score / 2) for each in self._mistakes[: limit // 2])
        self._mistakes = sorted([*fresh, *faded], key=lambda each: -each.score)[:limit]
        self._sample = self._sampler(detector)
        return len(fresh)

    def _sampler(self, detector: Detector | None = None) -> Callable[[], Batch]:
        sample: Callable[[], Batch]
        if self._name == "proposer":
            sample = partial(proposer.sample, self._pictures, self._design, self._rng)
        else:
            sample = CropSampler(
                self._pictures,
                self._mistakes,
                self._chips,
                self._name,
                self._design,
                self._rng,
                detector,
            )
        return echoed(sample, _ECHOES[self._name], self._rng)


class ParallelLoader:
    """Takes batches from each process's Loader in turn, so that a run can be repeated."""

    def __init__(self, workers: Sequence[processes.Process]) -> None:
        self._workers, self._turns = workers, cycle(workers)
        self._coming: deque[Future[Path]] = deque()

    def batch(self) -> Batch:
        while len(self._coming) < len(self._workers) * _BATCHES_AHEAD:
            self._coming.append(next(self._turns).submit("batch"))
        batch: Batch = processes.result(self._coming.popleft())
        return batch

    def mine(
        self, description: ModelDescription, weights: Weights, judges: tuple[str, ...], count: int
    ) -> int:
        share = -(-count // len(self._workers))
        calls = [each.submit("mine", description, weights, judges, share) for each in self._workers]
        return sum(map(processes.result, calls))


@contextmanager
def loading(
    recipe: Recipe, name: str, photos: Sequence[Photo], chips: Sequence[Chips], step: int
) -> Iterator[Loader | ParallelLoader]:
    make = partial(Loader, recipe, name, photos, chips, step)
    if not recipe.workers:
        yield make(0)
        return
    with processes.holding(make, recipe.workers) as workers:
        yield ParallelLoader(workers)


def echoed(
    sample: Callable[[], Batch], times: float, rng: np.random.Generator
) -> Callable[[], Batch]:
    """Show each crop about so many times, many steps apart, since crops are costly to make."""
    recent: deque[Batch] = deque(maxlen=_ECHO_CROPS)

    def draw() -> Batch:
        if len(recent) < _ECHO_FROM or rng.random() < 1 / times:
            recent.append(sample())
            return recent[-1]
        return recent[rng.integers(len(recent))]

    return draw
