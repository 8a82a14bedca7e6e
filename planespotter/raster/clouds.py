"""Read the cloud mask that a vendor delivered with a scene."""

import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes

from planespotter.geo.areas import merged, on_globe
from planespotter.geo.georeference import Georeference
from planespotter.geo.vectors import read_shapes
from planespotter.raster.opening import open_raster
from planespotter.schemas.errors import SceneError
from planespotter.storage import uris

_LONGEST_SIDE_PX = 2048
_UDM2_BANDS, _UDM2_CLOUD_BAND = 8, 6
_UDM_CLOUD_BIT = 0b10
_MAXAR_CLOUD = 2  # after 0 for no data and 1 for clear


def read_clouds(uri: str) -> shapely.MultiPolygon:
    """Return the ground under opaque cloud, in longitude and latitude."""
    if uris.suffix(uri) not in uris.RASTER_SUFFIXES:
        try:
            return merged(read_shapes(uris.read_bytes(uri))[0])
        except ValueError as error:
            raise SceneError(str(error)) from None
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
        parts = [
            shapely.geometry.shape(part)
            for part, _ in shapes(cloud.astype(np.uint8), cloud, transform=grid)
        ]
    return on_globe(shapely.MultiPolygon(parts), georeference)
