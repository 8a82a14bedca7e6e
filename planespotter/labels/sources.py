"""An image file of any depth, read a region at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from PIL import ExifTags, Image, ImageOps
from rasterio.features import geometry_mask

from planespotter.geo.windows import Rect
from planespotter.raster.levels import Pair, plan_level
from planespotter.raster.opening import open_raster
from planespotter.raster.reader import Reader
from planespotter.raster.rendering import Rendering, choose_rendering
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.storage.uris import public_name

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".jp2")
_PHOTOGRAPH_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".webp")  # always 8-bit, and may be turned by EXIF
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

Region = tuple[int, int, int, int]


@dataclass(frozen=True)
class Source:
    """An image file, and how to read a region of it scaled down by a whole factor."""

    path: Path
    width: int
    height: int
    read: Callable[[Region, int], Pixels]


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
    level = plan_level(size, pixel_m, (), 1)
    read = partial(_read_raster, uri, rendering, size, pixel_m)
    return Source(Path(public_name(uri)), level.frame.width, level.frame.height, read), level.scale


def _read_raster(
    uri: str,
    rendering: Rendering,
    size: tuple[int, int],
    pixel_m: Pair,
    region: Region,
    factor: int,
) -> Pixels:
    try:
        with Reader(uri, rendering) as reader:
            level = plan_level(size, pixel_m, (), factor)
            return reader.read(level, Rect(*region).divided(factor)).pixels
    except SceneError as error:
        raise UsageError(f"{public_name(uri)}: {error}") from None


def _read_photograph(path: Path, region: Region, factor: int) -> Pixels:
    try:
        with Image.open(path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(image.crop(region).convert("RGB").reduce(factor))
    except OSError as error:
        raise UsageError(f"{path}: cannot be read as an image: {error}") from None


def confined(source: Source, area: shapely.Geometry) -> Source:
    """Return an image that is black outside an area, as it would be beyond a scene's edge."""
    return replace(source, read=partial(_read_within, source, area))


def _read_within(source: Source, area: shapely.Geometry, region: Region, factor: int) -> Pixels:
    pixels = source.read(region, factor)
    grid = Affine.translation(*region[:2]) @ Affine.scale(factor)
    return np.where(geometry_mask([area], pixels.shape[:2], grid)[..., None], 0, pixels)
