"""Search one block of a scene."""

from dataclasses import dataclass, field

import numpy as np

from planespotter.detection.plan import ScenePlan
from planespotter.detection.proposals import propose
from planespotter.detection.refine import search_sharper
from planespotter.detection.sliding_window import slide
from planespotter.detection.small_objects import LightSweep, sweep_light
from planespotter.detection.verification import SHARP_PX, Look, verify
from planespotter.geo.windows import Rect, block_halo
from planespotter.model.detector import Detector
from planespotter.model.encoding import CROP_CONTEXT, CROP_PX
from planespotter.raster.coverage import blank_white_collars, imaged_area
from planespotter.raster.fingerprint import current_version
from planespotter.raster.levels import Level
from planespotter.raster.patches import Patch, rect_around
from planespotter.raster.reader import Reader
from planespotter.schemas.arrays import Boxes, Pixels
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import DETECTION, BlockResult, Detections


@dataclass(frozen=True)
class Block:
    plan: ScenePlan = field(repr=False)
    core: Rect
    index: int = 0
    siblings: int = 1
    """How many blocks its scene has, itself included."""


def search_block(detector: Detector, block: Block, tile_px: int) -> BlockResult:
    """Raises SceneError if any of it cannot be read."""
    plan, core, swept = block.plan, block.core, block.plan.levels[0]
    spill = plan.striped and len(plan.levels) > 1
    with Reader(plan.scene.uri, plan.rendering, spill) as reader:
        window = core.grown(block_halo(detector.description.reach_px)).within(swept.frame)
        if plan.light_sweep:
            patch, light = sweep_light(detector, reader, plan.levels[1], window, core, tile_px)
        else:
            patch, light = reader.read(swept, window), None
        blank_white_collars(patch)
        imaged = imaged_area(patch, core)
        if imaged.is_empty:
            detections = np.empty(0, DETECTION)
        elif detector.description.architecture.tile:
            detections = slide(detector, patch, core, swept.gsd_m)
        else:
            detections = _propose_and_verify(detector, reader, block, patch, light, tile_px)
    if current_version(plan.scene.uri) != plan.version:
        raise SceneError("it was replaced while being searched. The next run takes the new file.")
    return BlockResult(core, detections, imaged.wkb)


def _propose_and_verify(
    detector: Detector,
    reader: Reader,
    block: Block,
    patch: Patch,
    light: LightSweep | None,
    tile_px: int,
) -> Detections:
    levels = block.plan.levels
    candidates, logits = propose(detector, patch, block.core, tile_px, gsd_m=levels[0].gsd_m)
    if light:
        candidates, logits = light.pooled_with(candidates, logits)
    look, zoom = _closer_look(reader, levels, patch), levels[0].gsd_m / levels[-1].gsd_m
    detections = verify(detector, patch, candidates, logits, look, zoom)
    if light:
        detections = np.concatenate([detections, light.detections])
    if len(levels) == 1:
        return detections
    more = search_sharper(detector, reader, levels[0], levels[1], detections, tile_px, bool(light))
    return np.concatenate([detections, *more])


def _closer_look(reader: Reader, levels: tuple[Level, ...], patch: Patch) -> Look:
    def look(square: Boxes) -> Pixels:
        size = (square[2] - square[0]) / CROP_CONTEXT
        halvings = int(np.clip(np.ceil(np.log2(SHARP_PX / size)), 0, len(levels) - 1))
        if not halvings:
            return patch.resample(square, CROP_PX)
        level = levels[halvings]
        square = square * np.tile(np.divide(levels[0].scale, level.scale), 2)
        return reader.read(level, rect_around(square).grown(2)).resample(square, CROP_PX)

    return look
