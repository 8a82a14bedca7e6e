"""Sweep the proposer over each level, and pick the candidates."""

from itertools import product

import numpy as np

from planespotter.geo import boxes
from planespotter.geo.windows import STRIDE_PX, Rect, plan_tiles
from planespotter.model.calibration import logit
from planespotter.model.detector import Detector, run_in_batches
from planespotter.model.encoding import (
    BOX,
    CELL_PX,
    LOGIT,
    PROPOSER_CHANNELS,
    PROPOSER_UNIT_PX,
    decode_boxes,
)
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats

_NEIGHBOUR_IOU = 0.3
_LEVEL_OVERLAP = 0.64  # a coarser level takes over from this share of the finer one's largest box


def propose(
    detector: Detector,
    patch: Patch,
    core: Rect,
    tile_px: int,
    *,
    min_score: float | None = None,
    gsd_m: float = np.inf,
    finest_only: bool = False,
) -> tuple[Boxes, Floats]:
    """Return the boxes and logits of the candidates that `core` owns, in the patch's pixels.

    Each depends only on the pixels near it, and so not on the tile size or the core's shape.
    `min_score` overrules the model's `candidate_score`. `gsd_m` is the patch's, if it is known.
    """
    description = detector.description
    smallest, largest = description.aircraft_px
    smallest = max(smallest, description.shortest_m / gsd_m)
    min_logit, found = float(logit(min_score or description.candidate_score)), []
    for step in description.levels[: 1 if finest_only else None]:
        cells = core.divided(step * CELL_PX)
        answers = _sweep(detector, patch.coarser(step), cells, tile_px)
        candidates, logits = _pick(answers, cells, min_logit)
        sides = boxes.long_sides(candidates) * step
        reach = np.inf if step == description.levels[-1] else largest * step
        fitting = (sides >= smallest) & (sides <= reach)
        found.append((candidates[fitting] * step, logits[fitting]))
        smallest = reach * _LEVEL_OVERLAP
    return np.concatenate([each for each, _ in found]), np.concatenate([each for _, each in found])


def _sweep(detector: Detector, level: Patch, cells: Rect, tile_px: int) -> Floats:
    """Return the answers for `cells` and the ring round them, of which unimaged ones are empty."""
    ring = cells.grown(1)
    imaged = ring.within(level.rect.divided(CELL_PX))
    answers = np.full((ring.height, ring.width, PROPOSER_CHANNELS), -np.inf, np.float32)
    halo_px = detector.description.reach_px
    cores = plan_tiles(imaged.scaled(CELL_PX).snapped(STRIDE_PX), tile_px, halo_px)
    tiles = [core.grown(halo_px) for core in cores]
    batch_size = max(1, detector.batch_px // (tiles[0].width * tiles[0].height))
    results = run_in_batches(detector.networks["proposer"], map(level.cut, tiles), batch_size)
    for core, tile, answer in zip(cores, tiles, results, strict=True):
        owned = core.divided(CELL_PX).within(imaged)
        answers[owned.relative_to(ring).slices] = answer[
            owned.relative_to(tile.divided(CELL_PX)).slices
        ]
    return answers


def _pick(answers: Floats, cells: Rect, min_logit: float) -> tuple[Boxes, Floats]:
    """Keep a cell unless a surer neighbour draws the same box. Peaks would merge tight rows."""

    def decode(rows: np.ndarray, columns: np.ndarray) -> tuple[Boxes, Floats]:
        origins = (np.column_stack([columns, rows]) + cells[:2] + 0.5) * CELL_PX
        answer = answers[rows + 1, columns + 1]
        codes = np.nan_to_num(answer[:, BOX], neginf=0)
        return decode_boxes(codes, origins, PROPOSER_UNIT_PX), answer[:, LOGIT]

    rows, columns = np.nonzero(answers[1:-1, 1:-1, LOGIT] >= min_logit)
    candidates, logits = decode(rows, columns)
    kept = np.ones(len(rows), bool)
    for down, across in product((-1, 0, 1), repeat=2):
        rivals, rival_logits = decode(rows + down, columns + across)
        kept &= (rival_logits <= logits) | (boxes.iou(candidates, rivals) < _NEIGHBOUR_IOU)
    return candidates[kept], logits[kept]
