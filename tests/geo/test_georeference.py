import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from planespotter.geo.areas import area_km2, in_pixels, on_globe
from planespotter.geo.georeference import EARTH, Georeference
from tests.kit.scenes import noise, plan_of, result_of, write_scene

# A CRS, a point in it, and its units to the metre there.
PLACES = [
    ("EPSG:32631", 450_000, 5_000_000, 1),
    ("EPSG:32760", 819_400, 8_140_000, 1),
    ("EPSG:4326", -73.78, 40.64, 1e-5),
    ("EPSG:4326", 179.998, -16.0, 1e-5),
    ("EPSG:3857", 1_720_000, 14_500_000, 4.9),
    ("EPSG:2263", 1_045_000, 173_000, 3.28),
    ("EPSG:2193", 1_760_000, 5_902_000, 1),
    ("EPSG:3031", -100, 100, 1),
    ("EPSG:3413", 0, -2_000_000, 1),
]


@st.composite
def grids(draw):
    crs, x, y, unit = draw(st.sampled_from(PLACES))
    across, down = draw(st.floats(0.3, 3)), draw(st.floats(0.3, 3)) * draw(st.sampled_from([1, -1]))
    grid = (
        Affine.translation(x, y)
        @ Affine.rotation(draw(st.floats(0, 360)))
        @ Affine.scale(across * unit, down * unit)
    )
    with rasterio.MemoryFile() as file:
        file.open(
            driver="GTiff",
            width=1000,
            height=800,
            count=1,
            dtype="uint8",
            crs=crs,
            transform=grid,
            sparse_ok=True,
        ).close()
        with file.open() as raster:
            return Georeference.of(raster), crs, grid


@given(grids(), st.floats(0, 1000), st.floats(0, 800))
def test_positions_agree_with_gdal_and_invert(placed, column, row):
    georeference, crs, grid = placed
    x, y = grid @ (column, row)
    (lon,), (lat,) = rasterio.warp.transform(crs, "EPSG:4326", [x], [y])
    lonlat = georeference.to_lonlat(np.array([[column, row]]))
    assert abs(lonlat[0, 0]) <= 180
    assert EARTH.inv(lon, lat, *lonlat[0])[2] < min(georeference.pixel_size_m())
    assert georeference.to_pixels(lonlat)[0] == pytest.approx([column, row], abs=0.05)


@given(grids())
def test_a_footprint_is_valid_and_maps_back(placed):
    georeference, _, _ = placed
    frame = shapely.box(0, 0, 1000, 800).difference(shapely.box(600, 500, 700, 600))
    footprint = on_globe(frame, georeference)
    assert footprint.is_valid
    assert in_pixels(footprint, georeference).area == pytest.approx(frame.area, rel=0.02)
    if "Geographic" not in georeference.crs and not georeference.crs.startswith("GEOG"):
        assert area_km2(footprint) == pytest.approx(
            frame.area * np.prod(georeference.pixel_size_m()) / 1e6, rel=0.02
        )


def test_crs_serves_only_files_that_lack_one(tmp_path):
    bare = write_scene(tmp_path / "bare.tif", noise(), crs=None)
    assert "--crs" in result_of(bare).reason
    assert result_of(bare, crs="EPSG:32631").header.gsd_m == pytest.approx(0.5, rel=0.01)
    placed = plan_of(write_scene(tmp_path / "placed.tif", noise()), crs="EPSG:32601")
    assert placed.raster.georeference.to_lonlat(np.zeros(2))[0] == pytest.approx(3)


def test_metres_taken_for_degrees_are_refused(tmp_path):
    result = result_of(write_scene(tmp_path / "wrong.tif", noise(), crs="EPSG:4326"))
    assert (result.state, "off the Earth" in result.reason) == ("unsuitable", True)
