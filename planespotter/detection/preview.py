"""A picture of a scene as the model sees it."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from planespotter.detection.plan import ScenePlan
from planespotter.geo.windows import plan_blocks
from planespotter.raster.coverage import mask_collars
from planespotter.raster.reader import Reader
from planespotter.raster.stretch import CONTEXT_PX
from planespotter.storage import uris

_LONGEST_PX = 4096


def save_preview(plan: ScenePlan, folder: Path) -> Path:
    """Save the base level, scaled down if it is very large, and return the file."""
    frame = plan.level.frame
    by = -(-max(frame.width, frame.height) // _LONGEST_PX)
    pixels = np.zeros((frame.divided(by).height, frame.divided(by).width, 3), np.uint8)
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        for core in plan_blocks(frame.width, frame.height, plan.striped):
            target = core.divided(by)
            part = mask_collars(reader.read(plan.level, core.grown(CONTEXT_PX))).cut(core)
            pixels[target.slices] = cv2.resize(
                part, (target.width, target.height), interpolation=cv2.INTER_AREA
            )
    folder.mkdir(parents=True, exist_ok=True)
    stem = uris.stem(plan.raster.uri)
    file = folder / f"{stem}-{plan.raster.fingerprint[:6]}-preview.png"
    Image.fromarray(pixels).save(file, compress_level=1)
    return file
