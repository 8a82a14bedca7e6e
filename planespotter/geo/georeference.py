"""Between a raster's pixels and longitude and latitude."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
import pyproj
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader, MemoryFile
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer

from planespotter.schemas.arrays import Floats
from planespotter.schemas.errors import UnsuitableSceneError

EARTH = pyproj.Geod(ellps="WGS84")
LONLAT = "OGC:CRS84"
_MIN_GCPS = 3
_MIN_PIXEL_M = 0.002
_RPC_ERROR_PX = 0.01


@lru_cache(maxsize=64)
def transformer(crs: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(crs, LONLAT, always_xy=True)


def parse_crs(text: str) -> str:
    """Read a CRS as a code, WKT, a PROJ string or a name. Raises ValueError."""
    text = re.sub(r"^(epsg|esri)[\s:_-]*(?=\d)", r"\1:", text.strip().strip("\"'"), flags=re.I)
    try:
        crs = pyproj.CRS(text)
    except pyproj.exceptions.CRSError:
        try:  # GDAL also reads the keyword form of ArcInfo's .prj
            crs = pyproj.CRS(_from_arcinfo(text))
        except RasterioError, pyproj.exceptions.CRSError:
            raise ValueError("not a known CRS") from None
    return crs.to_string()


def _from_arcinfo(text: str) -> Any:
    grid = b"ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0\n"
    folder = uuid.uuid4().hex
    with (
        MemoryFile(text.encode(), folder, "crs.prj"),
        MemoryFile(grid, folder, "crs.asc") as file,
        file.open() as raster,
    ):
        return raster.crs


def _apply(grid: Affine, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    return grid.a * x + grid.b * y + grid.c, grid.d * x + grid.e * y + grid.f


@dataclass(frozen=True)
class Georeference:
    """Places pixels by a grid, or else by ground control points, or else by a sensor model."""

    crs: str
    width: int
    height: int
    grid: tuple[float, ...] | None = None
    gcps: tuple[tuple[float, float, float, float], ...] = ()
    rpcs: dict[str, Any] | None = None

    @classmethod
    def of(cls, raster: DatasetReader, fallback_crs: Iterable[str | None] = ()) -> Self:
        """Place a raster by its own CRS, or by the first fallback that puts it on Earth."""
        size = raster.width, raster.height
        gridded = not raster.transform.is_identity and not raster.transform.is_degenerate
        gcps, gcp_crs = raster.gcps
        points = tuple((each.row, each.col, each.x, each.y) for each in gcps)
        if raster.rpcs and not (gridded and raster.crs):
            # Ahead of GCPs, which beside RPCs are only the four rough corners.
            return cls(LONLAT, *size, rpcs=raster.rpcs.to_dict())
        if not gridded and len(gcps) < _MIN_GCPS:
            raise UnsuitableSceneError(
                "no georeferencing: no grid, GCPs or RPCs. Add a world file and --crs."
            )
        gridded = gridded and bool(raster.crs or not gcp_crs or len(gcps) < _MIN_GCPS)
        own = raster.crs if gridded else gcp_crs
        fault = "no georeferencing: it has coordinates but no CRS."
        for crs in filter(None, chain([own and own.to_wkt()], fallback_crs)):
            place = (
                cls(crs, *size, tuple(raster.transform)[:6])
                if gridded
                else cls(crs, *size, gcps=points)
            )
            try:
                place.pixel_size_m()
            except UnsuitableSceneError as error:
                fault = str(error)
            else:
                return place
        raise UnsuitableSceneError(f"{fault} Name the right one with --crs.")

    @property
    def method(self) -> str:
        if self.rpcs:
            return (
                f"placed by its RPCs, assuming ground at their mean height of {self._height_m:g} m"
            )
        return (
            f"placed by {len(self.gcps)} GCPs, ignoring height"
            if self.gcps
            else "placed by its grid"
        )

    @property
    def _height_m(self) -> float:
        return float(self.rpcs["height_off"]) if self.rpcs else 0.0

    def to_lonlat(self, points_px: Floats) -> Floats:
        """Take ... x (column, row) to ... x (longitude, latitude), longitudes within +-180."""
        lon, lat = transformer(self.crs).transform(*self._to_map(*points_px.reshape(-1, 2).T))
        with np.errstate(invalid="ignore"):  # points off the Earth are infinite
            lon = np.where(np.abs(lon) > 180, (np.asarray(lon) + 180) % 360 - 180, lon)
        return np.column_stack([lon, lat]).reshape(points_px.shape)

    def to_pixels(self, lonlat: Floats) -> Floats:
        x, y = transformer(self.crs).transform(lonlat[:, 0], lonlat[:, 1], direction="INVERSE")
        if pyproj.CRS(self.crs).is_geographic:  # a grid in degrees may run past 180
            middle, _ = self._to_map(np.array([self.width / 2]), np.array([self.height / 2]))
            x = middle + (x - middle + 180) % 360 - 180
        if self.grid:
            return np.column_stack(_apply(~Affine(*self.grid), x, y))
        with self._model() as model:
            rows, columns = model.rowcol(
                x, y, np.full(len(x), self._height_m), op=lambda each: each
            )
        return np.column_stack([columns, rows])

    def pixel_size_m(self) -> tuple[float, float]:
        """Return the ground that the central pixel covers, along a row and down a column."""
        steps = np.array([[0, 0], [0, 0], [1, 0], [0, 1]]) + [self.width / 2, self.height / 2]
        try:
            lonlat = self.to_lonlat(steps)
        except pyproj.exceptions.ProjError:
            raise UnsuitableSceneError(
                "no georeferencing: its CRS is not tied to the Earth."
            ) from None
        _, _, (across, down) = EARTH.inv(*lonlat[:2].T, *lonlat[2:].T)
        if not (across > _MIN_PIXEL_M and down > _MIN_PIXEL_M):
            raise UnsuitableSceneError(
                "its coordinates lie off the Earth, or its pixels measure under 2 mm, "
                "so its CRS must be wrong."
            )
        return float(across), float(down)

    def _to_map(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        if self.grid:
            return _apply(Affine(*self.grid), columns, rows)
        if not len(rows):
            return columns, rows
        with self._model() as model:
            x, y = model.xy(rows, columns, np.full(len(rows), self._height_m), offset="ul")
        return np.asarray(x), np.asarray(y)

    def _model(self) -> Any:
        if self.rpcs:
            return RPCTransformer(RPC(**self.rpcs), RPC_PIXEL_ERROR_THRESHOLD=_RPC_ERROR_PX)
        return GCPTransformer([GroundControlPoint(*each) for each in self.gcps])
