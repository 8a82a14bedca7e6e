"""An endless supply of pictures, in bounded memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np

from planespotter.training.augment import log_uniform
from planespotter.training.copy_paste import copy_paste
from planespotter.training.labels.photos import Photo
from planespotter.training.pictures import Picture
from planespotter.training.synthetic.scene import SIDE_PX, draw_picture

_POOL_PICTURES = 400  # of 1,024 px at most, so about 1.6 GB with their halvings
_DRAWN_PICTURES = 96
_MOST_ENLARGEMENT = 1.25  # of a backdrop, beyond which it is blurrier than what is drawn on it
_USES = 16  # crops that a picture gives before the next replaces it, to spread its cost


class Pool:
    """Holds a few pictures, and swaps the oldest for a new one as they are used."""

    def __init__(self, make: Callable[[], Picture], capacity: int, rolling: bool) -> None:
        self._make, self._capacity, self._rolling = make, capacity, rolling
        self._pictures: list[Picture] = []
        self._draws = 0

    def draw(self, rng: np.random.Generator) -> Picture:
        self._draws += 1
        if len(self._pictures) < self._capacity:
            self._pictures.append(self._make())
        elif self._rolling and self._draws % _USES == 0:
            self._pictures[self._draws // _USES % self._capacity] = self._make()
        return self._pictures[rng.integers(len(self._pictures))]


def photo_pool(photos: Sequence[Photo], rng: np.random.Generator) -> Pool:
    order = cycle(rng.permutation(len(photos)))
    capacity = min(len(photos), _POOL_PICTURES)
    return Pool(lambda: photos[next(order)].load(), capacity, rolling=len(photos) > capacity)


class PictureSampler:
    """Mixes labelled photos, aircraft-free photos, drawn pictures and strays."""

    def __init__(
        self,
        photos: Sequence[Photo],
        drawn_share: float,
        rng: np.random.Generator,
        stray_share: float = 0,
    ) -> None:
        self._rng = rng
        labelled = [photo for photo in photos if len(photo.boxes)]
        self._empty = [photo for photo in photos if not len(photo.boxes)]
        self._labelled = photo_pool(labelled, rng) if labelled else None
        self._patchworks = Pool(self._patchwork, _DRAWN_PICTURES, rolling=True)
        self._drawn = Pool(self.draw_afresh, _DRAWN_PICTURES, rolling=True)
        self._strays = Pool(self._with_strays, _DRAWN_PICTURES, rolling=True)
        real_share = 1 - drawn_share
        shares = np.array([drawn_share, real_share * 0.65, real_share * 0.35])
        shares *= [True, bool(labelled), bool(self._empty)]
        stray_share *= bool(labelled and self._empty)
        self._shares = np.cumsum([*shares / shares.sum() * (1 - stray_share), stray_share])

    def draw(self) -> Picture:
        pool = (self._drawn, self._labelled, self._patchworks, self._strays)[
            np.searchsorted(self._shares, self._rng.random() * self._shares[-1], side="right")
        ]
        assert pool is not None  # its share is zero
        return pool.draw(self._rng)

    def draw_afresh(self) -> Picture:
        """Return a newly drawn picture."""
        rng, kind = self._rng, self._rng.random()
        if kind < 0.5 and self._labelled:
            source = self._labelled.draw(rng)
        elif kind < 0.7 and self._empty:
            source = self._patchworks.draw(rng)
        else:
            return draw_picture(None, rng)
        if source.size.min() < SIDE_PX / _MOST_ENLARGEMENT:
            return draw_picture(None, rng)
        scale = max(log_uniform(rng, 0.7, 1.2), SIDE_PX / source.size.min())
        margin = SIDE_PX / 2 / scale
        centre = margin + rng.random(2) * (source.size - 2 * margin)
        backdrop = source.view(centre, SIDE_PX, scale, rng.integers(4) * np.pi / 2, mirror=False)
        return draw_picture(replace(backdrop, distractors=np.empty((0, 4))), rng)

    def _with_strays(self) -> Picture:
        rng, pools = self._rng, (self._labelled or self._drawn, self._drawn)
        return copy_paste(self._patchwork(), lambda: pools[rng.integers(2)].draw(rng), rng)

    def _patchwork(self) -> Picture:
        """Join aircraft-free photos, which are often smaller than a crop once scaled down."""
        patch = SIDE_PX // 3
        pixels = np.empty((patch * 3, patch * 3, 3), np.uint8)
        for row, col in np.ndindex(3, 3):
            photo = self._empty[self._rng.integers(len(self._empty))].load().pixels
            side = min(*photo.shape[:2], int(patch * log_uniform(self._rng, 1.2, 3)))
            top, left = self._rng.integers(np.array(photo.shape[:2]) - side + 1)
            part = photo[top : top + side, left : left + side]
            cell = np.s_[row * patch : (row + 1) * patch, col * patch : (col + 1) * patch]
            pixels[cell] = cv2.resize(part, (patch, patch), interpolation=cv2.INTER_AREA)
        return Picture.empty(pixels)
