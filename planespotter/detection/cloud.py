"""Find a scene's cloud from its blocks' surfaces, and keep its airports' for later dates."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import cv2
import numpy as np
import shapely
from affine import Affine

from planespotter.detection.plan import ScenePlan
from planespotter.detection.pyramid import steps
from planespotter.geo import areas
from planespotter.geo.airports import Airports
from planespotter.geo.georeference import Georeference
from planespotter.geo.known_airports import default_airports
from planespotter.geo.windows import Rect
from planespotter.raster import lattice
from planespotter.raster.patches import Patch, rect_around
from planespotter.raster.surface import AIRCRAFT, CELL_PX, find_cloud
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import BlockFindings, Detections

_SURE = 0.5
_SMALL_SCENE_CELLS = 250**2  # kept whole, since such a clip is mostly of an airport, known or not
_LEAST_CELLS, _MOST_CELLS = 12**2, 2000**2
_MESH_CELLS = 16  # between points that are projected exactly


def cell_px(model: ModelDescription, gsd_m: float) -> int:
    """Return the side of a surface's cell, in base pixels."""
    return int(CELL_PX * steps(model, gsd_m)[-1])


def survey(
    blocks: Mapping[Rect, BlockFindings],
    detections: Detections,
    plan: ScenePlan,
    options: DetectOptions,
) -> tuple[bytes, bytes | None]:
    """Return the cloud as WKB in longitude and latitude, and its airports' surfaces."""
    side, place = cell_px(options.description, plan.level.gsd_m), plan.raster.georeference
    cells = Patch.blank(plan.level.frame.divided(side))
    if cells.rect.width * cells.rect.height < _LEAST_CELLS:
        return shapely.MultiPolygon().wkb, None
    for core, block in blocks.items():
        cells.paste(Patch(block.surface, core.divided(side)))
    for box in detections["box"][detections["score"] >= _SURE]:
        cells.part(rect_around(box / side)).pixels[..., AIRCRAFT] = 1
    cell = np.array(plan.level.scale) * side
    cloud = lattice.outline(find_cloud(cells.pixels), Affine.scale(*cell))
    windows = [
        lattice.Window(rect, _resampled(cells.pixels, cell, place, rect))
        for rect in _kept_cells(place, options.watch_list)
        if rect.width * rect.height <= _MOST_CELLS
    ]
    return areas.on_globe(cloud, place).wkb, lattice.pack(windows) if windows else None


def _kept_cells(place: Georeference, watch_list: str | None) -> Iterator[Rect]:
    extent = areas.extent_of(place)
    whole = lattice.cells_under(np.array(extent.bounds))
    if whole.width * whole.height <= _SMALL_SCENE_CELLS:
        yield whole
        return
    airports = _parsed(watch_list) if watch_list else default_airports(np.array([extent]))
    parts = shapely.get_parts(airports.extents)
    for part in parts[shapely.intersects(parts, extent)]:
        yield lattice.cells_under(np.array(part.bounds)).within(whole)


_parsed = lru_cache(maxsize=1)(Airports.from_json)


def _resampled(surface: Pixels, cell_px: Floats, place: Georeference, rect: Rect) -> Pixels:
    counts = [-(-side // _MESH_CELLS) + 2 for side in (rect.width, rect.height)]
    mesh = np.stack(np.meshgrid(*(np.arange(count) - 0.5 for count in counts)), axis=-1)
    lonlat = (mesh * _MESH_CELLS + rect[:2]) * lattice.STEP_DEG
    points = place.to_pixels(lonlat.reshape(-1, 2)).reshape(mesh.shape) / cell_px - 0.5
    dense = cv2.resize(
        np.nan_to_num(points).astype(np.float32), None, fx=_MESH_CELLS, fy=_MESH_CELLS
    )
    dense = dense[_MESH_CELLS:, _MESH_CELLS:][: rect.height, : rect.width]
    return np.asarray(cv2.remap(surface, dense, None, cv2.INTER_NEAREST), np.uint8)
