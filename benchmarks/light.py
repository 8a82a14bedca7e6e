"""Scenes of light aircraft. Each function writes some, and returns where the aircraft stand."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import cv2
import geopandas
import numpy as np
import rasterio
import shapely
from affine import Affine

from benchmarks.bench import CRS, Bench, write
from planespotter.geo.windows import Rect

LONE_SCENE_M, LONE_DISC_M = 150, 10

Writer = Callable[[Bench, Path, float], np.ndarray]


def ucmerced_light(bench: Bench, folder: Path, gsd_m: float) -> np.ndarray:
    """Write UC Merced's light aircraft at their true scale, and return where they stand."""
    labels = json.loads(Path(__file__).with_name("light_aircraft.json").read_text())["images"]
    centres = []
    for index, (name, points) in enumerate(labels.items()):
        pixels = cv2.imread(
            str(bench.shared / "data/train/ucmerced-aircraft" / name), cv2.IMREAD_COLOR_RGB
        )
        grid = Affine(0.3, 0, 450_000 + 1000 * index, 0, -0.3, 5_000_000)
        write(
            folder / f"{index}.tif",
            pixels,
            grid,
            [round(side * 0.3 / gsd_m) for side in pixels.shape[1::-1]],
        )
        centres += [shapely.Point(grid @ point) for point in points]
    return np.array(centres)


def hrplanes_light(bench: Bench, folder: Path, gsd_m: float) -> np.ndarray:
    """HRPlanes' scale is nominal. Take it as 0.6 m, and return the boxes of 12 m or less."""
    scenes, origin = bench.scenes("hrplanes"), (450_000, 5_000_000)
    truth = geopandas.read_file(scenes / "truth.geojson").to_crs(CRS)
    shrink = 0.6 / bench.coco("hrplanes")["images"][0]["gsd"]
    truth.geometry = truth.scale(shrink, shrink, origin=origin)
    truth = truth[np.ptp(truth.bounds.to_numpy().reshape(-1, 2, 2), axis=1).max(axis=1) <= 12.01]
    about = Affine.translation(*origin)
    for name in set(truth.scene):
        with rasterio.open(scenes / f"{name}.tif") as raster:
            grid = about @ Affine.scale(shrink) @ ~about @ raster.transform
            size = [round(side * 0.6 / gsd_m) for side in raster.shape[::-1]]
            write(folder / f"{name}.tif", raster.read().transpose(1, 2, 0), grid, size)
    return truth.centroid.to_numpy()


def lone_light(
    bench: Bench,
    folder: Path,
    gsd_m: float,
    sources: Sequence[Writer] = (ucmerced_light, hrplanes_light),
) -> np.ndarray:
    """Move each of those light aircraft, on a disc of its own apron, into a town by itself."""
    towns = cycle(sorted((bench.shared / "data/eval/naip-background/images").iterdir()))
    side, radius = round(LONE_SCENE_M / gsd_m), round(LONE_DISC_M / gsd_m)
    disc = np.hypot(*np.ogrid[-radius:radius, -radius:radius])[..., None]
    alpha, middle = ((radius - disc) / 3).clip(0, 1), np.s_[side // 2 - radius : side // 2 + radius]
    centres = []
    for cut_out in light_cut_outs(bench, sources, gsd_m, radius):
        town = cv2.imread(str(next(towns)), cv2.IMREAD_COLOR_RGB)
        town = cv2.resize(town, (side, side), interpolation=cv2.INTER_CUBIC)
        town[middle, middle] = alpha * cut_out + (1 - alpha) * town[middle, middle]
        grid = Affine(gsd_m, 0, 450_000 + 1000 * len(centres), 0, -gsd_m, 5_000_000)
        write(folder / f"{len(centres)}.tif", town, grid, (side, side))
        centres.append(shapely.Point(grid @ (side // 2, side // 2)))
    return np.array(centres)


def light_cut_outs(
    bench: Bench, sources: Sequence[Writer], gsd_m: float, radius: int
) -> Iterator[np.ndarray]:
    for write_scenes in sources:
        with tempfile.TemporaryDirectory() as folder:
            centres = write_scenes(bench, Path(folder), gsd_m)
            for file in sorted(Path(folder).glob("*.tif")):
                with rasterio.open(file) as raster:
                    for centre in centres[shapely.intersects(shapely.box(*raster.bounds), centres)]:
                        row, column = raster.index(centre.x, centre.y)
                        window = Rect(column, row, column, row).grown(radius).window
                        yield raster.read(window=window, boundless=True).transpose(1, 2, 0)


def near(centres: np.ndarray, found: geopandas.GeoDataFrame) -> np.ndarray:
    return shapely.dwithin(centres, shapely.multipoints(found.to_crs(CRS).centroid.to_numpy()), 3)
