"""Dense inference: run the proposer over every level, and pick the candidates."""

from itertools import product
from typing import NamedTuple

import numpy as np

from planespotter.detection.pyramid import Pyramid
from planespotter.geo import boxes
from planespotter.geo.windows import STRIDE_PX, Rect, plan_tiles
from planespotter.model.calibration import logit
from planespotter.model.detector import Detector
from planespotter.model.encoding import (
    BOX,
    CELL_PX,
    GSD_SLOPE,
    LOGIT,
    PROPOSER_CHANNELS,
    PROPOSER_UNIT_PX,
    decode_boxes,
    gsd_code,
    logit_at,
)
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats

_NEIGHBOUR_IOU = 0.45


class Candidates(NamedTuple):
    boxes: Boxes
    logits: Floats
    origins: Floats
    """The centres of the cells that proposed them, which decide the block that owns them."""


def propose(detector: Detector, pyramid: Pyramid, core: Rect, tile_px: int) -> Candidates:
    """Return the candidates that `core` owns.

    Each depends only on the pixels near it, and so not on the tile size or the core's shape.
    """
    model, found = detector.description, []
    for level, step, shortest_px in pyramid.searched_levels(model):
        cells = core.divided(round(step * CELL_PX))
        outputs = _infer(detector, level, cells, tile_px, gsd_code(pyramid.gsd_m * step))
        candidates, logits, origins = _pick(outputs, cells, float(logit(model.candidate_score)))
        fitting = boxes.long_sides(candidates) >= shortest_px
        found.append((candidates[fitting] * step, logits[fitting], origins[fitting] * step))
    return Candidates(*map(np.concatenate, zip(*found, strict=True)))


def _infer(detector: Detector, level: Patch, cells: Rect, tile_px: int, code: float) -> Floats:
    """Return the outputs for `cells` and the ring round them. Those beyond the level are empty."""
    ring = cells.grown(1)
    imaged = ring.within(level.rect.divided(CELL_PX))
    outputs = np.full((ring.height, ring.width, PROPOSER_CHANNELS), -np.inf, np.float32)
    halo_px = detector.description.reach_px
    cores = plan_tiles(
        imaged.scaled(CELL_PX).snapped(STRIDE_PX),
        detector.fixed_tile_px or tile_px,
        halo_px,
        bool(detector.fixed_tile_px),
    )
    cores = [core for core in cores if level.shows_ground(core)]
    tiles = [core.grown(halo_px) for core in cores]
    results = detector.infer("proposer", map(level.cut, tiles))
    for core, tile, output in zip(cores, tiles, results, strict=True):
        owned = core.divided(CELL_PX).within(imaged)
        source = output[owned.relative_to(tile.divided(CELL_PX)).slices]
        target = outputs[owned.relative_to(ring).slices]
        target[..., LOGIT], target[..., BOX] = logit_at(source, GSD_SLOPE, code), source[..., BOX]
    return outputs


def _pick(outputs: Floats, cells: Rect, min_logit: float) -> Candidates:
    """Keep a cell unless a surer neighbour draws the same box. Peaks would merge tight rows."""

    def decode(rows: np.ndarray, columns: np.ndarray) -> Candidates:
        origins = (np.column_stack([columns, rows]) + cells[:2] + 0.5) * CELL_PX
        output = outputs[rows + 1, columns + 1]
        codes = np.where(np.isfinite(output[:, BOX]), output[:, BOX], 0)
        return Candidates(decode_boxes(codes, origins, PROPOSER_UNIT_PX), output[:, LOGIT], origins)

    rows, columns = np.nonzero(outputs[1:-1, 1:-1, LOGIT] >= min_logit)
    own, steps = decode(rows, columns), np.array(list(product((-1, 0, 1), repeat=2)))
    rivals = decode((rows + steps[:, :1]).ravel(), (columns + steps[:, 1:]).ravel())
    beaten = (rivals.logits.reshape(9, -1) > own.logits) & (
        boxes.iou(own.boxes, rivals.boxes.reshape(9, -1, 4)) >= _NEIGHBOUR_IOU
    )
    return Candidates(*(each[~beaten.any(axis=0)] for each in own))
