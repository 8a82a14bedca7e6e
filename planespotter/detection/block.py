"""Search one block of a scene."""

import time
import zlib
from dataclasses import dataclass, replace

import numpy as np

from planespotter.detection.plan import Block, ScenePlan
from planespotter.detection.proposals import propose
from planespotter.detection.refine import search_sharper
from planespotter.detection.sliding_window import slide
from planespotter.detection.small_objects import LightSweep, sweep_light
from planespotter.detection.verification import SHARP_PX, Look, verify
from planespotter.geo.windows import Rect, block_halo
from planespotter.model.detector import Detector, Meter
from planespotter.model.encoding import CROP_CONTEXT, CROP_PX
from planespotter.model.runtime import release_memory
from planespotter.model.saved import LoadedModel
from planespotter.raster.coverage import imaged_area, mask_collars
from planespotter.raster.fingerprint import current_version
from planespotter.raster.levels import Level
from planespotter.raster.patches import Patch, rect_around
from planespotter.raster.reader import Reader
from planespotter.schemas.arrays import Boxes, Pixels
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import DETECTION, BlockFindings, Detections

_DIGEST_STEP_PX = 4
_LARGE_BLOCK_PX = 2**20


@dataclass(frozen=True)
class BlockResult:
    """A block with what was found in it. It has no findings if it failed or had no plan."""

    block: Block
    findings: BlockFindings | None = None

    @classmethod
    def failed(cls, block: Block, error: SceneError) -> "BlockResult":
        return cls(replace(block, result=block.result.refused(error)))


def search_block(
    model: LoadedModel, plan: ScenePlan, core: Rect, tile_px: int
) -> tuple[BlockFindings, Meter]:
    """Return what a block shows, and what that cost. Raises SceneError if any of it is unreadable."""
    raster, base, meter = plan.raster, plan.levels[0], Meter()
    detector = meter.watching(model.detector)
    with Reader(raster.uri, raster.rendering, plan.striped and len(plan.levels) > 1) as reader:
        window = core.grown(block_halo(detector.description.reach_px)).within(base.frame)
        started = time.perf_counter()
        if plan.light_sweep:
            patch, light = sweep_light(detector, reader, plan.levels[1], window, core, tile_px)
        else:
            patch, light = reader.read(base, window), None
        meter.read_s = time.perf_counter() - started - meter.inference_s
        patch = mask_collars(patch)
        imaged = imaged_area(patch, core)
        if imaged.is_empty:
            detections = np.empty(0, DETECTION)
        elif detector.description.architecture.tile:
            detections = slide(detector, patch, core, base.gsd_m)
        else:
            detections = _propose_and_verify(detector, reader, plan, core, patch, light, tile_px)
    if current_version(raster.uri) != raster.version:
        raise SceneError("it was replaced while being searched. The next run takes the new file.")
    sample = patch.part(core).pixels[::_DIGEST_STEP_PX, ::_DIGEST_STEP_PX]
    findings = BlockFindings(detections, imaged.wkb, zlib.crc32(sample.tobytes()))
    if core.width * core.height > _LARGE_BLOCK_PX:
        del patch, sample
        release_memory()
    meter.candidates = len(detections)
    return findings, meter


def _propose_and_verify(
    detector: Detector,
    reader: Reader,
    plan: ScenePlan,
    core: Rect,
    patch: Patch,
    light: LightSweep | None,
    tile_px: int,
) -> Detections:
    levels = plan.levels
    candidates, logits = propose(detector, patch, core, tile_px, gsd_m=levels[0].gsd_m)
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
