"""An endless stream of labelled, synthetic and empty pictures, in bounded memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from planespotter.training.augment import log_uniform
from planespotter.training.copy_paste import copy_paste
from planespotter.training.photos import Photo
from planespotter.training.pictures import Picture
from planespotter.training.synthetic.scene import SIDE_PX, render_distractors, render_picture

_POOL_PX = 2**26  # of real photos in each pool: 270 MB with their halvings
_SYNTHETIC_PICTURES = 256
_MOST_ENLARGEMENT = 1.15  # of a backdrop, beyond which it is blurrier than what is rendered on it
# The crops that a picture gives before the next replaces it, to spread its cost.
_PHOTO_USES, _SYNTHETIC_USES = 32, 96


class Pool:
    """Holds a few pictures, and swaps the oldest for a new one every `uses` draws."""

    def __init__(self, make: Callable[[], Picture], capacity: int, uses: int | None) -> None:
        self._make, self._capacity, self._uses = make, capacity, uses
        self._pictures: list[Picture] = []
        self._draws = 0

    def draw(self, rng: np.random.Generator) -> Picture:
        self._draws += 1
        if len(self._pictures) < self._capacity:
            if len(self._pictures) * 8 < self._draws:  # fill it gradually, for a quick start
                self._pictures.append(self._make())
        elif self._uses and self._draws % self._uses == 0:
            self._pictures[self._draws // self._uses % self._capacity] = self._make()
        return self._pictures[rng.integers(len(self._pictures))]


def photo_pool(photos: Sequence[Photo], rng: np.random.Generator) -> Pool:
    """A photo is loaded about as often as it is large, unless they all fit."""
    areas = np.array([photo.area_px for photo in photos], float)
    if areas.sum() <= 2 * _POOL_PX:
        order = iter(rng.permutation(len(photos)))
        return Pool(lambda: photos[next(order)].load(), len(photos), None)
    odds = np.cumsum(areas**0.7)
    return Pool(
        lambda: photos[np.searchsorted(odds, rng.random() * odds[-1])].load(),
        int(_POOL_PX / np.average(areas, weights=areas**0.7)),
        _PHOTO_USES,
    )


class PictureSampler:
    """Draws pictures with aircraft, real or synthetic, and pictures without."""

    def __init__(
        self,
        photos: Sequence[Photo],
        synthetic_share: float,
        rng: np.random.Generator,
        pasted_share: float = 0,
    ) -> None:
        self._rng, self._synthetic_share = rng, synthetic_share
        labelled = [photo for photo in photos if len(photo.boxes)]
        empty = [photo for photo in photos if not len(photo.boxes)]
        self._labelled = photo_pool(labelled, rng) if labelled else None
        self._empty = photo_pool(empty, rng) if empty else None
        self._pasted_share = pasted_share if labelled and empty else 0
        self._synthetic, self._distractors, self._pasted = (
            Pool(make, _SYNTHETIC_PICTURES, _SYNTHETIC_USES)
            for make in (self.render_aircraft, self.render_distractors, self._paste)
        )

    def with_aircraft(self) -> Picture:
        rng = self._rng
        if rng.random() < self._pasted_share:
            return self._pasted.draw(rng)
        real = self._labelled and rng.random() >= self._synthetic_share
        return (self._labelled if real and self._labelled else self._synthetic).draw(rng)

    def without_aircraft(self) -> Picture:
        """Return empty ground or distractors, or a labelled photo if nothing else is allowed."""
        rng = self._rng
        if rng.random() < self._synthetic_share * (0.3 if self._empty else 1):
            return self._distractors.draw(rng)
        return self._empty.draw(rng) if self._empty else self.with_aircraft()

    def busy_ground(self) -> Picture:
        """Return real empty ground, with towns more often than fields."""
        if not self._empty or self._rng.random() < 0.04:
            return self.without_aircraft()
        choices = [self._empty.draw(self._rng) for _ in range(self._rng.integers(1, 4))]
        return max(choices, key=lambda picture: picture.contrast)

    def render_aircraft(self) -> Picture:
        choice, texture = self._rng.random(), self._backdrop(self._empty)
        if choice < 0.2:
            return render_picture(self._backdrop(self._labelled), self._rng)
        if choice < 0.42:
            return render_picture(texture, self._rng)
        return render_picture(None, self._rng, texture.pixels if texture and choice < 0.8 else None)

    def render_distractors(self) -> Picture:
        backdrop = self._backdrop(self._empty) if self._rng.random() < 0.7 else None
        return render_distractors(backdrop.pixels if backdrop else None, self._rng)

    def _backdrop(self, pool: Pool | None) -> Picture | None:
        if not pool:
            return None
        rng, source = self._rng, pool.draw(self._rng)
        least = SIDE_PX / float(source.size.min()) if len(source.boxes) else 0.6
        if least > _MOST_ENLARGEMENT:
            return None
        scale = log_uniform(rng, max(least, 0.6), _MOST_ENLARGEMENT)
        margin = np.minimum(SIDE_PX / 2 / scale, source.size / 2)
        centre = margin + rng.random(2) * (source.size - 2 * margin)
        view = source.view(centre, SIDE_PX, scale, rng.integers(4) * np.pi / 2, mirror=False)
        return replace(view, distractors=np.empty((0, 4))).cut_to_frame()

    def _paste(self) -> Picture:
        ground, labelled = self._backdrop(self._empty), self._labelled
        assert ground  # or this pool's share would be zero
        assert labelled
        return copy_paste(ground, lambda: labelled.draw(self._rng), self._rng)
