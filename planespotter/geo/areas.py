"""Areas of ground: in a scene's pixels, and on the globe."""

import numpy as np
import shapely
from shapely import Geometry

from planespotter.geo.georeference import EARTH, Georeference
from planespotter.schemas.arrays import Boxes, Floats

_EDGE_POINTS = 32  # along a scene's side, since a straight edge in pixels curves on the globe
_POLE_STEP_DEG = 5
_METRES_PER_DEGREE = 111_200  # within 0.6% anywhere
_STRAIGHT_DEG = 1e-6  # a tenth of a metre


def polygons_of(geometry: Geometry) -> shapely.MultiPolygon:
    """Drop the stray points and lines that overlays leave."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])


def on_globe(area_px: Geometry, georeference: Georeference) -> shapely.MultiPolygon:
    """Return an area in longitude and latitude, wound and cut as RFC 7946 asks."""
    step = max(georeference.width, georeference.height) / _EDGE_POINTS
    area = polygons_of(shapely.transform(shapely.segmentize(area_px, step), georeference.to_lonlat))
    parts = [
        shapely.simplify(cut_at_antimeridian(polygon), _STRAIGHT_DEG) for polygon in area.geoms
    ]
    whole = shapely.make_valid(polygons_of(shapely.GeometryCollection(parts)), method="structure")
    return shapely.orient_polygons(polygons_of(whole))


def extent_of(georeference: Georeference) -> shapely.MultiPolygon:
    return on_globe(shapely.box(0, 0, georeference.width, georeference.height), georeference)


def cut_at_antimeridian(polygon: shapely.Polygon) -> Geometry:
    """Split a polygon whose longitudes jump, and close one that rings a pole over that pole."""
    west, _, east, _ = polygon.bounds
    if east - west < 180:
        return polygon
    holes = [_unwrapped(ring) for ring in polygon.interiors]
    return (
        shapely.difference(_unwrapped(polygon.exterior), shapely.union_all(holes))
        if holes
        else _unwrapped(polygon.exterior)
    )


def _unwrapped(ring: shapely.LinearRing) -> Geometry:
    lon, lat = shapely.get_coordinates(ring).T
    lon = np.unwrap(lon, period=360)
    if abs(lon[-1] - lon[0]) > 180:
        pole = np.copysign(90, lat[0])
        lon, lat = np.append(lon, [lon[-1], lon[0]]), np.append(lat, [pole, pole])
    turns = [
        shapely.make_valid(shapely.Polygon(np.column_stack([lon + shift, lat])))
        for shift in (-360, 0, 360)
    ]
    return polygons_of(
        shapely.intersection(shapely.union_all(turns), shapely.box(-180, -90, 180, 90))
    )


def in_pixels(area: Geometry, georeference: Georeference) -> Geometry:
    """Return the part of an area on the globe that lies on a scene, in the scene's pixels."""
    frame = shapely.box(0, 0, georeference.width, georeference.height)
    margin = max(georeference.width, georeference.height) / _EDGE_POINTS
    # Far from a scene its projection breaks down, so only what is near it is projected.
    near = polygons_of(
        shapely.intersection(area, on_globe(frame.buffer(margin, join_style="mitre"), georeference))
    )
    if near.is_empty:
        return near
    west, south, east, north = near.bounds
    near = shapely.segmentize(
        near, min(max(east - west, north - south) / _EDGE_POINTS, _POLE_STEP_DEG)
    )
    parts = shapely.make_valid(shapely.get_parts(shapely.transform(near, georeference.to_pixels)))
    return polygons_of(shapely.intersection(shapely.union_all(parts), frame))


def area_km2(area: shapely.MultiPolygon) -> float:
    """Return the area on the ellipsoid of what `on_globe` returned."""
    return abs(float(EARTH.geometry_area_perimeter(area)[0])) / 1e6


def long_sides_m(bounds: Boxes) -> Floats:
    """Return the longer of each small shape's extents, east to west and north to south."""
    west, south, east, north = bounds.T
    across = np.where(east - west > 180, 0, east - west) * np.cos(np.radians(south))
    return np.maximum(across, north - south) * _METRES_PER_DEGREE


def cut_each_at_antimeridian(shapes: np.ndarray) -> np.ndarray:
    west, _, east, _ = shapely.bounds(shapes).T
    for index in np.flatnonzero(east - west > 180):
        shapes[index] = shapely.union_all(
            [cut_at_antimeridian(part) for part in polygons_of(shapes[index]).geoms]
        )
    return shapes


def merged(shapes: np.ndarray) -> shapely.MultiPolygon:
    """Return the ground that polygons cover, with any drawn past 180 degrees brought back."""
    area = polygons_of(shapely.union_all(shapely.make_valid(shapes)))
    if area.is_empty or max(np.abs(area.bounds)) <= 180:
        return area
    turns = [
        shapely.transform(area, lambda points, by=shift: points + [by, 0])
        for shift in (-360, 0, 360)
    ]
    return polygons_of(
        shapely.intersection(shapely.union_all(turns), shapely.box(-180, -90, 180, 90))
    )
