"""Labelled images on disk, cut into pieces that are read only when needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from planespotter.geo import boxes
from planespotter.geo.windows import Rect
from planespotter.raster.levels import Pair, plan_level
from planespotter.raster.opening import open_raster
from planespotter.raster.reader import Reader
from planespotter.raster.rendering import Rendering, choose_rendering
from planespotter.schemas.arrays import Boxes, Pixels
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.storage.uris import public_name
from planespotter.training.pictures import MIN_VISIBLE, Picture

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
HELD_OUT = {"train": False, "val": True, "valid": True, "validation": True}
PIECE_PX = 1024
_PHOTOGRAPH_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".webp")  # always 8-bit, and may be turned by EXIF
_LARGEST_USEFUL_PX = 96  # aircraft that are typically larger only cost memory, so scale them down
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

Region = tuple[int, int, int, int]


@dataclass(frozen=True)
class Source:
    """An image file, and how to read a region of it scaled down by a whole factor."""

    path: Path
    width: int
    height: int
    read: Callable[[Region, int], Pixels]


@dataclass(frozen=True, eq=False)
class Photo:
    """A piece of an image, with its boxes in the piece's own pixels."""

    source: Source
    region: Region
    factor: int
    boxes: Boxes
    held_out: bool | None
    """Whether its labels put the image in the validation split. None where they do not say."""

    def load(self) -> Picture:
        return Picture.boxed(self.source.read(self.region, self.factor), self.boxes)


def open_source(path: Path) -> Source:
    """Read an image's header."""
    try:
        if path.suffix.lower() not in _PHOTOGRAPH_SUFFIXES:
            with open_raster(str(path)) as raster:
                return raster_source(
                    str(path),
                    choose_rendering(str(path), raster),
                    (raster.width, raster.height),
                    (1, 1),
                )[0]
        with Image.open(path) as image:
            sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
            width, height = image.size[::-1] if sideways else image.size
    except (OSError, SceneError, Image.DecompressionBombError) as error:
        raise UsageError(f"{path}: cannot be read as an image: {error}") from None
    return Source(path, width, height, partial(_read_photograph, path))


def raster_source(
    uri: str, rendering: Rendering, size: tuple[int, int], pixel_m: Pair
) -> tuple[Source, Pair]:
    """Return a raster as a search would see it, and its own pixels per pixel of the source."""

    def read(region: Region, factor: int) -> Pixels:
        try:
            with Reader(uri, rendering) as reader:
                return reader.read(
                    plan_level(size, pixel_m, (), factor), Rect(*region).divided(factor)
                ).pixels
        except SceneError as error:
            raise UsageError(f"{public_name(uri)}: {error}") from None

    level = plan_level(size, pixel_m, (), 1)
    return Source(Path(public_name(uri)), level.frame.width, level.frame.height, read), level.scale


def _read_photograph(path: Path, region: Region, factor: int) -> Pixels:
    try:
        with Image.open(path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(image.crop(region).convert("RGB").reduce(factor))
    except OSError as error:
        raise UsageError(f"{path}: cannot be read as an image: {error}") from None


def pieces(source: Source, labels: Boxes, held_out: bool | None) -> Iterator[Photo]:
    """Cut an image into photos of PIECE_PX at most. A cut aircraft is labelled on each side."""
    typical = np.median(boxes.long_sides(labels)) if len(labels) else 0
    factor = max(1, int(np.ceil(typical / _LARGEST_USEFUL_PX)))
    columns, rows = (
        pairwise(np.linspace(0, side, -(-side // (PIECE_PX * factor)) + 1).astype(int).tolist())
        for side in (source.width, source.height)
    )
    labels = labels.clip(0, [source.width, source.height] * 2)
    for (top, bottom), (left, right) in product(rows, columns):
        inside = labels.clip([left, top] * 2, [right, bottom] * 2)
        visible = inside[boxes.areas(inside) > MIN_VISIBLE * boxes.areas(labels)]
        local = (visible - [left, top] * 2) / factor
        yield Photo(source, (left, top, right, bottom), factor, local, held_out)


def list_images(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def read_backgrounds(folder: Path) -> Iterator[Photo]:
    """Yield a folder's images, which the user vouches have no aircraft."""
    paths = list_images(folder)
    if not paths:
        raise UsageError(f"{folder}: no images found to use as backgrounds.")
    for path in paths:
        yield from pieces(open_source(path), np.empty((0, 4)), held_out=None)
