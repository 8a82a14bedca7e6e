"""Search an image that arrives as bytes, just as a scene in an archive is searched."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from PIL import Image, ImageOps, UnidentifiedImageError
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from planespotter.catalog.listing import scene_at
from planespotter.detection.block import BlockResult, search_block
from planespotter.detection.merge import merge_blocks
from planespotter.detection.plan import blocks_of, plan_scene
from planespotter.geo.georeference import Georeference
from planespotter.model.loading import LoadedModel
from planespotter.schemas.errors import SceneError, UnsuitableSceneError
from planespotter.schemas.options import DetectOptions

_PRESUMED_GSD_M = 0.6  # at which aircraft of 10 to 200 px are of a plausible size
_METRES_PER_DEGREE, _FINEST_M = 111_200, 0.005
MAX_MEGAPIXELS = 1000
MAX_PHOTO_MEGAPIXELS = 80  # a JPEG or PNG is decoded whole

_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NOWHERE = "+proj=aeqd +ellps=WGS84"  # flat and north up, for an image that has no place


def search_upload(
    upload: IO[bytes], options: DetectOptions, threshold: float, gsd_m: float | None
) -> list[dict[str, Any]]:
    """Return a dict for each aircraft, surest first. Raises SceneError if it cannot be searched."""
    with tempfile.TemporaryDirectory(prefix="planespotter-") as scratch:
        file = Path(scratch) / "image.tif"
        _save(upload, file)
        place, placed, gsd_m = _place(file, gsd_m)
        result, plan = plan_scene(scene_at(str(file)), options)
        if plan:
            model = LoadedModel(options)
            blocks = (
                BlockResult(block, search_block(model, plan, block.core, options.tile_size)[0])
                for block in blocks_of(result, plan)
            )
            result = merge_blocks(blocks, options)
    if result.findings is None:
        raise SceneError(str(result.reason).replace(scratch, ""))
    rows = result.findings.aircraft[: result.findings.count_from(threshold)].to_pylist()
    unknown = ["geometry", "lon", "lat", *([] if gsd_m else ["length_m", "wingspan_m"])]
    for row in rows:
        shape = shapely.from_wkb(row["geometry"])
        row["box_px"] = shapely.bounds(shapely.transform(shape, place.to_pixels)).round(1).tolist()
        row["geometry"] = shapely.geometry.mapping(shape)
        row.update({} if placed else dict.fromkeys(unknown))
    return rows


def _save(upload: IO[bytes], file: Path) -> None:
    """GDAL is given only TIFFs, since some of its other formats name further files to read."""
    is_tiff = upload.read(4) in _TIFF_MARKS
    upload.seek(0)
    if is_tiff:
        with file.open("wb") as copy:
            shutil.copyfileobj(upload, copy)
        return
    try:
        with Image.open(upload, formats=["JPEG", "PNG"]) as image:
            _check_size(image.width, image.height, MAX_PHOTO_MEGAPIXELS)
            ImageOps.exif_transpose(image, in_place=True)
            pixels = np.atleast_3d(
                np.asarray(image if image.mode == "I;16" else image.convert("RGB"))
            )
    except UnidentifiedImageError:
        raise SceneError("not a JPEG, PNG or TIFF.") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise SceneError(f"cannot be read: {error}") from None
    with rasterio.open(
        file, "w", "GTiff", *pixels.shape[1::-1], pixels.shape[2], dtype=pixels.dtype
    ) as raster:
        raster.write(pixels.transpose(2, 0, 1))


def _place(file: Path, gsd_m: float | None) -> tuple[Georeference, bool, float | None]:
    """Return the georeference, whether it is the file's own, and any known pixel size."""
    try:
        with rasterio.open(file, driver="GTiff") as raster:
            _check_size(raster.width, raster.height, MAX_MEGAPIXELS)
            if raster.tags(ns="OVERVIEWS"):
                raise SceneError("it names another file as its overviews.")
            with suppress(UnsuitableSceneError):
                return Georeference.of(raster), True, None
            gsd_m = gsd_m or _grid_step_m(raster.transform)
        step = gsd_m or _PRESUMED_GSD_M
        with rasterio.open(file, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
            raster.crs, raster.transform = _NOWHERE, Affine(step, 0, step, 0, -step, 0)
            return Georeference.of(raster), False, gsd_m
    except RasterioError, CPLE_BaseError, UnicodeError:
        raise SceneError("cannot be read, and may be truncated or damaged.") from None


def _grid_step_m(grid: Affine) -> float | None:
    """A grid without a CRS still gives a pixel's size, in metres or else plainly in degrees."""
    step = float(np.hypot(grid.b, grid.e))
    if not step or (step == 1 and not grid.c):
        return None
    return step * _METRES_PER_DEGREE if step < _FINEST_M else step


def _check_size(width: int, height: int, megapixels: int) -> None:
    if width * height > megapixels * 10**6:
        raise SceneError(
            f"{width:,} x {height:,} px is over the limit of {megapixels} megapixels. "
            "Use `planespotter detect`."
        )
