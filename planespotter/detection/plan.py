"""Open a scene, and decide whether and how it will be searched."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import shapely
from rasterio.io import DatasetReader

from planespotter.catalog.dates import timing_from_metadata
from planespotter.geo.areas import extent_of, in_pixels
from planespotter.geo.windows import Rect, narrow_to, plan_blocks
from planespotter.raster import integrity
from planespotter.raster.levels import Level
from planespotter.raster.opening import open_raster
from planespotter.raster.scene import SceneRaster, place
from planespotter.schemas.errors import SceneError, UnsuitableSceneError
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Findings, Header, Scene, SceneResult
from planespotter.storage import uris
from planespotter.storage.stores import current_version

_MIN_SIDE_PX = 8
_AOI_MARGIN_PX = 64  # the cell that reports an aircraft may lie this far from its centre
_SLIVER_PX = 1  # what rounding leaves of an area that was searched before
_COVERED_SHARE = 0.99

Recall = Callable[[str], Findings | None]
"""Returns what earlier runs found in the scene that has a fingerprint."""


@dataclass(frozen=True)
class ScenePlan:
    """How a scene's pixels will be read and searched."""

    raster: SceneRaster
    smallest_m: float
    """The size from which the model finds aircraft reliably in such pixels."""
    level: Level
    """The base level, from which the pyramid is made."""
    wanted_px: shapely.Geometry | None = field(repr=False)
    """The ground still to search, in the scene's own pixels. None for all of it."""

    @property
    def striped(self) -> bool:
        return self.raster.striped and self.level.overview is None

    def cores(self) -> list[Rect]:
        """Return the ground that each block owns, in the base level's pixels."""
        level = self.level
        cores = plan_blocks(level.frame.width, level.frame.height, self.striped)
        if self.wanted_px is None:
            return cores
        area = shapely.transform(self.wanted_px, lambda points: points / level.scale)
        area = area.buffer(_AOI_MARGIN_PX, quad_segs=2)
        return [part for core in cores for part in narrow_to(core, area)]


@dataclass(frozen=True)
class Block:
    """The unit of work: a window of one scene.

    A scene with nothing to search travels as one block with no plan, so that it still gets its row.
    That keeps the graph one chain, which some runners need.
    """

    result: SceneResult
    """Of its whole scene, so far."""
    plan: ScenePlan | None = field(default=None, repr=False)
    core: Rect = field(default=Rect(0, 0, 0, 0))


def blocks_of(result: SceneResult, plan: ScenePlan | None) -> list[Block]:
    if plan is None:
        return [Block(result)]
    # The local runner deals blocks out in turn. Were every scene to start at its first, one
    # worker would get the same airport in each image of a place.
    cores = plan.cores()
    first = int(plan.raster.fingerprint, 16) % len(cores)
    return [Block(result, plan, core) for core in cores[first:] + cores[:first]]


def plan_scene(
    scene: Scene, options: DetectOptions, recall: Recall | None = None
) -> tuple[SceneResult, ScenePlan | None]:
    """Return what opening a scene shows, and a plan if any of it is still to be searched."""
    result, raster = _open(scene, options)
    acquired = (
        result.timing.acquired if scene.user_timing else scene.stored_date or result.timing.acquired
    )
    # An unreadable scene may have any date, so its failure is reported whatever the period.
    if (acquired or result.state != "failed") and not options.period.admits(acquired):
        return replace(result, state="left_out"), None
    if raster is None:
        return result, None
    earlier = recall(raster.fingerprint) if recall else None
    wanted_px = _wanted_px(raster, options.area, earlier)
    if wanted_px is None or not wanted_px.is_empty:
        # Only findings of this same search can be added to.
        if earlier and earlier.cache_key == options.cache_key.digest:
            return result, _plan(raster, options, wanted_px)
        return result, _plan(
            raster, options, _wanted_px(raster, _with_area_of(earlier, options.area), None)
        )
    if earlier:
        return replace(result, state="reused", findings=earlier), None
    outside = UnsuitableSceneError("it lies outside the area of interest.")
    return replace(result, outside_area=True).refused(outside), None


