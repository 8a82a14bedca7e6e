"""Labelled images, cut into pieces that are read only when needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import shapely

from planespotter.geo import boxes
from planespotter.labels.sets import LabelledImage
from planespotter.labels.sources import Region, Source
from planespotter.schemas.arrays import Boxes, Indices
from planespotter.schemas.kinds import IGNORED
from planespotter.training.pictures import MIN_VISIBLE, Picture

PIECE_PX = 1024
_LARGEST_USEFUL_PX = 96  # aircraft that are typically larger only cost memory, so scale them down


@dataclass(frozen=True, eq=False)
class Photo:
    """A piece of an image, with its boxes in the piece's own pixels."""

    source: Source
    region: Region
    factor: int
    boxes: Boxes
    kinds: Indices
    gsd_m: float
    """Of the piece's own pixels. NaN where the labels do not say."""

    @property
    def area_px(self) -> int:
        left, top, right, bottom = self.region
        return (right - left) * (bottom - top) // self.factor**2

    def load(self) -> Picture:
        return Picture.boxed(
            self.source.read(self.region, self.factor), self.boxes, self.kinds, self.gsd_m
        )


def pieces(image: LabelledImage) -> Iterator[Photo]:
    """Cut an image into photos of PIECE_PX at most. A cut aircraft is labelled on each side."""
    source, labels = image.source, image.boxes
    typical = np.median(boxes.long_sides(labels)) if len(labels) else 0
    factor = max(1, int(np.ceil(typical / _LARGEST_USEFUL_PX)))
    columns, rows = (
        pairwise(np.linspace(0, side, -(-side // (PIECE_PX * factor)) + 1).astype(int).tolist())
        for side in (source.width, source.height)
    )
    for (top, bottom), (left, right) in product(rows, columns):
        region = left, top, right, bottom
        if image.area and not image.area.intersects(shapely.box(*region)):
            continue
        inside = labels.clip([left, top] * 2, [right, bottom] * 2)
        shown = boxes.areas(inside) / boxes.areas(labels)
        kinds = np.where(shown > MIN_VISIBLE, image.kinds, IGNORED)[shown > 0]
        local = (inside[shown > 0] - [left, top] * 2) / factor
        yield Photo(source, region, factor, local, kinds, image.gsd_m * factor)
