"""What a search would involve, without running it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import shapely

from planespotter.detection.choices import Choices
from planespotter.detection.plan import ScenePlan, survey
from planespotter.geo.areas import area_km2, on_globe
from planespotter.geo.windows import STRIDE_PX, plan_tiles
from planespotter.model.runtime import core_count
from planespotter.schemas.costs import core_hours
from planespotter.schemas.records import Scene, SceneResult

_OVERVIEW_READS = 2  # halos and closer looks read about as much again as the overview itself


@dataclass(frozen=True)
class Forecast:
    km2: float
    """Before blank ground and cloud are taken off."""
    blocks: int
    tiles: dict[float, int]
    """On each level that is swept, by its pixel's size in metres."""
    megabytes: float
    core_hours: float


def survey_all(scenes: Sequence[Scene], choices: Choices) -> Iterator[ScenePlan | SceneResult]:
    with ThreadPoolExecutor(core_count()) as pool:
        yield from pool.map(
            lambda scene: survey(scene, choices.settings, choices.description), scenes
        )


def forecast(plan: ScenePlan, choices: Choices) -> Forecast:
    georeference, cores = plan.georeference, plan.blocks()
    area = (
        shapely.box(0, 0, georeference.width, georeference.height)
        if plan.aoi_px is None
        else plan.aoi_px
    )
    km2, level = area_km2(on_globe(area, georeference)), plan.levels[0]
    swept = {level.gsd_m / 2: [core.scaled(2) for core in cores]} if plan.light_sweep else {}
    for step in choices.description.levels:
        swept[level.gsd_m * step] = [core.divided(step) for core in cores]
    tile_px, halo_px = choices.settings.tile_px, choices.description.reach_px
    tiles = {
        gsd_m: sum(len(plan_tiles(part.snapped(STRIDE_PX), tile_px, halo_px)) for part in parts)
        for gsd_m, parts in swept.items()
    }
    share = sum(core.width * core.height for core in cores) / (
        level.frame.width * level.frame.height
    )
    if level.overview is not None:
        share *= np.prod(level.group) / np.prod(level.scale) * _OVERVIEW_READS
    hours = core_hours(km2, plan.gsd_m, choices.settings.quick)
    return Forecast(km2, len(cores), tiles, float(plan.version[0] * share / 1e6), hours)
