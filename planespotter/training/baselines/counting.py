"""Set the detections' counts beside those of a network that only counts."""

from typing import Any

import numpy as np
import shapely

from planespotter.evaluation.comparison import Comparison
from planespotter.geo.windows import Rect
from planespotter.model.detector import Detector, run_in_batches
from planespotter.raster.levels import Level
from planespotter.raster.reader import Reader
from planespotter.raster.scene import SceneRaster
from planespotter.results.imagery import Imagery
from planespotter.schemas.arrays import Floats

TILE_PX = 256
_LEVEL_M = 1.1


def counting_errors(comparison: Comparison, threshold: float, counter: Detector) -> dict[str, Any]:
    """Return each one's total, and its mean error over the tiles of about 1 m pixels."""
    imagery, columns = Imagery(), []
    frames = comparison.truth, comparison.found[comparison.found["score"] >= threshold]
    shapes = [
        {scene: group.to_numpy() for scene, group in frame.groupby("scene")["shape"]}
        for frame in frames
    ]
    for name, entry in comparison.scenes.items():
        raster = imagery.view(entry).raster
        level = raster.level(_LEVEL_M)
        tallies = [_tally(raster, level, each.get(name, np.empty(0, object))) for each in shapes]
        columns.append(np.stack([*tallies, _counted(raster, level, counter)]).reshape(3, -1))
    truth, detected, counted = np.concatenate(columns, axis=1)
    return {"tiles": len(truth), "aircraft": int(truth.sum())} | {
        name: {"total": round(each.sum()), "mean_error": round(np.abs(each - truth).mean(), 3)}
        for name, each in (("detections", detected), ("counter", counted))
    }


def _tally(raster: SceneRaster, level: Level, shapes: np.ndarray) -> Floats:
    centres = raster.georeference.to_pixels(
        shapely.get_coordinates(shapely.point_on_surface(shapes))
    )
    tiles = level.frame.divided(TILE_PX)
    edges = [np.arange(count + 1) * TILE_PX for count in (tiles.height, tiles.width)]
    return np.histogramdd((centres / level.scale)[:, ::-1], edges)[0]


def _counted(raster: SceneRaster, level: Level, counter: Detector) -> Floats:
    rows = []
    tiles = level.frame.divided(TILE_PX)
    with Reader(raster.uri, raster.rendering) as reader:
        for row in range(tiles.height):
            strip = Rect(0, row, tiles.width, row + 1).scaled(TILE_PX)
            pixels = np.split(reader.read(level, strip).cut(strip), tiles.width, axis=1)
            batch_size = counter.batch_px // TILE_PX**2
            rows.append(
                [
                    count
                    for (count,) in run_in_batches(counter.networks["counter"], pixels, batch_size)
                ]
            )
    return np.array(rows, float)
