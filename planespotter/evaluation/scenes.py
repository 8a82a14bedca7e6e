"""Pair detections with truth, from a result folder or from a model and labelled images."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from planespotter.detection.image import detect_in
from planespotter.detection.pyramid import Pyramid, halo_px
from planespotter.detection.rescoring import suppress_and_rescore
from planespotter.evaluation.metrics import COCO_IOUS, match
from planespotter.geo import boxes
from planespotter.geo.plane import Plane
from planespotter.geo.windows import Rect, plan_blocks
from planespotter.labels.sets import LabelledImage, LabelSet
from planespotter.labels.vector import Layer
from planespotter.model.detector import Detector
from planespotter.raster.patches import Patch, rect_around
from planespotter.raster.views import Grid
from planespotter.results.folder import ResultFolder
from planespotter.results.imagery import Imagery
from planespotter.results.manifest import Entry
from planespotter.schemas.arrays import Boxes, Floats, Indices, Mask, Pixels
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.kinds import IGNORED, KINDS, UNKNOWN_KIND
from planespotter.storage import uris


@dataclass(frozen=True, eq=False)
class Scored:
    """One scene's detections and truth, as boxes along its own axes. A true point has no size."""

    name: str
    found: Boxes
    scores: Floats
    kinds: Indices
    truth: Boxes
    true_kinds: Indices
    unit_m: float
    """What one unit of the boxes measures. NaN if that is unknown."""
    km2: float
    draw: Callable[[Boxes, int], Pixels]
    """Returns a square of the scene, so many pixels across."""
    bounds: Boxes

    @classmethod
    def of(
        cls,
        name: str,
        found: tuple[Boxes, Floats, Indices],
        truth: Boxes,
        kinds: Indices,
        *rest: Any,
    ) -> Scored:
        """Leave out the truth that is to be ignored, with the detections that lie on it alone."""
        ignored = kinds == IGNORED
        on_ignored = (
            (boxes.share_of_smaller(found[0][:, None], truth[ignored]) > 0.5).any(axis=1)
            if ignored.any()
            else False
        )
        spared = on_ignored & (match(found[0], found[1], truth[~ignored])[:, 0] < 0)
        return cls(
            name,
            found[0][~spared],
            found[1][~spared],
            found[2][~spared],
            truth[~ignored],
            kinds[~ignored],
            *rest,
        )

    @cached_property
    def matches(self) -> Indices:
        """Detections x COCO's IoUs: the index of each one's true box, or -1."""
        return match(self.found, self.scores, self.truth, COCO_IOUS)

    def recalled(self, threshold: float) -> Mask:
        return np.isin(np.arange(len(self.truth)), self.matches[self.scores >= threshold, 0])


def score_images(detector: Detector, images: Sequence[LabelledImage]) -> list[Scored]:
    return [_score_image(detector, image) for image in images]


