"""An airport's picture, and where its aircraft lie in it."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from PIL import Image

from planespotter.analysis.observations import Look
from planespotter.geo import boxes
from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.results.styles import colour_of
from planespotter.schemas.arrays import Floats

_WIDTH_PX, _MOST_HEIGHT_PX = 1500, 1200
_MARGIN_M, _LEAST_SIZE_M = 70, (500, 220)
_MOST_REACH_M = 3000  # from the thick of the aircraft; any wider, and they would be specks
_SCALE_BARS_M = (50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class Picture:
    frame: NorthUp
    jpeg: str | None
    """In base 64. None if the scenes can no longer be read."""
    marks: list[dict[str, Any]]
    beyond: int
    """The aircraft outside the frame."""
    scale_bar_m: int


def picture_of(look: Look, extent: shapely.Geometry | None, imagery: Imagery) -> Picture | None:
    lonlat = np.column_stack([look.aircraft[axis].to_numpy() for axis in ("lon", "lat")])
    if len(lonlat):
        frame, inside = _framing(lonlat)
    elif extent is not None:
        grounds = shapely.union_all(shapely.from_wkb([entry.geometry for entry in look.scenes]))
        seen = shapely.get_coordinates(shapely.intersection(extent, grounds))
        frame, inside = _framing(seen)[0], np.zeros(0, bool)
    else:
        return None
    pixels, jpeg = imagery.draw(look.scenes[0].acquisition, frame.grid), io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=80)
    marks = [_mark(row, frame) for row in look.aircraft.filter(inside).to_pylist()]
    bar_m = next((each for each in _SCALE_BARS_M if each / frame.gsd_m > _WIDTH_PX / 16), 1000)
    encoded = base64.b64encode(jpeg.getvalue()).decode() if pixels.any() else None
    return Picture(frame, encoded, marks, int((~inside).sum()), bar_m)


def _framing(lonlat: Floats) -> tuple[NorthUp, np.ndarray]:
    """Return a frame round the thickest crowd of points, and which of them it holds."""
    _, cell, crowds = np.unique(lonlat.round(2), axis=0, return_inverse=True, return_counts=True)
    plane = Plane(*lonlat[cell.ravel() == crowds.argmax()].mean(axis=0))
    points = plane.to_metres(lonlat)
    inside = np.hypot(*points.T) <= _MOST_REACH_M
    around = boxes.around(points[inside])
    size_m = np.maximum(boxes.sizes(around) + 2 * _MARGIN_M, _LEAST_SIZE_M)
    gsd_m = max(size_m / [_WIDTH_PX, _MOST_HEIGHT_PX])
    middle = Plane(*plane.to_lonlat(boxes.centres(around)[None])[0])
    width, height = (size_m / gsd_m).round().astype(int).tolist()
    return NorthUp(middle, width, height, float(gsd_m)), inside


def _mark(row: dict[str, Any], frame: NorthUp) -> dict[str, Any]:
    outline = shapely.convex_hull(
        shapely.transform(shapely.from_wkb(row["geometry"]), frame.to_pixels)
    )
    points, nose = shapely.get_coordinates(outline), None
    if row["heading_deg"] is not None:
        angle, middle = np.radians(row["heading_deg"]), boxes.centres(boxes.around(points))
        reach = np.array([[0.5], [0.8]]) * (row["length_m"] or 0) / frame.gsd_m
        nose = _listed(middle + reach * [np.sin(angle), -np.cos(angle)])
    return row | {
        "points": _listed(points),
        "nose": nose,
        "colour": colour_of(row["score"], row["review"]),
    }


def _listed(points: Floats) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
