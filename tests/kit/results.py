"""Result folders with exactly the aircraft that a test names, and no search."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import shapely

from planespotter.catalog.listing import scene_at
from planespotter.geo import areas, boxes
from planespotter.geo.plane import Plane
from planespotter.results.folder import ResultFolder
from planespotter.review.selection import Selection
from planespotter.schemas.columns import FOUND_SCHEMA
from planespotter.schemas.records import Findings, Header, SceneResult, Timing
from planespotter.schemas.run import CacheKey, RecordedOptions, RunRecord

MIDWAY = Plane(-177.38132, 28.20148)
"""An airport with an IATA code and no neighbours. Places are in metres from it."""


def outline(bounds_m, plane=MIDWAY):
    shape = shapely.transform(shapely.box(*bounds_m), plane.to_lonlat)
    return shapely.orient_polygons(areas.cut_each_at_antimeridian(np.array([shape]))[0])


def plane_at(
    x, y, size=38.0, score=0.95, heading=90.0, cut=False, height=None, plane=MIDWAY, **more
):
    box = boxes.from_centres(np.array([x, y], float), np.array([size, height or size]))
    lon, lat = plane.to_lonlat(np.array([[x, y]], float))[0]
    pose = {} if cut else {"heading_deg": heading, "length_m": size, "wingspan_m": size * 0.9}
    row = {
        "score": score,
        "lon": lon,
        "lat": lat,
        "truncated": cut,
        "geometry": outline(box, plane).wkb,
    }
    return row | pose | more


def scene(name, aircraft=(), day=1, ground=(-500, -500, 500, 500), plane=MIDWAY, **facts):
    """`day` counts from 1 May 2024, or is None."""
    searched = ground if isinstance(ground, shapely.Geometry) else outline(ground, plane)
    searched = areas.polygons_of(searched)
    ranked = sorted(aircraft, key=lambda row: -row["score"])
    timing = facts.pop(
        "timing", Timing(day and datetime(2024, 4, 30, tzinfo=UTC) + timedelta(day), source="sat")
    )
    fingerprint = facts.pop("fingerprint", hashlib.sha256(name.encode()).hexdigest()[:24])
    header = Header(facts.pop("gsd_m", 0.5), facts.pop("frame", searched).wkb, fingerprint, "1,2,3")
    facts = {
        "smallest_m": 10.0,
        "searched_km2": areas.area_km2(searched),
        "cache_key": "",
        "model": "first",
    } | facts
    findings = Findings(pa.Table.from_pylist(ranked, FOUND_SCHEMA), searched.wkb, **facts)
    return SceneResult(scene_at(f"/archive/{name}"), "searched", timing, header, findings)


def unsearched(name, state, reason, **more):
    return SceneResult(scene_at(f"/archive/{name}"), state, reason=reason, **more)


def store(out, *scenes, model="first", threshold=0.5):
    """Merge scenes into a folder as one run would, and return all that it then holds."""
    folder, key, now = ResultFolder.at(str(out)), CacheKey(model=model), datetime.now(UTC)
    settings = RecordedOptions(threshold=threshold, tile_size=512)
    run = RunRecord(
        planespotter="0",
        id=f"{now:%H%M%S.%f}",
        model=model,
        search=key,
        settings=settings,
        started=now,
    )
    keyed = (
        replace(
            each,
            findings=each.findings and replace(each.findings, cache_key=key.digest, model=model),
        )
        for each in scenes
    )
    folder.finish([folder.store(each, run) for each in keyed], run)
    return Selection.of(folder)


def places(table, plane=MIDWAY):
    """Return the rows' places in whole metres, sorted."""
    lonlat = np.column_stack([np.asarray(table[axis], float) for axis in ("lon", "lat")])
    return sorted(map(tuple, plane.to_metres(lonlat).round().astype(int).tolist()))


def corners(bounds_m, plane=MIDWAY):
    return list(map(tuple, plane.to_lonlat(boxes.corners(np.array(bounds_m, float))).tolist()))
