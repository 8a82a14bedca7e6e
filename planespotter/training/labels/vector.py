"""Labels drawn over GeoTIFFs: lay a vector layer on its scenes."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import shapely

from planespotter.catalog.listing import list_scenes
from planespotter.detection.plan import ScenePlan, survey
from planespotter.evaluation.truth import Layer, read_layer
from planespotter.geo.areas import on_globe
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.settings import SearchSettings
from planespotter.training.labels.photos import Photo, pieces, raster_source

_SAME_GROUND = 0.5


def read_vector(file: Path, inputs: Sequence[str]) -> Iterator[Photo]:
    """Yield the photos of each scene that has a label. All its other ground counts as empty."""
    layer = read_layer(file)
    named = sorted({name for name in layer.scenes if name and Path(name).is_file()})
    labelled: dict[str, tuple[ScenePlan, shapely.Geometry, np.ndarray]] = {}
    refused = []
    for scene in list_scenes(inputs or named or [file.parent]):
        plan = survey(scene, SearchSettings(), ModelDescription())
        if not isinstance(plan, ScenePlan):
            refused.append(f" {plan.scene}: {plan.reason}")
            continue
        place = plan.georeference
        ground = on_globe(shapely.box(0, 0, place.width, place.height), place)
        if len(chosen := layer.on_scene(scene.name, ground)):
            labelled[scene.name] = plan, ground, chosen
    used = {index for _, _, chosen in labelled.values() for index in chosen.tolist()}
    if stray := sorted(set(range(len(layer.shapes))) - used):
        raise UsageError(
            f"{file}: feature {stray[0] + 1} lies on none of the scenes. "
            f"Keep the layer beside its GeoTIFFs, or name them with --scenes.{''.join(refused[:1])}"
        )
    _check_unambiguous(layer, list(labelled.values()))
    for plan, _, chosen in labelled.values():
        place = plan.georeference
        source, scale = raster_source(
            plan.scene.uri, plan.rendering, (place.width, place.height), place.pixel_size_m()
        )
        found = shapely.bounds(shapely.transform(layer.shapes[chosen], place.to_pixels))
        yield from pieces(source, found / np.tile(scale, 2), held_out=None)


def _check_unambiguous(
    layer: Layer, labelled: Sequence[tuple[ScenePlan, shapely.Geometry, np.ndarray]]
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
