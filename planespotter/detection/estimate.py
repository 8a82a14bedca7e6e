"""What a search would involve, without running it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import shapely

from planespotter.detection.plan import Recall, ScenePlan, plan_scene
from planespotter.detection.pyramid import steps
from planespotter.geo.areas import area_km2, on_globe
from planespotter.geo.windows import STRIDE_PX, plan_tiles
from planespotter.model.machine import core_count
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene, SceneResult
from planespotter.storage import uris

_CPU_S_PER_MEGAPIXEL = 0.1  # of the finest level that is searched; see docs/speed.md


@dataclass(frozen=True)
class Estimate:
    """The size of one scene's search."""

    km2: float
    """Before blank ground and cloud are taken off."""
    blocks: int
    tiles: dict[float, int]
    """On each level that is searched, by its pixel's size in metres."""
    megabytes: float
    core_hours: float


def thread_count(scenes: Sequence[Scene]) -> int:
    """A thread that reads remote scenes spends most of its time waiting."""
    return core_count() * (1 if all(uris.is_local(scene.uri) for scene in scenes) else 3)


def plan_all(
    scenes: Sequence[Scene], options: DetectOptions, recall: Recall | None = None
) -> Iterator[tuple[SceneResult, ScenePlan | None]]:
    with ThreadPoolExecutor(thread_count(scenes)) as pool:
        yield from pool.map(lambda scene: plan_scene(scene, options, recall), scenes)


def estimate(plan: ScenePlan, options: DetectOptions) -> Estimate:
    georeference, cores = plan.raster.georeference, plan.cores()
    area = (
        shapely.box(0, 0, georeference.width, georeference.height)
        if plan.wanted_px is None
        else plan.wanted_px
    )
    km2, level = area_km2(on_globe(area, georeference)), plan.level
    model = options.description
    tiles = {
        level.gsd_m * step: sum(
            len(
                plan_tiles(
                    core.scaled(2).divided(int(2 * step)).snapped(STRIDE_PX),
                    options.tile_size,
                    model.reach_px,
                )
            )
            for core in cores
        )
        for step in steps(model, level.gsd_m)
    }
    share = sum(core.width * core.height for core in cores) / (
        level.frame.width * level.frame.height
    )
    if level.overview is not None:
        share *= np.prod(level.group) / np.prod(level.scale)
    hours = core_hours(km2, max(georeference.pixel_size_m()), options)
    return Estimate(km2, len(cores), tiles, float(plan.raster.version[0] * share / 1e6), hours)


def core_hours(km2: float, gsd_m: float, options: DetectOptions) -> float:
    base_m = gsd_m * 2 ** options.description.halvings(gsd_m, options.quick)
    finest_m = base_m * steps(options.description, base_m)[0]
    return km2 / finest_m**2 * _CPU_S_PER_MEGAPIXEL / 3600


def priced(hours: float, price: float) -> str:
    time = f"about {hours:,.2f} core-hours" if hours >= 0.01 else "under 0.01 core-hours"
    cost = f"${hours * price:,.2f}" if hours * price >= 0.005 else "under $0.01"
    return f"{time}, or {cost} at ${price:g} a core-hour"