def _open(scene: Scene, options: DetectOptions) -> tuple[SceneResult, SceneRaster | None]:
    result = SceneResult(scene, "planned", scene.best_timing())
    if scene.refusal:
        return replace(result, state=scene.refusal[0], reason=scene.refusal[1]), None
    try:
        integrity.vrt_sources(scene.uri)  # GDAL itself would follow a loop
        with open_raster(scene.uri) as dataset:
            result = replace(result, timing=scene.best_timing(timing_from_metadata(dataset)))
            georeference = place(scene, dataset)
            extent = extent_of(georeference)
            assumed = scene.crs if georeference.crs == scene.crs else None
            header = Header(
                round(max(georeference.pixel_size_m()), 4), extent.wkb, assumed_crs=assumed
            )
            result = replace(result, header=header)
            _check_resolution(dataset, header.gsd_m, options.description)
            _check_is_best_rendition(scene, extent)
            raster = SceneRaster.of(scene, dataset, georeference, options.bands)
    except SceneError as error:
        return result.refused(error), None
    bands = ",".join(map(str, raster.rendering.bands))
    return replace(
        result, header=replace(header, fingerprint=raster.fingerprint, bands=bands)
    ), raster


def _plan(
    raster: SceneRaster, options: DetectOptions, wanted_px: shapely.Geometry | None
) -> ScenePlan:
    halvings = options.description.halvings(raster.gsd_m, options.quick)
    level = raster.level(halvings, _trusted_overviews(raster, options.quick) if halvings else ())
    return ScenePlan(
        raster, options.description.smallest_m(round(level.gsd_m, 4)), level, wanted_px
    )


def _trusted_overviews(raster: SceneRaster, quick: bool) -> tuple[tuple[int, int], ...]:
    """By default both the format and a sample must vouch for them. With `quick`, either will do."""
    if quick and raster.overviews_are_current:
        return raster.overviews
    return raster.checked_overviews() if quick or raster.overviews_are_current else ()


def _wanted_px(
    raster: SceneRaster, area: bytes | None, earlier: Findings | None
) -> shapely.Geometry | None:
    """Return the area of interest, less what was searched before. None is the whole scene."""
    georeference = raster.georeference
    if earlier and earlier.area is None:
        return shapely.Polygon()
    frame = shapely.box(0, 0, georeference.width, georeference.height)
    wanted = in_pixels(_parsed(area), georeference) if area else frame
    if earlier and earlier.area:
        wanted = wanted.difference(in_pixels(shapely.from_wkb(earlier.area), georeference))
        return shapely.Polygon() if wanted.buffer(-_SLIVER_PX).is_empty else wanted
    return wanted if area else None


def _with_area_of(earlier: Findings | None, area: bytes | None) -> bytes | None:
    return _parsed(area).union(shapely.from_wkb(earlier.area)).wkb if area and earlier else area


@lru_cache(maxsize=1)
def _parsed(area: bytes) -> shapely.Geometry:
    return shapely.from_wkb(area)


def _check_resolution(raster: DatasetReader, gsd_m: float, model: ModelDescription) -> None:
    if gsd_m > model.max_gsd_m:
        raise UnsuitableSceneError(
            f"too coarse: pixels are {gsd_m:,.1f} m, "
            f"and the model needs {model.max_gsd_m:g} m or finer. "
            "Use sharper imagery or another --model."
        )
    if min(raster.shape) < _MIN_SIDE_PX:
        raise UnsuitableSceneError(
            f"too small: {raster.width} x {raster.height} px cannot show an aircraft."
        )


def _check_is_best_rendition(scene: Scene, extent: shapely.Geometry) -> None:
    """Names alone cannot tell, since two clips of one product may lie at different places."""
    uncovered, first = extent, None
    for uri in scene.better_renditions:
        if (theirs := _extent_at(replace(scene, uri=uri))).intersection(uncovered).area:
            uncovered, first = uncovered.difference(theirs), first or uris.base_name(uri)
            if uncovered.area <= (1 - _COVERED_SHARE) * extent.area:
                raise UnsuitableSceneError(
                    f"the same ground as {first}, which is searched instead."
                )


def _extent_at(scene: Scene) -> shapely.Geometry:
    try:
        with open_raster(scene.uri) as raster:
            integrity.check_blocks(raster, current_version(scene.uri)[0])
            return extent_of(place(scene, raster))
    except SceneError:
        return shapely.Polygon()
