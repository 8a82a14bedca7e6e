"""What a search would involve, without running it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import shapely

from planespotter.geo.areas import area_km2, on_globe
from planespotter.geo.survey import ScenePlan, survey
from planespotter.geo.tiles import STRIDE_PX, plan_tiles
from planespotter.model.runtime import core_count
from planespotter.schemas.costs import core_hours
from planespotter.schemas.records import Scene, SceneResult
from planespotter.search.choices import Choices

_OVERVIEW_READS = 2  # halos and closer looks read about as much again as the overview itself


@dataclass(frozen=True)
class Forecast:
    km2: float
    """Before blank ground and cloud are taken off."""
    blocks: int
    tiles: tuple[int, ...]
    """On each of the model's levels."""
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
    tiles = tuple(
        sum(
            len(
                plan_tiles(
                    core.divided(step).snapped(STRIDE_PX),
                    choices.settings.tile_px,
                    choices.description.reach_px,
                )
            )
            for core in cores
        )
        for step in choices.description.levels
    )
    km2, level = area_km2(on_globe(area, georeference)), plan.levels[0]
    share = sum(core.width * core.height for core in cores) / (
        level.frame.width * level.frame.height
    )
    if level.overview is not None:
        share *= np.prod(level.group) / np.prod(level.scale) * _OVERVIEW_READS
    hours = core_hours(km2, plan.gsd_m, choices.settings.thorough)
    return Forecast(km2, len(cores), tiles, float(plan.version[0] * share / 1e6), hours)
