"""Vector layers, as drawn over scenes in QGIS."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from planespotter.catalog.dates import timing_from_metadata
from planespotter.catalog.deliveries import read_sidecars
from planespotter.catalog.listing import list_scenes
from planespotter.geo import areas
from planespotter.geo.vectors import column_text, enclosed, read_layers, to_lonlat
from planespotter.labels.records import Feature, Label, Labelled, Reading, split_named
from planespotter.labels.sources import raster_source
from planespotter.raster.opening import open_raster
from planespotter.raster.scene import SceneRaster, place
from planespotter.schemas.arrays import Indices
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.records import Scene
from planespotter.storage import uris

VECTOR_SUFFIXES = (".geojson", ".gpkg", ".shp", ".fgb", ".kml", ".kmz", ".gml", ".parquet")

_CLASS_COLUMNS = (
    *("class_name", "classname", "class", "category", "category_name", "label", "role", "type"),
    *("kind", "class_id", "category_id", "type_id"),
)
_SCENE_COLUMNS = ("scene", "image", "image_id", "image_name", "file_name", "filename", "file")
_ONE_AIRCRAFT_DEG = 1.5e-5  # half the widest gap, as of a jet bridge, between one aircraft's parts
_SAME_GROUND = 0.5


def read_vector(file: Path, reading: Reading, stem_is_split: bool = False) -> None:
    try:
        layers = [(layer, enclosed(to_lonlat(layer.geometry))) for layer in read_layers(file)]
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    for layer, shapes in layers:
        title = layer.attrs.get("name", "") if len(layers) > 1 else ""
        classes, scenes, splits, kinds = (
            column_text(layer, names)
            for names in (_CLASS_COLUMNS, _SCENE_COLUMNS, ("split",), ("kind",))
        )
        stated = split_named(
            [file.parent.name * file.parent.name.isalnum(), file.stem] * stem_is_split + [title]
        )
        untitled = " ".join(word for word in re.split("[ _-]", title) if not split_named([word]))
        for index, (number, shape) in enumerate(zip(layer.index, shapes, strict=True)):
            where = f"{file}: {f'{title}: ' * bool(title)}feature {number + 1}"
            name = classes[index] or (untitled if not any(classes) else "")
            split, hint = split_named([splits[index]]) or stated, kinds[index] or title
            reading.features += [
                Feature(where, name, part, scenes[index], split, hint)
                for part in _aircraft_in(shape)
            ]


def _aircraft_in(shape: shapely.Geometry) -> list[shapely.Geometry]:
    """One feature may hold one aircraft in pieces, or several that were merged."""
    if shapely.get_num_geometries(shape) == 1:
        return [shape]
    parts = shapely.get_parts(shape)
    groups = shapely.get_parts(
        shapely.union_all(shapely.buffer(shapely.convex_hull(parts), _ONE_AIRCRAFT_DEG))
    )
    return [
        shapely.geometrycollections(parts[shapely.intersects(parts, group)]) for group in groups
    ]


@dataclass(frozen=True, eq=False)
class Layer:
    """Features, indexed by place."""

    features: Sequence[Feature]

    def on_scene(self, scene: str, ground: shapely.Geometry) -> Indices:
        """Return those centred on a scene's ground that do not name some other scene."""
        near = np.sort(self._centres.query(ground, predicate="intersects"))
        return near[
            np.array([self._may_be_on(self.features[index].scene, scene) for index in near], bool)
        ]

    def names(self, scene: str) -> bool:
        return any(is_named(scene, name) for name in self._named.get(uris.stem(scene).lower(), ()))

    @staticmethod
    def _may_be_on(named: str, scene: str) -> bool:
        return (
            not named or named.isdigit() or is_named(scene, named)
        )  # a number is some table's key

    @cached_property
    def _named(self) -> dict[str, set[str]]:
        named = defaultdict(set)
        for name in {feature.scene for feature in self.features}:
            for key in (uris.base_name(name), uris.stem(name)):
                named[key.lower()].add(name)
        return named

    @cached_property
    def _centres(self) -> shapely.STRtree:
        return shapely.STRtree(
            shapely.centroid(np.array([each.shape for each in self.features], object))
        )


