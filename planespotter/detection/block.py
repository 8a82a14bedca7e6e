"""Search one block of a scene: decode it once, and find its aircraft in those pixels."""

import time
import zlib
from dataclasses import dataclass, replace

import numpy as np

from planespotter.detection.appearance import colours_of
from planespotter.detection.cloud import cell_px
from planespotter.detection.image import detect_in
from planespotter.detection.plan import Block, ScenePlan
from planespotter.detection.pyramid import Pyramid, halo_px
from planespotter.geo.windows import Rect
from planespotter.model.detector import Meter
from planespotter.model.loading import LoadedModel
from planespotter.raster.coverage import imaged_area, mask_collars
from planespotter.raster.reader import Reader
from planespotter.raster.surface import surface_of
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import DETECTION, BlockFindings
from planespotter.storage.stores import current_version

_CHECKSUM_STEP_PX = 8


@dataclass(frozen=True)
class BlockResult:
    """A block with what was found in it. It has no findings if it failed or had no plan."""

    block: Block
    findings: BlockFindings | None = None

    @classmethod
    def failed(cls, block: Block, error: SceneError) -> BlockResult:
        return cls(replace(block, result=block.result.refused(error)))


def search_block(
    model: LoadedModel, plan: ScenePlan, core: Rect, tile_px: int
) -> tuple[BlockFindings, Meter]:
    """Return what a block shows, and its cost. Raises SceneError if any is unreadable."""
    raster, level, started = plan.raster, plan.level, time.perf_counter()
    with Reader(raster.uri, raster.rendering) as reader:
        patch = reader.read(level, core.grown(halo_px(model.detector.description, level.gsd_m)))
    if current_version(raster.uri) != raster.version:
        raise SceneError("it was replaced while being searched. The next run takes the new file.")
    detector = replace(model.detector, meter=Meter(read_s=time.perf_counter() - started))
    patch = mask_collars(patch, averaged=max(level.scale) > 1)
    imaged, detections = imaged_area(patch, core), np.empty(0, DETECTION)
    pyramid = Pyramid.over(patch, level.gsd_m, detector.description)
    if not imaged.is_empty:
        detections = detect_in(detector, pyramid, core, tile_px).detections
        detections["colours"] = colours_of(patch, detections)
    surface = surface_of(
        pyramid.levels[-1], core.divided(cell_px(detector.description, level.gsd_m))
    )
    checksum = zlib.crc32(patch.part(core).every(_CHECKSUM_STEP_PX).data)
    return BlockFindings(detections, imaged.wkb, checksum, surface), detector.meter
