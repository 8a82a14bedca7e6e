"""Join a scene's blocks, and put its aircraft and its searched ground on the globe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely

from planespotter.detection.plan import ScenePlan
from planespotter.geo import areas, boxes
from planespotter.geo.georeference import EARTH, Georeference
from planespotter.geo.nms import suppress
from planespotter.raster.clouds import read_clouds
from planespotter.raster.coverage import tidy
from planespotter.schemas.arrays import Floats
from planespotter.schemas.columns import FOUND_SCHEMA
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import DETECTION, BlockResult, Detections, SceneResult

_DEGREE_DIGITS = 7  # a centimetre
_SCORE_DIGITS = 4


def merge_blocks(plan: ScenePlan, blocks: Sequence[BlockResult]) -> SceneResult:
    result = plan.result()
    if not blocks:
        return replace(
            result,
            status="unsuitable",
            fingerprint=None,
            reason="it lies outside the area of interest.",
        )

    scale, georeference = np.array(plan.levels[0].scale), plan.georeference
    imaged = tidy(shapely.union_all(shapely.from_wkb([block.imaged for block in blocks])))
    frame = shapely.box(0, 0, georeference.width, georeference.height)
    wanted = frame if plan.aoi_px is None else plan.aoi_px
    imaged = areas.polygons_of(
        shapely.intersection(shapely.transform(imaged, lambda px: px * scale), wanted)
    )
    if imaged.is_empty:
        where = "" if plan.aoi_px is None else " in the area of interest"
        return replace(
            result, status="unsuitable", fingerprint=None, reason=f"no valid pixels{where}."
        )

    detections = np.concatenate([np.empty(0, DETECTION), *(block.detections for block in blocks)])
    detections["box"] = detections["box"].clip(0, np.tile(frame.bounds[2:] / scale, 2))
    detections = detections[(boxes.sizes(detections["box"]) >= 1).all(axis=1)]
    detections = detections[suppress(detections["box"], detections["score"])]
    detections = detections[
        shapely.intersects_xy(wanted, *(boxes.centres(detections["box"]) * scale).T)
    ]

    notes = [] if georeference.grid else [georeference.method]
    clear, cloud_share = imaged, None
    if plan.scene.cloud_mask:
        try:
            clear = shapely.difference(
                imaged, areas.in_pixels(read_clouds(plan.scene.cloud_mask), georeference)
            )
            cloud_share = round(1 - clear.area / imaged.area, 4)
        except SceneError as error:
            notes.append(f"cloud is unknown, as its mask is unusable: {error}")
    searched = areas.on_globe(clear, georeference)
    return replace(
        result,
        reason="; ".join(notes) or None,
        searched_km2=round(areas.area_km2(searched), 6),
        cloud_share=cloud_share,
        searched=searched.wkb,
        aircraft=locate(detections, scale, georeference),
    )


def locate(detections: Detections, scale: Floats, georeference: Georeference) -> pa.Table:
    """Measure sightings on the ellipsoid, which serves any CRS, rotation or pixel shape."""

    def on_ground(points: Floats) -> Floats:
        return georeference.to_lonlat(points * scale)

    centres = boxes.centres(detections["box"])
    posed = np.isfinite(detections["pose"][:, 0])
    angle, length, wingspan = np.where(posed[:, None], detections["pose"], 1).T
    forward = np.column_stack([np.cos(angle), np.sin(angle)])
    sideways = forward[:, ::-1] * [-1, 1]
    lonlat = on_ground(centres)
    heading, _, half_length = EARTH.inv(
        *lonlat.T, *on_ground(centres + forward * length[:, None] / 2).T
    )
    _, _, half_span = EARTH.inv(*lonlat.T, *on_ground(centres + sideways * wingspan[:, None] / 2).T)

    outlines = shapely.polygons(on_ground(boxes.corners(detections["box"])).round(_DEGREE_DIGITS))
    outlines = shapely.orient_polygons(areas.cut_each_at_antimeridian(outlines))
    columns = {
        "score": detections["score"].round(_SCORE_DIGITS),
        "lon": lonlat[:, 0].round(_DEGREE_DIGITS),
        "lat": lonlat[:, 1].round(_DEGREE_DIGITS),
        "heading_deg": pa.array(np.round(np.round(heading, 1) % 360, 1), mask=~posed),
        "length_m": pa.array(np.round(2 * half_length, 1), mask=~posed),
        "wingspan_m": pa.array(np.round(2 * half_span, 1), mask=~posed),
        "truncated": detections["truncated"].copy(),
        "geometry": shapely.to_wkb(outlines),
    }
    return pa.table(columns, FOUND_SCHEMA)