def _score_image(detector: Detector, image: LabelledImage) -> Scored:
    source, model, parts = image.source, detector.description, []
    factor = 1 if np.isnan(image.gsd_m) else 2 ** model.halvings(image.gsd_m)
    gsd_m, frame = image.gsd_m * factor, Rect(0, 0, source.width // factor, source.height // factor)
    for core in plan_blocks(frame.width, frame.height, striped=False):
        rect = core.grown(halo_px(model, gsd_m)).within(frame)
        patch = Patch(source.read(rect.scaled(factor), factor), rect)
        parts.append(detect_in(detector, Pyramid.over(patch, gsd_m, model), core).detections)
    found = np.concatenate(parts)
    found["box"] *= factor
    found = suppress_and_rescore(found, (source.width, source.height), model)

    def draw(square: Boxes, side: int) -> Pixels:
        rect = rect_around(square).within(frame.scaled(factor))
        return Patch(source.read(rect, 1), rect).resample(square, side)

    km2 = (image.area.area if image.area else source.width * source.height) * image.gsd_m**2 / 1e6
    columns = found["box"], found["score"], found["kind"].astype(np.intp)
    return Scored.of(
        str(source.path),
        columns,
        image.boxes,
        image.kinds,
        image.gsd_m,
        km2,
        draw,
        np.array(frame.scaled(factor)),
    )


def score_results(
    folder: ResultFolder,
    labels: LabelSet,
    images: Sequence[LabelledImage],
    everywhere: bool = False,
) -> tuple[list[Scored], int]:
    """Return the scenes that the truth covers, and how many others there are.

    Stored low scores are used too, whatever threshold the run had.
    """
    folder.required_run()
    done = [entry for entry in folder.manifest().values() if entry.status == "done"]
    if not done:
        raise UsageError(
            f"{folder.uri}: no scene in it is `done`, so there is nothing to evaluate."
        )
    imagery, layer, area, by_stem = (
        Imagery(),
        Layer(labels.features),
        labels.area,
        defaultdict(list),
    )
    for image in images:
        by_stem[image.source.path.stem].append(image)
    names_scenes = any(layer.names(entry.scene) for entry in done)
    everywhere = everywhere or not (layer.features or images or area)
    scored = []
    for entry in done:
        ground = shapely.from_wkb(entry.geometry)
        chosen = [layer.features[index] for index in layer.on_scene(entry.scene, ground)]
        shapes, kinds = [each.shape for each in chosen], [labels.kind_of(each) for each in chosen]
        if namesakes := by_stem.get(uris.stem(entry.scene)):
            image = max(
                namesakes,
                key=lambda each: len(set(each.source.path.parts) & set(entry.scene.split("/"))),
            )
            shapes, kinds = shapes + _on_globe(image, entry, imagery), kinds + image.kinds.tolist()
        in_area = bool(area and not names_scenes and area.intersects(ground))
        if everywhere or shapes or namesakes or in_area or layer.names(entry.scene):
            scored.append(
                _score_scene(
                    folder, entry, np.array(shapes, object), np.array(kinds, np.intp), area, imagery
                )
            )
    if not scored or (layer.features and not any(len(each.truth) for each in scored)):
        raise UsageError(
            f"{labels.name}: none of its aircraft lies on the ground searched in {folder.uri}. "
            "Check its CRS, and that its images or its `scene` column name these scenes."
        )
    return scored, len(done) - len(scored)


def _on_globe(image: LabelledImage, entry: Entry, imagery: Imagery) -> list[shapely.Geometry]:
    try:
        place = imagery.view(entry).raster.georeference
    except SceneError as error:
        raise UsageError(f"{entry.scene}: {error} Labels in pixels need their scene.") from None
    scale = np.divide([place.width, place.height], [image.source.width, image.source.height])
    return (
        list(shapely.multipoints(place.to_lonlat(boxes.corners(image.boxes) * scale)))
        if len(image.boxes)
        else []
    )


def _score_scene(
    folder: ResultFolder,
    entry: Entry,
    truth: np.ndarray,
    kinds: Indices,
    area: shapely.Geometry | None,
    imagery: Imagery,
) -> Scored:
    stored, ground = folder.stored(entry).aircraft, shapely.from_wkb(entry.geometry)
    if area:
        stored = stored.filter(
            shapely.intersects_xy(area, *(stored[axis].to_numpy() for axis in ("lon", "lat")))
        )
    shapes = shapely.from_wkb(stored["geometry"])
    plane = Plane(
        *shapely.get_coordinates(
            shapely.from_wkb(entry.extent or entry.geometry).point_on_surface()
        )[0]
    )
    # A detection's box runs along the image's axes, which are otherwise not stored.
    x, y = (
        np.diff(plane.to_metres(shapely.get_coordinates(shapes[:1])[:2]), axis=0)[0]
        if len(shapes)
        else (1, 0)
    )
    turn = (np.arctan2(y, x) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    axes = np.array(
        [[np.cos(turn), np.sin(turn)], [np.sin(turn), -np.cos(turn)]]
    )  # its own inverse

    def as_boxes(outlines: np.ndarray) -> Boxes:
        return np.asarray(
            shapely.bounds(shapely.transform(outlines, lambda each: plane.to_metres(each) @ axes))
        ).reshape(-1, 4)

    def to_lonlat(points: Floats) -> Floats:
        return plane.to_lonlat(points @ axes)

    def draw(square: Boxes, side: int) -> Pixels:
        with suppress(SceneError):  # it stays black if its scene has left the archive
            step = (square[2] - square[0]) / side
            return imagery.view(entry).draw(
                Grid(side, side, lambda px: to_lonlat(square[:2] + px * step))
            )
        return np.zeros((side, side, 3), np.uint8)

    found_kinds = np.array(
        [KINDS.index(each) if each else UNKNOWN_KIND for each in stored["kind"].to_pylist()],
        np.intp,
    )
    km2 = entry.searched_km2 * (
        ground.intersection(area).area / ground.area if area and ground.area else 1
    )
    found = as_boxes(shapes), stored["score"].to_numpy(), found_kinds
    return Scored.of(
        entry.scene, found, as_boxes(truth), kinds, 1, km2, draw, as_boxes(np.array([ground]))[0]
    )
