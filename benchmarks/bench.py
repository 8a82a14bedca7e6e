"""The evaluation sets as scenes, and the scorer that comes with them."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import geopandas
import numpy as np
import rasterio
from affine import Affine

import planespotter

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


def write(file: Path, pixels: np.ndarray, grid: Affine, size: tuple[int, int]) -> None:
    """Resample to `size` as a sensor of that resolution would see it, and save without loss."""
    file.parent.mkdir(parents=True, exist_ok=True)
    grid @= Affine.scale(pixels.shape[1] / size[0], pixels.shape[0] / size[1])
    pixels = cv2.resize(
        pixels, size, interpolation=cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    )
    with rasterio.open(file, "w", "GTiff", *size, 3, CRS, grid, "uint8", tiled=True) as raster:
        raster.write(pixels.transpose(2, 0, 1))
