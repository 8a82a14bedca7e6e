"""Read the cloud mask that a vendor delivered with a scene."""

import re

import numpy as np
import shapely
from affine import Affine

from planespotter.geo.areas import extent_of, in_pixels, merged, on_globe, polygons_of
from planespotter.geo.georeference import Georeference
from planespotter.geo.vectors import read_layers, to_lonlat
from planespotter.raster.lattice import outline
from planespotter.raster.opening import open_raster
from planespotter.schemas.errors import SceneError
from planespotter.storage import stores, uris

_LONGEST_SIDE_PX = 2048
_UDM2_BANDS, _UDM2_CLOUD_BAND = 8, 6
_UDM_CLOUD_BIT = 0b10
_MAXAR_CLOUD = 2  # after 0 for no data and 1 for clear
_TILE = re.compile(r"_R(\d+)C(\d+)(?=\.\w+$)")
_NEARBY_DEG = 2  # no product is this wide


def read_clouds(mask: str, scene: str, georeference: Georeference) -> shapely.Geometry:
    """Return the ground under opaque cloud, in the scene's pixels."""
    if uris.suffix(mask) in uris.RASTER_SUFFIXES:
        return in_pixels(_from_raster(mask), georeference)
    try:
        parts = [
            in_pixels(merged(to_lonlat(layer.geometry)), georeference)
            if layer.crs and (layer.crs.is_geographic or layer.crs.is_projected)
            else _without_crs(shapely.union_all(layer.make_valid()), scene, georeference)
            for layer in read_layers(stores.read_bytes(mask))
        ]
    except ValueError as error:
        raise SceneError(str(error)) from None
    return polygons_of(shapely.union_all(parts))


def _without_crs(
    clouds: shapely.Geometry, scene: str, georeference: Georeference
) -> shapely.Geometry:
    """Airbus gives degrees or the product's map coordinates, or else the whole product's pixels."""
    near = extent_of(georeference).envelope.buffer(_NEARBY_DEG)
    if near.contains(clouds):
        return in_pixels(clouds, georeference)
    frame = shapely.box(0, 0, georeference.width, georeference.height)
    if georeference.grid:
        on_grid = shapely.affinity.affine_transform(
            clouds, (~Affine(*georeference.grid)).to_shapely()
        )
        if on_grid.intersects(frame):
            return on_grid
    origin = np.zeros(2)
    if (tile := _TILE.search(scene)) and tile[0] != "_R1C1":
        with open_raster(_TILE.sub("_R1C1", scene)) as first:
            origin = np.array([int(tile[2]) - 1, int(tile[1]) - 1]) * [first.width, first.height]
    return shapely.transform(clouds, lambda points: points - origin)


def _from_raster(uri: str) -> shapely.MultiPolygon:
    name = uris.base_name(uri).lower()
    with open_raster(uri) as raster:
        georeference = Georeference.of(raster)
        by = -(-max(raster.shape) // _LONGEST_SIDE_PX)
        shape = -(-raster.height // by), -(-raster.width // by)
        udm2 = raster.count == _UDM2_BANDS
        values = raster.read(_UDM2_CLOUD_BAND if udm2 else 1, out_shape=shape)
        grid = Affine.scale(raster.width / shape[1], raster.height / shape[0])
        if "udm" in name and not udm2:
            cloud = values & _UDM_CLOUD_BIT > 0
        elif "-clouds" in name:
            cloud = values == _MAXAR_CLOUD
        else:
            cloud = (values != 0) & (values != raster.nodata)
    return on_globe(outline(cloud, grid), georeference)
