"""Labels drawn over GeoTIFFs: lay a vector layer on its scenes."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import shapely

from planespotter.catalog.deliveries import read_sidecars
from planespotter.catalog.listing import list_scenes
from planespotter.detection.plan import plan_scene
from planespotter.evaluation.truth import Layer, read_layer
from planespotter.geo.areas import on_globe
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import SceneResult
from planespotter.training.labels.photos import Photo, pieces, raster_source

_SAME_GROUND = 0.5


def read_vector(file: Path, inputs: Sequence[str]) -> Iterator[Photo]:
    """Yield the photos of each scene that has a label. All its other ground counts as empty."""
    layer = read_layer(file)
    named = sorted({name for name in layer.scenes if name and Path(name).is_file()})
    labelled: dict[str, tuple[SceneResult, shapely.Geometry, np.ndarray]] = {}
    refused, rasters = [], {}
    for scene in read_sidecars(list_scenes(inputs or named or [file.parent])):
        result, plan = plan_scene(scene, DetectOptions())
        if not plan:
            refused.append(f" {scene.name}: {result.reason}")
            continue
        place = plan.raster.georeference
        ground = on_globe(shapely.box(0, 0, place.width, place.height), place)
        if len(chosen := layer.on_scene(scene.name, ground)):
            labelled[scene.name], rasters[scene.name] = (result, ground, chosen), plan.raster
    used = {index for _, _, chosen in labelled.values() for index in chosen.tolist()}
    if stray := sorted(set(range(len(layer.shapes))) - used):
        raise UsageError(
            f"{file}: feature {stray[0] + 1} lies on none of the scenes. "
            f"Keep the layer beside its GeoTIFFs, or name them with --scenes.{''.join(refused[:1])}"
        )
    _check_unambiguous(layer, list(labelled.values()))
    for name, (_, _, chosen) in labelled.items():
        raster = rasters[name]
        place = raster.georeference
        source, scale = raster_source(
            raster.uri, raster.rendering, (place.width, place.height), place.pixel_size_m()
        )
        found = shapely.bounds(shapely.transform(layer.shapes[chosen], place.to_pixels))
        yield from pieces(source, found / np.tile(scale, 2), held_out=None)


def _check_unambiguous(
    layer: Layer, labelled: Sequence[tuple[SceneResult, shapely.Geometry, np.ndarray]]
) -> None:
    """Aircraft move, so one label cannot serve two looks at the same ground."""
    holders: dict[int, list[int]] = {}
    for number, (_, _, chosen) in enumerate(labelled):
        for index in chosen.tolist():
            holders.setdefault(index, []).append(number)
    pairs = {pair: index for index, numbers in holders.items() for pair in combinations(numbers, 2)}
    for (one, other), index in pairs.items():
        (plan, ground, _), (other_plan, other_ground, _) = labelled[one], labelled[other]
        dates = {
            each.timing.acquired and each.timing.acquired.date() for each in (plan, other_plan)
        }
        shared = ground.intersection(other_ground).area / min(ground.area, other_ground.area)
        if len(dates) > 1 or (dates == {None} and shared > _SAME_GROUND):
            raise UsageError(
                f"{layer.file}: feature {index + 1} lies on both {plan.scene.name} and "
                f"{other_plan.scene.name}, "
                "which may be of different days. Name its file in a `scene` column."
            )