def is_named(scene: str, name: str) -> bool:
    """A name may lack the suffix, or be the path that the scene had on another machine."""
    name, base = name.replace("\\", "/").lower(), uris.base_name(scene).lower()
    if uris.is_local(name) and "/" in name and not re.match("/|[a-z]:", name):
        return f"/{scene.lower()}".endswith(f"/{name.removeprefix('./')}")
    return uris.stem(base) in (uris.base_name(name), uris.stem(name))


class _Opened(NamedTuple):
    name: str
    raster: SceneRaster
    ground: shapely.Geometry
    day: object


def lay_on_scenes(
    features: Sequence[Feature],
    area: shapely.Geometry | None,
    inputs: Sequence[str],
    reading: Reading,
) -> Iterator[Labelled]:
    """Yield each scene that has a label, or that lies in the labelled `area`."""
    layer, refused, holders = Layer(features), [], defaultdict(list)
    for scene in read_sidecars(list_scenes(inputs)):
        try:
            opened = _open(scene)
        except SceneError as error:
            refused.append(f" {scene.name}: {error}")
            continue
        chosen = layer.on_scene(scene.name, opened.ground).tolist()
        for index in chosen:
            holders[index].append(opened)
        named = any(each.scene for each in features[:1])
        if chosen or (area and not named and area.intersects(opened.ground)):
            yield _labelled(opened, [features[index] for index in chosen], area)
    _check_unambiguous(features, holders)
    way_out = (
        f"Keep the layer beside its GeoTIFFs, or name them with --scenes.{''.join(refused[:1])}"
    )
    reading.faults += [
        f"{each.where} lies on none of the scenes. {way_out}"
        for index, each in enumerate(features)
        if index not in holders
    ]


def _open(scene: Scene) -> _Opened:
    if scene.refusal:
        raise SceneError(scene.refusal[1])
    with open_raster(scene.uri) as dataset:
        raster = SceneRaster.of(scene, dataset, place(scene, dataset), None)
        acquired = scene.best_timing(timing_from_metadata(dataset)).acquired
    return _Opened(
        scene.name, raster, areas.extent_of(raster.georeference), acquired and acquired.date()
    )


def _labelled(
    scene: _Opened, features: Sequence[Feature], area: shapely.Geometry | None
) -> Labelled:
    raster, where = scene.raster, scene.raster.georeference
    source, scale = raster_source(
        raster.uri, raster.rendering, (where.width, where.height), where.pixel_size_m()
    )
    shapes = np.array([each.shape for each in features], object)
    found = shapely.bounds(shapely.transform(shapes, where.to_pixels)).reshape(-1, 4) / np.tile(
        scale, 2
    )
    labels = [
        Label(each.where, each.name, tuple(box), hint=each.hint)
        for each, box in zip(features, found.tolist(), strict=True)
    ]
    within = areas.in_pixels(area, where) if area else None
    within = shapely.transform(within, lambda points: points / scale) if within else None
    split = next((each.split for each in features if each.split), None)
    return Labelled(source.path, labels, split, gsd_m=raster.gsd_m, source=source, area=within)


def _check_unambiguous(features: Sequence[Feature], holders: dict[int, list[_Opened]]) -> None:
    """Aircraft move, so one label cannot serve two images of the same ground."""
    pairs = {
        (one.name, other.name): (index, one, other)
        for index, scenes in holders.items()
        for one, other in combinations(scenes, 2)
    }
    for index, one, other in pairs.values():
        shared = one.ground.intersection(other.ground).area / min(
            one.ground.area, other.ground.area
        )
        if one.day != other.day or (one.day is None and shared > _SAME_GROUND):
            raise UsageError(
                f"{features[index].where} lies on both {one.name} and {other.name}, "
                "which may be of different days. Name its file in a `scene` column."
            )
