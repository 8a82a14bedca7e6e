"""The scenes that the speed benchmarks search."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import rasterio
from rasterio.enums import Resampling

from planespotter.training.synthetic.airport import CRS, GRID, draw_airport

LAYOUTS = ("cog-jpeg", "tiled-deflate", "striped-uint16")
KINDS = ("sparse", "busy")
SAMPLE_PX = 10_240


@dataclass(frozen=True)
class Archive:
    scenes: list[Path]
    megapixels: float
    """Of each scene, as is `km2`."""
    km2: float


def scene(shared: Path, work: Path, kind: str, layout: str = LAYOUTS[0]) -> Path:
    folder = work / f"{kind}-{layout}"
    if not (folder / "truth.geojson").exists():
        data = shared / "data" / "eval"
        options = ["--split", "val", "--layout", layout, "--background", data / "naip-background"]
        subprocess.run(
            [
                sys.executable,
                shared / "tools/make_scenes.py",
                kind,
                data / "airbus",
                folder,
                *options,
            ],
            check=True,
        )
    return folder / f"{kind}.tif"


def copies(file: Path, folder: Path, count: int) -> list[Path]:
    """Link a scene under many names, each of which is searched afresh."""
    folder.mkdir(parents=True, exist_ok=True)
    links = [folder / f"{index}{file.suffix}" for index in range(count)]
    for link in links:
        if not link.exists():
            os.link(file, link)
    return links


def archive(file: Path, gigapixels: float) -> Archive:
    with rasterio.open(file) as raster:
        megapixels, gsd_m = raster.width * raster.height / 1e6, raster.res[0]
    count = max(2, -int(-gigapixels * 1000 // megapixels))
    return Archive(copies(file, file.parent / "archive", count), megapixels, megapixels * gsd_m**2)


def sample(file: Path) -> Archive:
    """Return the part that the slow peers search: one scene, or its first 10,240 px square."""
    part = file.with_name("sample.tif")
    with rasterio.open(file) as raster:
        if raster.width <= SAMPLE_PX:
            part = file
        elif not part.exists():
            profile = raster.profile | {"width": SAMPLE_PX, "height": SAMPLE_PX}
            profile |= {"jpeg_quality": 90} if profile["compress"] == "jpeg" else {"predictor": 2}
            # In little memory, since a child process's peak is never below its parent's.
            with rasterio.Env(GDAL_CACHEMAX=2**24), rasterio.open(part, "w", **profile) as copy:
                for _, window in copy.block_windows():
                    copy.write(raster.read(window=window), window=window)
                copy.build_overviews(raster.overviews(1), Resampling.average)
        return Archive([part], SAMPLE_PX**2 / 1e6, (SAMPLE_PX * raster.res[0]) ** 2 / 1e6)


def tiny_scene(work: Path) -> Path:
    """A corner of the drawn airport, which costs next to nothing but starting up."""
    file = work / "tiny.tif"
    work.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        with rasterio.open(file, "w", "COG", 256, 256, 3, CRS, GRID, "uint8") as raster:
            raster.write(draw_airport().pixels[180:436, 50:306].transpose(2, 0, 1))
    return file
