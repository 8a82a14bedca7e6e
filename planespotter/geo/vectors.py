"""Read users' and vendors' vector files, in any format and CRS."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

import numpy as np
import shapely

from planespotter.geo.areas import cut_each_at_antimeridian, merged
from planespotter.geo.georeference import LONLAT
from planespotter.schemas.errors import UsageError

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries

_EDGE_POINTS = 256  # round a shape, since an edge that is straight on a map curves on the globe
_MIN_EDGE_STEP = 100
_ZIPPED_VECTOR = re.compile(r".*\.(gdb(?=/)|(shp|kml|gpkg|geojson|json|gml|tab|fgb)$)", re.I)


def read_shapes(file: Path | bytes, *columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return every layer's geometries in longitude and latitude, and columns x features of text.

    Each of `columns` lists names in lower case, and the first that holds any text gives it.
    Raises ValueError with the cause.
    """
    shapes, texts = [np.empty(0, object)], [np.empty((len(columns), 0), object)]
    for layer in read_layers(file):
        shapes.append(to_lonlat(layer.geometry))
        columns_text = np.array([column_text(layer, names) for names in columns], object)
        texts.append(columns_text.reshape(len(columns), len(layer)))
    return np.concatenate(shapes), np.concatenate(texts, axis=1)


def column_text(layer: GeoDataFrame, names: Sequence[str]) -> np.ndarray:
    text, present = np.full(len(layer), "", object), {each.lower(): each for each in layer.columns}
    for name in (name for name in names if name in present):
        column = layer[present[name]].astype("string").fillna("").str.strip().to_numpy(object)
        text = np.where(text == "", column, text)
    return text


def read_layers(file: Path | bytes) -> list[GeoDataFrame]:
    """Return the features that have a geometry, layer by layer. Raises ValueError."""
    drawn = (layer[~(layer.geometry.isna() | layer.geometry.is_empty)] for layer in _layers(file))
    return [
        layer.set_geometry(layer.force_2d().rename(layer.geometry.name))
        for layer in drawn
        if len(layer)
    ]


def _layers(file: Path | bytes) -> list[GeoDataFrame]:
    import geopandas  # slow to import, and most runs have no vector input
    import pyogrio

    try:
        with warnings.catch_warnings(action="ignore"):
            if isinstance(file, Path) and file.suffix.lower() in (".parquet", ".geoparquet"):
                return [geopandas.read_parquet(file)]
            if isinstance(file, Path) and file.suffix.lower() in (".wkt", ".txt"):
                srid, _, text = file.read_text("utf-8-sig").rpartition(";")
                crs = srid.replace("SRID=", "EPSG:") or LONLAT
                return [geopandas.GeoDataFrame(geometry=[shapely.from_wkt(text)], crs=crs)]
            return [
                _named(_as_text_is_meant(geopandas.read_file(source, layer=name), file), name)
                for source in _sources(file)
                for name, kind in pyogrio.list_layers(source)
                if kind
            ]
    except (RuntimeError, OSError, BadZipFile, shapely.errors.GEOSException) as error:
        raise ValueError(
            f"not a vector file that GDAL reads: {str(error).partition(';')[0]}"
        ) from None


def _named(layer: GeoDataFrame, name: str) -> GeoDataFrame:
    layer.attrs["name"] = name
    return layer


def _as_text_is_meant(layer: GeoDataFrame, file: Path | bytes) -> GeoDataFrame:
    """A CSV cannot name a CRS, and by custom holds longitudes and latitudes."""
    plain = isinstance(file, Path) and file.suffix.lower() == ".csv" and layer.crs is None
    return layer.set_crs(LONLAT) if plain else layer


def _sources(file: Path | bytes) -> list[Path | bytes | str]:
    """Return the file, or the vector files at any depth in a .zip or .kmz."""
    if isinstance(file, bytes) or file.suffix.lower() not in (".zip", ".kmz"):
        return [file]
    with ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    inside = {found[0] for name in names if (found := _ZIPPED_VECTOR.match(name))}
    return [f"/vsizip/{{{file}}}/{name}" for name in sorted(inside)]


def to_lonlat(shapes: GeoSeries) -> np.ndarray:
    crs = shapes.crs
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise ValueError("it names no CRS. Save it again with one; a shapefile needs its .prj.")
    if crs.is_projected:
        shapes = shapes.segmentize(
            np.maximum(shapes.length / _EDGE_POINTS, _MIN_EDGE_STEP).to_numpy()
        )
    lonlat = np.array(shapes.to_crs(LONLAT), object)
    if not (np.abs(shapely.total_bounds(lonlat)) <= [360, 90, 360, 90]).all():
        raise ValueError(
            f"its coordinates do not fit its CRS, {crs.name}. Save it again with the right one."
        )
    return cut_each_at_antimeridian(lonlat) if crs.is_projected else lonlat


def enclosed(shapes: np.ndarray) -> np.ndarray:
    """Turn closed lines, which is how CAD programs and GPS units save an area, into polygons."""
    closed = shapely.is_closed(shapes)
    return (
        np.where(closed, shapely.build_area(shapely.node(shapes)), shapes)
        if closed.any()
        else shapes
    )


def read_aoi(file: Path) -> shapely.MultiPolygon:
    try:
        area = merged(enclosed(read_shapes(file)[0]))
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    if area.is_empty:
        raise UsageError(f"{file}: it has no polygons. Buffer points or lines into areas first.")
    return area
