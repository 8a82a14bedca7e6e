"""Result folders with exactly the aircraft that a test names, and no search."""

import hashlib
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import shapely

from planespotter.geo import areas, boxes
from planespotter.geo.plane import Plane
from planespotter.results.folder import ResultFolder
from planespotter.results.triage import triage
from planespotter.review.selection import Selection
from planespotter.schemas.columns import FOUND_SCHEMA
from planespotter.schemas.records import SceneResult, Timing
from planespotter.schemas.run import Search, Settings

MIDWAY = Plane(-177.38132, 28.20148)
"""An airport with an IATA code and no neighbours. Places are in metres from it."""


def outline(bounds_m, plane=MIDWAY):
    shape = shapely.transform(shapely.box(*bounds_m), plane.to_lonlat)
    return shapely.orient_polygons(areas.cut_each_at_antimeridian(np.array([shape]))[0])


def plane_at(x, y, size=38.0, score=0.95, heading=90.0, cut=False, height=None, plane=MIDWAY):
    box = boxes.from_centres(np.array([x, y], float), np.array([size, height or size]))
    lon, lat = plane.to_lonlat(np.array([[x, y]], float))[0]
    pose = (None,) * 3 if cut else (heading, size, size * 0.9)
    return dict(
        zip(FOUND_SCHEMA.names, (score, lon, lat, *pose, cut, outline(box, plane).wkb), strict=True)
    )


def scene(name, aircraft=(), day=1, ground=(-500, -500, 500, 500), plane=MIDWAY, **facts):
    """`day` is of May 2024, or None."""
    searched = ground if isinstance(ground, shapely.Geometry) else outline(ground, plane)
    searched = areas.polygons_of(searched)
    ranked = sorted(aircraft, key=lambda row: -row["score"])
    facts = {
        "timing": Timing(day and datetime(2024, 5, day, tzinfo=UTC), source="sat"),
        "fingerprint": hashlib.sha256(name.encode()).hexdigest()[:24],
        "gsd_m": 0.5,
        "smallest_m": 10.0,
        "bands": "1,2,3",
        "searched_km2": areas.area_km2(searched),
        "searched": searched.wkb,
        "aircraft": pa.Table.from_pylist(ranked, FOUND_SCHEMA),
        "reported": len(ranked),
    } | facts
    return SceneResult(f"/archive/{name}", "done", **facts)


def store(out, *scenes, model="first", threshold=0.5):
    """Merge scenes into a folder as one run would, and return all that it then holds."""
    folder, search = ResultFolder.at(str(out)), Search(model=model)
    run = triage(
        folder, [], search, Settings(threshold=threshold, tile_size=512), "keep", False
    ).run
    parts = folder.parts(search.key)
    folder.finish(
        [parts.save_scene(each, False) if each.status == "done" else each for each in scenes], run
    )
    return Selection.of(folder)


def places(table, plane=MIDWAY):
    """Return the rows' places in whole metres, sorted."""
    lonlat = np.column_stack([np.asarray(table[axis], float) for axis in ("lon", "lat")])
    return sorted(map(tuple, plane.to_metres(lonlat).round().astype(int).tolist()))


def corners(bounds_m, plane=MIDWAY):
    return list(map(tuple, plane.to_lonlat(boxes.corners(np.array(bounds_m, float))).tolist()))
