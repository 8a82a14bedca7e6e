"""Look a scene over once, and decide how it will be searched."""

from dataclasses import dataclass, field

import shapely
from rasterio.io import DatasetReader

from planespotter.catalog.dates import timing_from_metadata, timing_from_name
from planespotter.geo.areas import in_pixels
from planespotter.geo.georeference import Georeference
from planespotter.geo.windows import Rect, narrow_to, plan_blocks
from planespotter.raster import integrity
from planespotter.raster.fingerprint import current_version, fingerprint
from planespotter.raster.levels import Level, plan_levels
from planespotter.raster.opening import open_raster
from planespotter.raster.rendering import Rendering, choose_rendering
from planespotter.schemas.errors import SceneError, UnsuitableSceneError
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.records import Scene, SceneResult, Timing
from planespotter.schemas.settings import SearchSettings
from planespotter.storage import uris

_MIN_SIDE_PX = 8
_MIN_GSD_M = 0.002
_AOI_MARGIN_PX = 32  # the cell that reports an aircraft may lie this far from its centre


@dataclass(frozen=True)
class ScenePlan:
    scene: Scene
    timing: Timing
    version: tuple[int, str]
    """Its file's size in bytes and its version, when it was surveyed."""
    fingerprint: str
    georeference: Georeference
    gsd_m: float
    smallest_m: float
    """The size from which the model finds aircraft reliably in such pixels."""
    rendering: Rendering
    levels: tuple[Level, ...]
    """The level to sweep, then sharper ones."""
    light_sweep: bool
    """Whether all of the second level is swept too, for light aircraft."""
    overviews: tuple[tuple[int, int], ...]
    """The size of each of the file's overviews."""
    striped: bool
    aoi_px: shapely.Geometry | None = field(repr=False)
    """The area of interest on this scene, in the scene's own pixels."""

    def result(self) -> SceneResult:
        """Return what is known of the scene's result before it is searched."""
        scene = self.scene
        return SceneResult(
            scene.name,
            "done",
            None,
            self.timing,
            self.fingerprint,
            self.gsd_m,
            self.smallest_m,
            ",".join(map(str, self.rendering.bands)),
            stamp=scene.stamp,
        )

    def blocks(self) -> list[Rect]:
        """Return the cores of the units of work, in the swept level's pixels."""
        level = self.levels[0]
        cores = plan_blocks(level.frame.width, level.frame.height, self.striped)
        if self.aoi_px is None:
            return cores
        area = shapely.transform(self.aoi_px, lambda points: points / level.scale).buffer(
            _AOI_MARGIN_PX, quad_segs=2
        )
        return [part for core in cores for part in narrow_to(core, area)]


def survey(
    scene: Scene, settings: SearchSettings, model: ModelDescription
) -> ScenePlan | SceneResult:
    """Return the plan, or the result of a scene that cannot be searched."""
    timing = scene.timing.completed_by(scene.named_timing).completed_by(
        timing_from_name(scene.name)
    )
    if scene.verdict:
        return SceneResult(scene.name, *scene.verdict, timing, stamp=scene.stamp)
    gsd_m = None
    try:
        sources = integrity.vrt_sources(scene.uri) if uris.suffix(scene.uri) == ".vrt" else []
        with open_raster(scene.uri) as raster:
            integrity.check_size(raster)
            timing = scene.timing.completed_by(timing_from_metadata(raster)).completed_by(timing)
            version = current_version(scene.uri)
            integrity.check_blocks(raster, version[0])
            georeference = Georeference.of(raster, settings.crs)
            pixel_m = georeference.pixel_size_m()
            gsd_m = round(max(pixel_m), 4)
            _check_resolution(raster, gsd_m, model)
            rendering = choose_rendering(scene.uri, raster, settings.bands, scene.band_names)
            companions = [*sources, *filter(None, [scene.cloud_mask])]
            digest = fingerprint(
                scene.uri, version, raster, companions, (georeference, rendering.bands)
            )
            overviews = _overview_sizes(raster)
            levels = plan_levels(
                (raster.width, raster.height), pixel_m, overviews, model.finest_level_m
            )
            light_sweep = not settings.quick and model.needs_light_sweep(max(pixel_m))
            if light_sweep:
                levels = (levels[1].halved(), *levels[1:])
            striped = raster.block_shapes[0][1] == raster.width and levels[0].overview is None
    except SceneError as error:
        return SceneResult.of_error(scene, timing, error, gsd_m)
    aoi_px = in_pixels(shapely.from_wkb(settings.aoi), georeference) if settings.aoi else None
    return ScenePlan(
        scene,
        timing,
        version,
        digest,
        georeference,
        gsd_m,
        model.smallest_m(gsd_m),
        rendering,
        levels,
        light_sweep,
        overviews,
        striped,
        aoi_px,
    )


def _check_resolution(raster: DatasetReader, gsd_m: float, model: ModelDescription) -> None:
    if gsd_m > model.max_gsd_m:
        raise UnsuitableSceneError(
            f"too coarse: pixels are {gsd_m:,.1f} m, "
            f"and the model needs {model.max_gsd_m:g} m or finer. "
            "Use sharper imagery or another --model."
        )
    if gsd_m < _MIN_GSD_M:
        raise UnsuitableSceneError("its pixels measure under 2 mm, so its CRS must be wrong.")
    if min(raster.shape) < _MIN_SIDE_PX:
        raise UnsuitableSceneError(
            f"too small: {raster.width} x {raster.height} px cannot show an aircraft."
        )


def _overview_sizes(raster: DatasetReader) -> tuple[tuple[int, int], ...]:
    """GDAL's own tools round an overview's size up."""
    return tuple(
        (-(-raster.width // factor), -(-raster.height // factor)) for factor in raster.overviews(1)
    )
