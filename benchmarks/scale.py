"""Time each interface on small and large inputs, and watch time and memory as the job grows."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import rasterio

from benchmarks import archives
from benchmarks.measure import COMMAND, measure
from benchmarks.sections import parser_of, run_sections
from benchmarks.speed import detect
from planespotter.catalog.listing import list_scenes
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.results.folder import ResultFolder
from planespotter.storage import stores
from tests.kit.buckets import serving_s3

PYTHON_CALLS = """
import json, sys, time, planespotter
times = []
for scene in sys.argv[1:]:
    started = time.perf_counter()
    planespotter.detect(scene)
    times.append(round(time.perf_counter() - started, 2))
print(json.dumps(times))
"""
BEAM_PIPELINE = """
import sys, apache_beam as beam, planespotter
with beam.Pipeline("FnApiRunner", argv=["--direct_num_workers=2"]) as pipeline:
    pipeline | beam.Create(sys.argv[1:]) | planespotter.DetectAircraft()
"""


def small_scene(shared: Path, work: Path, index: int) -> Path:
    folder = work / "airbus-test"
    if not folder.exists():
        measure(
            sys.executable,
            shared / "tools/make_scenes.py",
            "each",
            shared / "data/eval/airbus",
            folder,
            "--split",
            "test",
        )
    return sorted(folder.glob("*.tif"))[index]


def interfaces(shared: Path, work: Path) -> Iterator[str]:
    small = [small_scene(shared, work, index) for index in range(6)]
    large = archives.archive(archives.scene(shared, work, "busy"), 0.8).scenes
    yield f"command, one small scene: {detect(small[:1])}"
    times = measure(sys.executable, "-c", PYTHON_CALLS, *small).report
    yield f"Python, first and further calls: {times} s"
    for name, scenes in (("one small scene", small[:1]), (f"{len(large)} busy scenes", large)):
        yield f"DetectAircraft, {name}: {measure(sys.executable, '-c', BEAM_PIPELINE, *scenes)}"
    for workers in (1, 2):
        cost = detect(large, "--workers", workers)
        yield f"command, {len(large)} busy scenes, --workers {workers}: {cost}"
    with tempfile.TemporaryDirectory() as scratch:
        out, truth = Path(scratch), large[0].parents[1] / "truth.geojson"
        for name, scenes, labels in (
            ("one small scene", small[:1], small[0].with_name("truth.geojson")),
            (f"{len(large)} busy scenes", large, truth),
        ):
            measure(*COMMAND, "detect", *scenes, "-o", out / name)
            anywhere = out / "truth.geojson"  # the links have other names than the truth's `scene`
            anywhere.write_text(labels.read_text().replace('"scene"', '"made_from"'))
            yield f"evaluate, {name}: {measure(*COMMAND, 'evaluate', out / name, anywhere)}"


def training(shared: Path, work: Path) -> Iterator[str]:
    """The models are thrown away."""
    photos = shared / "data/train/aerial-airport/annotations.json"
    layer = archives.scene(shared, work, "sparse").with_name("truth.geojson")
    for name, words in (
        ("338 photos", [photos]),
        ("a layer over `sparse`", [layer, "--scenes", layer.with_name("sparse.tif")]),
    ):
        with tempfile.TemporaryDirectory() as out:
            cost = measure(
                *COMMAND, "train", *words, "-o", out, "--from", "shipped", "--steps", 100
            )
            yield f"train, 100 steps of each network on {name}: {cost}"


def mosaic(tile: Path, file: Path, side: int) -> Path:
    """Repeat a scene across a VRT, to stand in for a file of several gigabytes."""
    with rasterio.open(tile) as raster:
        step, crs, grid = raster.width, raster.crs.to_string(), raster.transform.to_gdal()

    def band(number: int) -> str:
        size = f'xSize="{step}" ySize="{step}"'
        sources = "".join(
            f"<SimpleSource><SourceFilename>{tile.absolute()}</SourceFilename><SourceBand>{number}</SourceBand>"
            f'<SrcRect xOff="0" yOff="0" {size}/>'
            f'<DstRect xOff="{x}" yOff="{y}" {size}/></SimpleSource>'
            for y, x in product(range(0, side, step), repeat=2)
        )
        return f'<VRTRasterBand dataType="Byte" band="{number}">{sources}</VRTRasterBand>'

    file.write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{crs}</SRS>'
        f"<GeoTransform>{', '.join(map(str, grid))}</GeoTransform>{''.join(map(band, (1, 2, 3)))}"
        "<OverviewList>2 4 8 16 32 64 128</OverviewList></VRTDataset>"
    )
    return file


def growth(shared: Path, work: Path) -> Iterator[str]:
    sparse = archives.scene(shared, work, "sparse")
    for side in (50_000, 100_000):
        cost = detect([mosaic(sparse, work / "mosaic.vrt", side)], "--workers", 2)
        yield f"one scene of {side:,} px square: {cost}"
    for count in (2_500, 10_000):
        archives.copies(archives.tiny_scene(work), folder := work / f"tiny-{count}", count)
        yield f"{count:,} scenes of 256 px: {detect([folder], '--workers', 2)}"


def merging(_shared: Path, _work: Path) -> Iterator[str]:
    """A quarter of a million aircraft, each boxed four times."""
    rng = np.random.default_rng(0)
    truth = boxes.from_centres(
        rng.uniform(0, 100_000, (250_000, 2)), rng.uniform(8, 70, (250_000, 1))
    )
    candidates = truth.repeat(4, axis=0) + rng.normal(0, 1, (1_000_000, 4))
    started = time.perf_counter()
    kept = suppress(candidates, rng.random(len(candidates)))
    yield f"a million boxes merge to {len(kept):,} in {time.perf_counter() - started:.1f} s"


def as_if_searched(out: Path, archive: str, each: int) -> None:
    """Give each scene of an archive the folder's one result, with so many aircraft."""
    folder = ResultFolder.at(str(out))
    with folder.editing() as manifest:
        model = manifest.popitem()[1]
        part = out / "parts" / model.search / f"{model.fingerprint}.parquet"
        pq.write_table(pq.read_table(part).take([0] * each), part)
        for scene in list_scenes([archive]):
            manifest[scene.name] = replace(
                model,
                scene=scene.name,
                id_seed=scene.name,
                acquisition=scene.name,
                pixel_digest=None,
                stamp=scene.listing_digest,
                aircraft=each,
                partition=None,
            )


