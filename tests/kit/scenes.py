"""Write small scenes, and compare what is found in them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import rasterio
import shapely
from click.testing import CliRunner

from planespotter.catalog.listing import list_scenes
from planespotter.cli.main import main
from planespotter.detection.plan import plan_scene
from planespotter.geo.georeference import EARTH, transformer
from planespotter.schemas.options import DetectOptions
from planespotter.training.synthetic.airport import CRS, GRID

COMMAND = (sys.executable, "-m", "planespotter")


def write_scene(file, pixels, crs=CRS, transform=GRID, edit=None, **profile):
    """`pixels` is rows x columns x bands. `edit` may change the open dataset."""
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    file.parent.mkdir(parents=True, exist_ok=True)
    profile = {
        "driver": "GTiff",
        "crs": crs,
        "transform": transform,
        "dtype": bands.dtype,
    } | profile
    with rasterio.open(file, "w", **shape, **profile) as raster:
        raster.write(bands)
        if edit:
            edit(raster)
    return file


def noise(side=64, bands=3, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(40, 220, (side, side, bands)).astype(dtype)


def planned(file, **options):
    """Return a scene's result so far, and its plan."""
    options = DetectOptions(**options)
    return plan_scene(list_scenes([file], options)[0], options)


def result_of(file, **options):
    return planned(file, **options)[0]


def plan_of(file, **options):
    return planned(file, **options)[1]


def on_globe(points_px):
    """Take points on the drawn airport's grid to longitude and latitude."""
    x, y = np.asarray(points_px, float).T
    return np.column_stack(transformer(CRS).transform(GRID.c + x * GRID.a, GRID.f + y * GRID.e))


def shapes_on_globe(boxes_px):
    return shapely.transform(shapely.box(*np.asarray(boxes_px, float).T), on_globe)


def nearest_m(lonlat, frame):
    """Return the distance from each point to the nearest aircraft of a frame."""
    if frame.empty:
        return np.full(len(lonlat), np.inf)
    pairs = np.broadcast_arrays(
        lonlat[:, :1], lonlat[:, 1:], frame.lon.to_numpy(), frame.lat.to_numpy()
    )
    return EARTH.inv(*map(np.ascontiguousarray, pairs))[2].min(axis=1)


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def wide_scene(file, airport, blocks=3):
    """A row of airports that takes several blocks to search."""
    return write_scene(file, np.tile(airport.pixels[200:680], (1, 4 * blocks - 3, 1)), tiled=True)


def rows(folder, name="aircraft"):
    """Return a merged file's rows, in an order that does not depend on partitions."""
    frame = pd.read_parquet(f"{folder}/{name}.parquet").drop(columns="bbox")
    return frame.sort_values("id" if name == "aircraft" else "scene", ignore_index=True)


def process(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], text=True, **options)
