"""Join a scene's blocks, and put its aircraft and its searched ground on the globe."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely

from planespotter.detection.appearance import hex_colours
from planespotter.detection.block import BlockResult
from planespotter.detection.cloud import survey
from planespotter.detection.plan import Recall, ScenePlan
from planespotter.detection.rescoring import suppress_and_rescore
from planespotter.geo import areas, boxes
from planespotter.geo.georeference import EARTH, Georeference
from planespotter.geo.windows import Rect
from planespotter.raster.clouds import read_clouds
from planespotter.raster.coverage import tidy
from planespotter.schemas.arrays import Floats
from planespotter.schemas.columns import FOUND_SCHEMA
from planespotter.schemas.errors import SceneError, UnsuitableSceneError
from planespotter.schemas.kinds import KINDS
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import BlockFindings, Detections, Findings, Scene, SceneResult

_DEGREE_DIGITS = 7  # a centimetre
_SCORE_DIGITS = 4


def merge_blocks(
    results: Iterable[BlockResult], options: DetectOptions, recall: Recall | None = None
) -> SceneResult:
    """Return a scene's result. One unreadable block fails it, or it would be undercounted."""
    by_core = {each.block.core: each for each in results}  # a runner may repeat work
    blocks = [by_core[core] for core in sorted(by_core)]
    if unsearched := [each for each in blocks if each.findings is None]:
        return unsearched[0].block.result
    result, plan = blocks[0].block.result, blocks[0].block.plan
    assert plan  # or it would have no findings
    findings = _findings(
        {each.block.core: each.findings for each in blocks if each.findings},
        result.scene,
        plan,
        options,
    )
    earlier = recall(plan.raster.fingerprint) if recall and plan.wanted_px is not None else None
    if earlier and earlier.cache_key == options.cache_key.digest:
        findings = _extended(earlier, findings, options.area is None)
    if not findings.searched_km2 and not findings.cloud_share:
        where = "" if plan.wanted_px is None else " in the area of interest"
        blank = UnsuitableSceneError(f"no valid pixels{where}.")
        return replace(result, outside_area=bool(where)).refused(blank)
    return replace(result, state="searched", findings=findings)


def _findings(
    by_core: Mapping[Rect, BlockFindings], scene: Scene, plan: ScenePlan, options: DetectOptions
) -> Findings:
    blocks = by_core.values()
    scale, georeference = np.array(plan.level.scale), plan.raster.georeference
    frame = shapely.box(0, 0, georeference.width, georeference.height)
    wanted = frame if plan.wanted_px is None else plan.wanted_px
    imaged = tidy(shapely.union_all(shapely.from_wkb([block.imaged for block in blocks])))
    imaged = areas.polygons_of(
        shapely.intersection(shapely.transform(imaged, lambda px: px * scale), wanted)
    )

    detections = np.concatenate([block.detections for block in blocks])
    detections = suppress_and_rescore(detections, frame.bounds[2:] / scale, options.description)
    detections = detections[
        shapely.intersects_xy(wanted, *(boxes.centres(detections["box"]) * scale).T)
    ]

    notes = [] if georeference.grid else [georeference.method]
    clear, cloud_share = imaged, None
    if scene.cloud_mask and not imaged.is_empty:
        try:
            clear = shapely.difference(
                imaged, read_clouds(scene.cloud_mask, scene.uri, georeference)
            )
            cloud_share = round(1 - clear.area / imaged.area, 4)
        except SceneError as error:
            notes.append(f"cloud is unknown, as its mask is unusable: {error}")
    searched = areas.on_globe(clear, georeference)
    cloud, surfaces = survey(by_core, detections, plan, options)
    return Findings(
        locate(detections, scale, georeference),
        searched.wkb,
        round(areas.area_km2(searched), 6),
        plan.smallest_m,
        options.cache_key.digest,
        options.description.identity,
        "; ".join(notes) or None,
        cloud_share,
        _digest([block.checksum for block in blocks]),
        None if plan.wanted_px is None else areas.on_globe(wanted, georeference).wkb,
        cloud if cloud_share is None else None,
        surfaces,
    )


def _extended(earlier: Findings, more: Findings, now_whole: bool) -> Findings:
    """Join the findings on two areas of one scene."""
    if earlier.area is None:  # another run has meanwhile searched all of it
        return earlier
    # An area owns the aircraft centred in it, so each is in one table unless runs overlapped.
    lon, lat = (more.aircraft[axis].to_numpy() for axis in ("lon", "lat"))
    known = set(zip(*(earlier.aircraft[axis].to_pylist() for axis in ("lon", "lat")), strict=True))
    new = more.aircraft.filter(
        np.array([place not in known for place in zip(lon, lat, strict=True)], bool)
    )
    searched, area = (
        shapely.orient_polygons(
            areas.merged(shapely.from_wkb([getattr(each, name) for each in (earlier, more)]))
        )
        for name in ("searched", "area")
    )
    shares = [each.cloud_share for each in (earlier, more) if each.cloud_share is not None]
    sizes = [
        shapely.from_wkb(each.area).area for each in (earlier, more) if each.cloud_share is not None
    ]
    return replace(
        more,
        aircraft=pa.concat_tables([earlier.aircraft, new]).sort_by([("score", "descending")]),
        searched=searched.wkb,
        searched_km2=round(areas.area_km2(searched), 6),
        cloud_share=round(float(np.average(shares, weights=sizes)), 4) if shares else None,
        pixel_digest=_digest([earlier.pixel_digest, more.pixel_digest]),
        cloud=more.cloud and areas.merged(shapely.from_wkb([earlier.cloud, more.cloud])).wkb,
        area=None if now_whole else area.wkb,
    )


def _digest(parts: Sequence[object]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def locate(detections: Detections, scale: Floats, georeference: Georeference) -> pa.Table:
    """Measure detections on the ellipsoid, which serves any CRS, rotation or pixel shape."""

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
        "kind": pa.array(KINDS).take(
            pa.array(detections["kind"].copy(), mask=detections["kind"] < 0)
        ),
        "colour": hex_colours(detections["colours"][:, 0]),
        "ground_colour": hex_colours(detections["colours"][:, 1]),
        "truncated": detections["truncated"].copy(),
        "geometry": shapely.to_wkb(outlines),
    }
    return pa.table(columns, FOUND_SCHEMA)
