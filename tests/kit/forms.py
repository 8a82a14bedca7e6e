"""The same ground in every form in which imagery arrives."""

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, Resampling
from rasterio.rpc import RPC
from rasterio.warp import calculate_default_transform, reproject

from planespotter.training.synthetic.airport import CRS, GRID
from tests.kit.scenes import on_globe, write_scene

COLLAR_PX = 320


def sixteen(rgb):
    return rgb.astype(np.uint16) * 7 + 150


def infrared(rgb):
    return (rgb[..., 1:2] // 2 + rgb[..., :1] // 3) * (rgb[..., 2:] < 200)


def tagged(*tags):
    return lambda raster: setattr(raster, "colorinterp", [ColorInterp[tag] for tag in tags])


def collared(file, pixels, fill, **profile):
    padded = np.pad(pixels, ((COLLAR_PX, 0), (COLLAR_PX, 0), (0, 0)), constant_values=fill)
    return write_scene(
        file, padded, transform=GRID @ Affine.translation(-COLLAR_PX, -COLLAR_PX), **profile
    )


def masked(file, rgb):
    """What the mask hides is a mirror image of the scene, aircraft and all."""
    mask = np.hstack([np.full(rgb.shape[:2], 255, np.uint8), np.zeros(rgb.shape[:2], np.uint8)])
    return write_scene(
        file, np.hstack([rgb, rgb[:, ::-1]]), edit=lambda raster: raster.write_mask(mask)
    )


def with_alpha(file, rgb):
    shown, hidden = (np.dstack([rgb, np.full_like(rgb[..., 0], alpha)]) for alpha in (255, 0))
    return write_scene(
        file, np.hstack([shown, hidden]), edit=tagged("red", "green", "blue", "alpha")
    )


def palette(file, rgb):
    image = Image.fromarray(rgb).quantize(256)
    colours = dict(enumerate(map(tuple, np.reshape(image.getpalette(), (-1, 3)))))
    return write_scene(
        file,
        np.asarray(image),
        photometric="palette",
        edit=lambda raster: raster.write_colormap(1, colours),
    )


def reflectance(file, rgb):
    values = (rgb / 255) ** 2.2 * 0.6 + 0.02
    return collared(file, values.astype(np.float32), np.nan)


def scaled(file, rgb):
    def edit(raster):
        raster.scales, raster.offsets = [2.75e-5] * 3, [-0.2] * 3

    return write_scene(file, rgb.astype(np.uint16) * 60 + 7500, edit=edit)


def eight_bands(file, rgb):
    junk = np.random.default_rng(0).integers(200, 900, rgb.shape[:2]).astype(np.uint16)
    red, green, blue = sixteen(rgb).transpose(2, 0, 1)
    return write_scene(file, np.dstack([junk, blue, green, junk, red, junk, junk, junk]))


def named_bands(file, rgb):
    junk = np.random.default_rng(0).integers(0, 255, rgb.shape[:2]).astype(np.uint8)
    names = ("NIR", "Red Edge", "Red", "Green", "Blue")
    return write_scene(
        file,
        np.dstack([junk, junk, rgb]),
        edit=lambda raster: setattr(raster, "descriptions", names),
    )


def in_a_sea(file, rgb):
    """Nine tenths of the scene is dark, flat water."""
    height, width, _ = rgb.shape
    sea = np.random.default_rng(0).integers(215, 225, (3 * height, 3 * width, 3), np.uint16)
    sea[:height, :width] = sixteen(rgb)
    return write_scene(file, sea, tiled=True)


def under_cloud(file, rgb):
    height, width, _ = rgb.shape
    cloud = np.random.default_rng(0).integers(8950, 9050, (2 * height, 3 * width, 3), np.uint16)
    cloud[:height, :width] = sixteen(rgb)
    return write_scene(file, cloud, tiled=True)


def warped(file, rgb, crs, stretch=(1, 1), angle=0):
    height, width, _ = rgb.shape
    bounds = rasterio.transform.array_bounds(height, width, GRID)
    grid, columns, rows = calculate_default_transform(CRS, crs, width, height, *bounds)
    if angle:
        side = int(np.hypot(columns, rows))
        grid @= (
            Affine.translation(columns / 2, rows / 2)
            @ Affine.rotation(angle)
            @ Affine.translation(-side / 2, -side / 2)
        )
        columns = rows = side
    grid @= Affine.scale(*stretch)
    out = np.zeros((3, int(rows / stretch[1]), int(columns / stretch[0])), np.uint8)
    reproject(
        rgb.transpose(2, 0, 1),
        out,
        GRID,
        src_crs=CRS,
        dst_transform=grid,
        dst_crs=crs,
        resampling=Resampling.cubic,
    )
    return write_scene(file, out.transpose(1, 2, 0), crs, grid)


def by_gcps(file, rgb):
    points = np.array([(x, y) for x in (0, rgb.shape[1]) for y in (0, rgb.shape[0])])
    gcps = [
        GroundControlPoint(y, x, lon, lat)
        for (x, y), (lon, lat) in zip(points, on_globe(points), strict=True)
    ]
    return write_scene(file, rgb, "EPSG:4326", None, gcps=gcps)


def linear_rpcs(width, height):
    """A sensor model that matches the drawn airport's grid at its mean height, and leans."""
    (lon, lat), (east, _), (_, south) = on_globe(
        [(width / 2, height / 2), (width, height / 2), (width / 2, height)]
    )

    def terms(*leading):
        return [*leading, *[0.0] * (20 - len(leading))]

    return RPC(
        height_off=120,
        height_scale=500,
        lat_off=lat,
        lat_scale=lat - south,
        long_off=lon,
        long_scale=east - lon,
        line_off=height / 2 - 0.5,
        line_scale=height / 2,
        samp_off=width / 2 - 0.5,
        samp_scale=width / 2,
        line_num_coeff=terms(0, 0, -1),
        samp_num_coeff=terms(0, 1, 0, 0.4),
        line_den_coeff=terms(1),
        samp_den_coeff=terms(1),
    )


def vrt(file, rgb):
    source = write_scene(file.parent / ".sources" / "source.tif", rgb)
    rasterio.shutil.copy(source, file, driver="VRT")
    return file


def nearest_overviews(file, rgb):
    return write_scene(
        file,
        rgb,
        tiled=True,
        edit=lambda raster: raster.build_overviews([2, 4], Resampling.nearest),
    )


def plain(convert=lambda rgb: rgb, **profile):
    return lambda file, rgb: write_scene(file, convert(rgb), **profile)


LOSSLESS = {
    "tiled.tif": plain(tiled=True, compress="deflate", predictor=2),
    "lzw-strips.tif": plain(compress="lzw", blockysize=7),
    "zstd-bigtiff.tif": plain(tiled=True, compress="zstd", bigtiff="yes", sparse_ok=True),
    "by-band.tif": plain(interleave="band", compress="packbits"),
    "UPPER CASE, spaced [1].TIF": plain(),
    "аэропорт 空港.tiff": plain(),
    "again/clean.tif": plain(),
    "virtual.vrt": vrt,
    "world-file.png": plain(driver="PNG", worldfile="yes"),
}
COLLARED = {
    "black-collar.tif": lambda file, rgb: collared(file, rgb, 0),
    "white-collar.tif": lambda file, rgb: collared(file, rgb, 255, nodata=255),
    "black-collar-16.tif": lambda file, rgb: collared(file, sixteen(rgb), 0),
    "white-collar-16.tif": lambda file, rgb: collared(file, sixteen(rgb), 65535),
    "nodata-9999.tif": lambda file, rgb: collared(
        file, sixteen(rgb).astype(np.int16), -9999, nodata=-9999
    ),
    "reflectance-nan.tif": reflectance,
    "masked.tif": masked,
    "alpha.tif": with_alpha,
    "rotated.tif": lambda file, rgb: warped(file, rgb, CRS, angle=30),
}
FORMS = (
    LOSSLESS
    | COLLARED
    | {
        "cog.tif": plain(driver="COG", compress="jpeg", quality=85),
        "webp.tif": plain(driver="COG", compress="webp"),
        "nearest-overviews.tif": nearest_overviews,
        "jpeg2000.jp2": plain(driver="JP2OpenJPEG"),
        "world-file.jpg": plain(driver="JPEG", worldfile="yes", quality=90),
        "11-bit.tif": plain(sixteen),
        "16-bit.tif": plain(lambda rgb: rgb.astype(np.uint16) * 257),
        "dim.tif": plain(lambda rgb: rgb // 4),
        "scale-offset.tif": scaled,
        "pan.tif": plain(lambda rgb: rgb.mean(axis=2).astype(np.uint8)),
        "pan-16.tif": plain(lambda rgb: sixteen(rgb).mean(axis=2).astype(np.uint16)),
        "pan-float.tif": plain(lambda rgb: rgb.mean(axis=2) / 600),
        "palette.tif": palette,
        "bgrn.tif": plain(lambda rgb: sixteen(np.dstack([rgb[..., ::-1], infrared(rgb)]))),
        "nir-as-alpha.tif": plain(
            lambda rgb: np.dstack([rgb, infrared(rgb)]),
            edit=tagged("red", "green", "blue", "alpha"),
        ),
        "8-band.tif": eight_bands,
        "named-bands.tif": named_bands,
        "mostly-sea.tif": in_a_sea,
        "mostly-cloud.tif": under_cloud,
        "degrees.tif": lambda file, rgb: warped(file, rgb, "EPSG:4326"),
        "mercator.tif": lambda file, rgb: warped(file, rgb, "EPSG:3857"),
        "feet.tif": lambda file, rgb: warped(
            file, rgb, "+proj=utm +zone=31 +datum=WGS84 +units=us-ft"
        ),
        "narrow-pixels.tif": lambda file, rgb: warped(file, rgb, CRS, stretch=(0.7, 1)),
        "flat-pixels.tif": lambda file, rgb: warped(file, rgb, CRS, stretch=(1, 0.4)),
        "finer.tif": lambda file, rgb: warped(file, rgb, CRS, stretch=(0.35, 0.35)),
        "south-up.tif": lambda file, rgb: write_scene(
            file, rgb[::-1], transform=GRID @ Affine(1, 0, 0, 0, -1, len(rgb))
        ),
        "gcps.tif": by_gcps,
        "rpcs.tif": lambda file, rgb: write_scene(
            file, rgb, None, None, rpcs=linear_rpcs(*rgb.shape[1::-1])
        ),
    }
)