def night(_shared: Path, work: Path) -> Iterator[str]:
    """100,000 scenes of 50 aircraft are put straight into a folder, as if searched earlier."""
    tiny, stored, each = archives.tiny_scene(work), 100_000, 50
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        archive, out = Path(scratch).absolute() / "archive", Path(scratch).absolute() / "out"
        for day in range(stored // 1000):
            (archive / str(day)).mkdir(parents=True)
            for number in range(1000):
                (archive / str(day) / f"{day}-{number}.tif").symlink_to(tiny.absolute())
        measure(*COMMAND, "detect", tiny, "-o", out)
        as_if_searched(out, str(archive), each)
        yield f"stored: {ResultFolder.at(str(out)).required_run().totals}"
        yield f"an idle night: {measure(*COMMAND, 'detect', archive, '-o', out)}"
        new = archives.copies(Path(shutil.copy(tiny, scratch)), archive / "tonight", 100)
        yield f"a night of 100 new scenes: {measure(*COMMAND, 'detect', archive, '-o', out)}"
        yield f"the same into an empty folder: {detect(new)}"


def remote(shared: Path, work: Path) -> Iterator[str]:
    """An S3 server on loopback, with 50 ms added to each request. It shares the two cores."""
    busy, tiny = archives.scene(shared, work, "busy"), archives.tiny_scene(work)
    os.environ.update(AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test")
    with serving_s3() as proxy, tempfile.TemporaryDirectory() as out:
        os.environ.update(AWS_ENDPOINT_URL=proxy.url, AWS_EC2_METADATA_DISABLED="true")
        (bucket := stores.filesystem("s3://")).mkdir("bucket")
        bucket.put([str(busy)] * 4, [f"bucket/busy/{index}.tif" for index in range(4)])
        bucket.put(str(tiny), "bucket/archive/first.tif")
        measure(*COMMAND, "detect", "s3://bucket/archive", "-o", out)
        bucket.pipe({f"bucket/archive/{n // 100}/{n}.tif": b"never read" for n in range(20_000)})
        as_if_searched(Path(out), "s3://bucket/archive", 1)
        proxy.fault = lambda *_: time.sleep(0.05)
        cost = measure(*COMMAND, "detect", "s3://bucket/archive", "-o", out)
        yield f"20,000 unchanged scenes: {cost}"
        yield f"4 `busy` scenes on S3: {detect(['s3://bucket/busy'])}"
    yield f"the same on a disk: {detect(archives.archive(busy, 0.4).scenes)}"


SECTIONS = {
    "remote": remote,
    "interfaces": interfaces,
    "training": training,
    "growth": growth,
    "merging": merging,
    "night": night,
}


if __name__ == "__main__":
    options = parser_of(__doc__, SECTIONS).parse_args()
    run_sections(SECTIONS, options, options.shared, options.work)
