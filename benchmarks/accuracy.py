"""Measure a model's accuracy on the evaluation sets, with the scorer that comes with them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely

import planespotter
from benchmarks.bench import Bench, write
from benchmarks.light import hrplanes_light, lone_light, near, ucmerced_light
from benchmarks.outlines import pose_of
from benchmarks.sections import parser_of, run_sections
from planespotter.evaluation.metrics import match
from planespotter.geo.areas import long_sides_m
from planespotter.model.folder import SHIPPED_MODEL, read_description

DATASETS = ("airbus", "hrplanes", "nwpu")
EMPTY = ("ground", "sea", "naip-background")
SIMD_KINDS = {"narrow_body": "airliner", "wide_body": "airliner", "turboprop": "propeller"}
SIMD_IOU = 0.3  # its boxes are loose
RESOLUTIONS_M = (0.3, 0.6, 1.0, 1.5, 2.0, 3.0, 3.5, 5.0)
SIZE_BREAKS_M = (10, 15, 20, 25, 30, 40, 50, 200)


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


def on_val_only(bench: Bench) -> Iterator[str]:
    """These sets have no test split."""
    for dataset in EMPTY:
        alarms = len(planespotter.detect(bench.scenes(dataset, "val"), model=bench.model))
        yield f"false alarms on {dataset}: {alarms}"
    scenes = bench.scenes("rsod", "val")
    yield f"rsod: {bench.score(scenes, scenes / 'truth.geojson')[0]}"
    scenes = bench.scenes("simd", "val")
    truth = geopandas.read_file(scenes / "truth.geojson")
    truth = truth[~truth.cut & (truth.kind != "helicopter")]
    for quick in (False, True):
        found = planespotter.detect(scenes, model=bench.model, quick=quick)
        matches = matched(found, truth.geometry.to_numpy(), SIMD_IOU)
        true, told = truth.kind.to_numpy()[matches[matches >= 0]], found.kind[matches >= 0]
        yield (
            f"simd{', --quick' * quick}: "
            f"{(true == 'light').sum()} of {(truth.kind == 'light').sum()} light, "
            f"{len(true)} of {len(truth)} in all; "
            f"kind right {(told.replace(SIMD_KINDS) == true).mean():.3f}"
        )


def matched(found: geopandas.GeoDataFrame, truth: np.ndarray, iou: float = 0.5) -> np.ndarray:
    return match(found.bounds.to_numpy(), found.score.to_numpy(), shapely.bounds(truth), [iou])[
        :, 0
    ]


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
    matches = matched(found, truth.geometry.to_numpy())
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
    return np.isin(np.arange(len(truth)), matched(found, truth))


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


def light_aircraft(bench: Bench) -> Iterator[str]:
    """A light aircraft counts as found if a detection is centred within 3 m of it."""
    for write_scenes in (ucmerced_light, hrplanes_light, lone_light):
        with tempfile.TemporaryDirectory() as folder:
            centres = write_scenes(bench, Path(folder), 0.6)
            hits = near(centres, planespotter.detect(folder, model=bench.model))
        yield f"{write_scenes.__name__} at 0.6 m: {hits.sum()} of {len(hits)}"


SECTIONS = {
    "datasets": by_dataset,
    "light": light_aircraft,
    "val": on_val_only,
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
