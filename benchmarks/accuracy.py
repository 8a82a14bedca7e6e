"""Measure a model's accuracy on the evaluation sets, with the scorer that comes with them."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import geopandas
import numpy as np
import rasterio
import shapely
from affine import Affine

import planespotter
from benchmarks.outlines import pose_of
from benchmarks.sections import parser_of, run_sections
from planespotter.geo.areas import long_sides_m
from planespotter.model.folder import SHIPPED_MODEL, read_description, write_description
from planespotter.training.metrics import match

DATASETS = ("airbus", "hrplanes", "nwpu")
RESOLUTIONS_M = (0.3, 0.6, 1.0, 1.5, 2.0, 3.0, 3.5, 5.0)
SIZE_BREAKS_M = (10, 15, 20, 25, 30, 40, 50, 200)
CRS = "EPSG:32631"


@dataclass(frozen=True)
class Bench:
    shared: Path
    work: Path
    split: str
    model: Path

    def tool(self, name: str, *words: object) -> str:
        command = [sys.executable, self.shared / "tools" / name, *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def scenes(self, dataset: str, split: str = "") -> Path:
        folder = self.work / f"{dataset}-{split or self.split}"
        if not (folder / "truth.geojson").exists():
            self.tool(
                "make_scenes.py",
                "each",
                self.shared / "data/eval" / dataset,
                folder,
                "--split",
                split or self.split,
            )
        return folder

    def empty_scenes(self, dataset: str) -> list[str]:
        labelled = set(geopandas.read_file(self.scenes(dataset) / "truth.geojson").scene)
        return [
            str(file) for file in self.scenes(dataset).glob("*.tif") if file.stem not in labelled
        ]

    def coco(self, dataset: str) -> dict:
        return json.loads((self.shared / "data/eval" / dataset / "annotations.json").read_text())

    def score(self, scenes: Path, truth: Path) -> tuple[dict, geopandas.GeoDataFrame]:
        """Return the figures, with AP50 from a run at 0.05, and the aircraft of a default run."""
        with tempfile.TemporaryDirectory() as out:
            figures = []
            for threshold in (0.05, None):
                found = planespotter.detect(scenes, out, model=self.model, threshold=threshold)
                figures.append(json.loads(self.tool("score.py", truth, f"{out}/aircraft.geojson")))
            km2 = json.loads(Path(out, "run.json").read_text())["totals"]["searched_km2"]
        return figures[1] | {"ap50": figures[0]["ap50"], "searched_km2": km2}, found


def by_dataset(bench: Bench) -> Iterator[str]:
    for dataset in DATASETS:
        scenes = bench.scenes(dataset)
        figures, found = bench.score(scenes, scenes / "truth.geojson")
        yield f"{dataset}: {figures}"
        if dataset == "nwpu":
            empty = bench.empty_scenes(dataset)
            alarms = found.scene.isin(empty).sum()
            yield f"false alarms on {len(empty)} aircraft-free NWPU images: {alarms}"
            yield poses(bench, scenes, found)
    scenes = bench.scenes("naip-background", "val")
    alarms = len(planespotter.detect(scenes, model=bench.model))
    yield f"false alarms on the NAIP crops of val: {alarms}"


def poses(bench: Bench, scenes: Path, found: geopandas.GeoDataFrame) -> str:
    """A missed aircraft, and one whose measurements are null, count as wrong."""
    coco, truth = bench.coco("nwpu"), geopandas.read_file(scenes / "truth.geojson")
    traced = [
        np.multiply(
            pose_of(np.reshape(max(each["segmentation"], key=len), (-1, 2))),
            [1, image["gsd"], image["gsd"]],
        )
        for image in coco["images"]
        if image["split"] == bench.split
        for each in coco["annotations"]
        if each["image_id"] == image["id"]
    ]
    matches = match(found.geometry.to_numpy(), found.score.to_numpy(), truth.geometry.to_numpy())[
        :, 0
    ]
    hits, (angle, length, span) = found[matches >= 0], np.array(traced)[matches[matches >= 0]].T
    north = np.degrees(
        np.arctan(np.tan(np.radians(hits.lon - 3)) * np.sin(np.radians(hits.lat)))
    )  # UTM's convergence
    right = {
        "heading": np.abs((hits.heading_deg - (np.degrees(angle) + 90 + north) + 180) % 360 - 180)
        <= 10,
        "length": np.abs(hits.length_m / length - 1) <= 0.1,
        "wingspan": np.abs(hits.wingspan_m / span - 1) <= 0.1,
    }
    right["all three"] = np.all(list(right.values()), axis=0)
    shares = {name: round(float(each.sum() / len(truth)), 3) for name, each in right.items()}
    ratios = np.nanmedian(hits.length_m / length), np.nanmedian(hits.wingspan_m / span)
    unknown = hits.heading_deg.isna().sum()
    return f"NWPU poses: {shares}; null {unknown}; median ratios {np.round(ratios, 3)}"


def write(file: Path, pixels: np.ndarray, grid: Affine, size: tuple[int, int]) -> None:
    """Resample to `size` as a sensor of that resolution would see it, and save without loss."""
    file.parent.mkdir(parents=True, exist_ok=True)
    grid @= Affine.scale(pixels.shape[1] / size[0], pixels.shape[0] / size[1])
    pixels = cv2.resize(
        pixels, size, interpolation=cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    )
    with rasterio.open(file, "w", "GTiff", *size, 3, CRS, grid, "uint8", tiled=True) as raster:
        raster.write(pixels.transpose(2, 0, 1))


def resampled(scenes: Path, gsd_m: float, out: Path) -> Path:
    for file in scenes.glob("*.tif"):
        with rasterio.open(file) as raster:
            side = (
                np.ceil(np.multiply(raster.shape[::-1], raster.res[0] / gsd_m * 1.002))
                .astype(int)
                .tolist()
            )
            write(out / file.name, raster.read().transpose(1, 2, 0), raster.transform, side)
    return out


def recalled(found: geopandas.GeoDataFrame, truth: np.ndarray) -> np.ndarray:
    matches = match(found.geometry.to_numpy(), found.score.to_numpy(), truth)[:, 0]
    return np.isin(np.arange(len(truth)), matches)


def by_resolution(bench: Bench) -> Iterator[str]:
    """Airbus for the figures; with HRPlanes, which has the small aircraft, for recall by size."""
    limit = read_description(bench.model).max_gsd_m
    for gsd_m in (each for each in RESOLUTIONS_M if each <= limit):
        sizes, hits = [], []
        for dataset in ("hrplanes", "airbus"):
            scenes = bench.scenes(dataset)
            with tempfile.TemporaryDirectory() as folder:
                figures, found = bench.score(
                    resampled(scenes, gsd_m, Path(folder)), scenes / "truth.geojson"
                )
            truth = geopandas.read_file(scenes / "truth.geojson").geometry.to_numpy()
            sizes.append(long_sides_m(shapely.bounds(truth)))
            hits.append(recalled(found, truth))
        classes, hit = np.digitize(np.concatenate(sizes), SIZE_BREAKS_M), np.concatenate(hits)
        recalls = {
            low: round(float(hit[classes == index].mean()), 2)
            for index, low in enumerate(SIZE_BREAKS_M[:-1], 1)
        }
        yield f"{gsd_m} m: {figures}; recall from each size in metres: {recalls}"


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


def near(centres: np.ndarray, found: geopandas.GeoDataFrame) -> np.ndarray:
    return shapely.dwithin(centres, shapely.multipoints(found.to_crs(CRS).centroid.to_numpy()), 3)


def light_aircraft(bench: Bench) -> Iterator[str]:
    """A light aircraft counts as found if a detection is centred within 3 m of it."""
    for write_scenes in (ucmerced_light, hrplanes_light):
        with tempfile.TemporaryDirectory() as folder:
            centres = write_scenes(bench, Path(folder), 0.6)
            hits = near(centres, planespotter.detect(folder, model=bench.model))
        yield f"{write_scenes.__name__} at 0.6 m: {hits.sum()} of {len(hits)}"


def skipping(bench: Bench) -> Iterator[str]:
    """What sweeping 0.5 m scenes at half scale loses, against sweeping every pixel."""
    with tempfile.TemporaryDirectory() as scratch:
        full = shutil.copytree(bench.model, Path(scratch) / "model")
        write_description(full, read_description(full).model_copy(update={"finest_level_m": 0.55}))
        airbus, hits = bench.scenes("airbus"), {}
        truth = geopandas.read_file(airbus / "truth.geojson").geometry.to_numpy()
        hits["airbus"] = [
            recalled(planespotter.detect(airbus, model=each), truth) for each in (full, bench.model)
        ]
        for write_scenes in (ucmerced_light, hrplanes_light):
            folder = Path(scratch) / write_scenes.__name__
            centres = write_scenes(bench, folder, 0.5)
            hits[folder.name] = [
                near(centres, planespotter.detect(folder, model=each))
                for each in (full, bench.model)
            ]
    for name, (every_pixel, default) in hits.items():
        lost, gained = (every_pixel & ~default).sum(), (default & ~every_pixel).sum()
        yield f"{name}: a full search finds {every_pixel.sum()}; lost {lost}, gained {gained}"


SECTIONS = {
    "datasets": by_dataset,
    "light": light_aircraft,
    "skipping": skipping,
    "resolutions": by_resolution,
}


if __name__ == "__main__":
    parser = parser_of(__doc__, SECTIONS)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    options = parser.parse_args()
    run_sections(
        SECTIONS,
        options,
        Bench(options.shared, options.work.absolute(), options.split, options.model),
    )
