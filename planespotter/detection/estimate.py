"""What a search would involve, without running it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import shapely

from planespotter.detection.plan import Recall, ScenePlan, plan_scene
from planespotter.geo.areas import area_km2, on_globe
from planespotter.geo.windows import STRIDE_PX, plan_tiles
from planespotter.model.runtime import core_count
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene, SceneResult

_CPU_S_PER_MEGAPIXEL = 0.033  # of the finest level that is searched; see docs/speed.md
_OVERVIEW_READS = 2  # halos and closer looks read about as much again as the overview itself


@dataclass(frozen=True)
class Estimate:
    """The size of one scene's search."""

    km2: float
    """Before blank ground and cloud are taken off."""
    blocks: int
    tiles: dict[float, int]
    """On each level that is swept, by its pixel's size in metres."""
    megabytes: float
    core_hours: float


def plan_all(
    scenes: Sequence[Scene], options: DetectOptions, recall: Recall | None = None
) -> Iterator[tuple[SceneResult, ScenePlan | None]]:
    with ThreadPoolExecutor(core_count()) as pool:
        yield from pool.map(lambda scene: plan_scene(scene, options, recall), scenes)


def estimate(plan: ScenePlan, options: DetectOptions) -> Estimate:
    georeference, cores = plan.raster.georeference, plan.cores()
    area = (
        shapely.box(0, 0, georeference.width, georeference.height)
        if plan.wanted_px is None
        else plan.wanted_px
    )
    km2, level = area_km2(on_globe(area, georeference)), plan.levels[0]
    swept = {level.gsd_m / 2: [core.scaled(2) for core in cores]} if plan.light_sweep else {}
    for step in options.description.levels:
        swept[level.gsd_m * step] = [core.divided(step) for core in cores]
    tile_px, halo_px = options.tile_size, options.description.reach_px
    tiles = {
        gsd_m: sum(len(plan_tiles(part.snapped(STRIDE_PX), tile_px, halo_px)) for part in parts)
        for gsd_m, parts in swept.items()
    }
    share = sum(core.width * core.height for core in cores) / (
        level.frame.width * level.frame.height
    )
    if level.overview is not None:
        share *= np.prod(level.group) / np.prod(level.scale) * _OVERVIEW_READS
    hours = core_hours(km2, max(georeference.pixel_size_m()), options)
    return Estimate(km2, len(cores), tiles, float(plan.raster.version[0] * share / 1e6), hours)


def core_hours(km2: float, gsd_m: float, options: DetectOptions) -> float:
    model = options.description
    finest_m = model.swept_m(gsd_m) / (
        2 if not options.quick and model.needs_light_sweep(gsd_m) else 1
    )
    return km2 / finest_m**2 * _CPU_S_PER_MEGAPIXEL / 3600


def priced(hours: float) -> str:
    return f"about {hours:,.2f} core-hours" if hours >= 0.01 else "under 0.01 core-hours"
