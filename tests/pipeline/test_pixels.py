"""The pixels that the model sees, in scenes that are not tidy."""

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.enums import Resampling

import planespotter
from planespotter.geo.windows import Rect
from planespotter.raster.reader import Reader
from planespotter.raster.stretch import CONTEXT_PX
from planespotter.training.synthetic.airport import CRS, GRID
from tests.kit.scenes import command, nearest_m, noise, plan_of, rows, write_scene

SURROUNDINGS = {
    "farmland": ((70, 90, 55), 9),
    "sea": ((18, 36, 52), 1.2),
    "snow": ((235, 238, 242), 4),
}
GRID_1_M = GRID @ Affine.scale(2)


def small_airport_in(surroundings, airport, side=3600):
    colour, spread = SURROUNDINGS[surroundings]
    grain = np.random.default_rng(0).normal(0, spread, (side // 8, side // 8, 1))
    pixels = (colour + grain).clip(1, 254).astype(np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    pixels[1580:1700, 1600:2000] = airport.pixels[180:420:2, 80:880:2]
    return pixels


@pytest.mark.parametrize("surroundings", SURROUNDINGS)
@pytest.mark.parametrize("driver", ["GTiff", "COG"])
def test_a_small_airport_in_a_large_16_bit_scene_is_not_clipped(
    airport, tmp_path, surroundings, driver
):
    pixels = small_airport_in(surroundings, airport).astype(np.uint16) * 6 + 150
    found = planespotter.detect(
        write_scene(tmp_path / "a.tif", pixels, transform=GRID_1_M, driver=driver, compress="none")
    )
    assert len(found) == 5


@pytest.fixture(scope="module")
def at_sea(airport, tmp_path_factory):
    pixels = small_airport_in("sea", airport, 2400).astype(np.uint16) * 6 + 150
    plan = plan_of(
        write_scene(
            tmp_path_factory.mktemp("sea") / "a.tif", pixels, transform=GRID_1_M, tiled=True
        )
    )
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        return plan, reader.read(plan.level, plan.level.frame)


@settings(max_examples=25)
@given(st.integers(1300, 2100), st.integers(1300, 1900), st.integers(1, 300), st.integers(1, 300))
def test_tones_do_not_depend_on_the_window(at_sea, left, top, width, height):
    (plan, whole), rect = at_sea, Rect(left, top, left + width, top + height)
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        part = reader.read(plan.level, rect.grown(CONTEXT_PX)).cut(rect)
    assert np.abs(part.astype(int) - whole.cut(rect)).max() <= 1


@pytest.mark.parametrize("gsd_m", [0.3, 0.5, 0.6])
def test_a_white_collar_cuts_aircraft_as_a_black_one_does(airport, tmp_path, gsd_m):
    found = []
    for fill in (0, 255):
        pixels = airport.pixels.clip(1, 250)
        pixels[:282] = pixels[:, 1095:] = fill
        found.append(
            planespotter.detect(
                write_scene(tmp_path / "a.tif", pixels, transform=GRID @ Affine.scale(gsd_m / 0.5))
            )
        )
    black, white = found
    assert black.truncated.sum() >= 3
    assert white[["score", "truncated"]].equals(black[["score", "truncated"]])


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("quick", [False, True])
def test_stale_overviews_are_not_trusted(airport, tmp_path, external, quick):
    grid = GRID @ Affine.scale(0.6)
    scene = write_scene(
        tmp_path / "a.tif",
        np.full_like(airport.pixels, 90) + noise(1280) // 40,
        transform=grid,
        tiled=True,
    )
    with rasterio.Env(TIFF_USE_OVR=external), rasterio.open(scene, "r+") as raster:
        raster.build_overviews([2, 4], Resampling.average)
    with rasterio.open(scene, "r+") as raster:
        raster.write(airport.pixels.transpose(2, 0, 1))
    clean = planespotter.detect(
        write_scene(tmp_path / "b.tif", airport.pixels, transform=grid), quick=quick
    )
    assert len(clean) >= 12
    assert planespotter.detect(scene, quick=quick).score.equals(clean.score)


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("a.png", "PNG"),
        ("a.jpg", "JPEG"),
        ("a.jp2", "JP2OpenJPEG"),
        ("a.img", "HFA"),
        ("a.bil", "EHdr"),
        ("a.bsq", "ENVI"),
        ("a.ntf", "NITF"),
    ],
)
def test_a_truncated_file_fails(airport_file, tmp_path, name, driver):
    rasterio.shutil.copy(airport_file, file := tmp_path / name, driver=driver)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    command("detect", file, "-o", tmp_path / "out")
    assert list(rows(tmp_path / "out", "scenes").status) == ["failed"]


ARCINFO = (
    "Projection    UTM\nZone          31\nDatum         WGS84\nUnits         METERS\nParameters\n"
)


@pytest.mark.parametrize(
    "text",
    [
        pyproj.CRS(CRS).to_wkt("WKT1_ESRI"),
        pyproj.CRS(CRS).to_wkt(pretty=True),
        "epsg 32631\r\n",
        ARCINFO,
    ],
)
def test_a_prj_file_places_a_scene_from_beside_it_or_as_the_option(
    airport, airport_file, tmp_path, text
):
    scene = write_scene(
        tmp_path / "a.tif",
        airport.pixels[200:400, :600],
        crs=None,
        transform=GRID @ Affine.translation(0, 200),
    )
    (tmp_path / "other.prj").write_text(text)
    named = planespotter.detect(scene, crs=tmp_path / "other.prj")
    (tmp_path / "other.prj").rename(tmp_path / "a.PRJ")
    assert planespotter.detect(scene, crs="EPSG:32601").equals(named)
    assert nearest_m(named[["lon", "lat"]].to_numpy(), planespotter.detect(airport_file)).max() < 2


@pytest.mark.parametrize("own", ["EPSG:4326", 'LOCAL_CS["unknown",UNIT["metre",1]]'])
def test_the_crs_option_serves_a_scene_whose_own_cannot_place_it(airport, tmp_path, own):
    assert (
        len(planespotter.detect(write_scene(tmp_path / "a.tif", airport.pixels, crs=own), crs=CRS))
        == 22
    )


def test_every_raster_in_a_folder_gets_a_row(airport_file, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, driver in (("a_20240501.gpkg", "GPKG"), ("b_20240601.mbtiles", "MBTiles")):
        rasterio.shutil.copy(airport_file, folder / name, driver=driver)
    (folder / "c.ecw").write_text("a format that GDAL lacks")
    for _ in range(2):  # the second finds a vector GeoPackage in it too
        assert command("detect", folder, "-o", folder / "out").exit_code == 3
    scenes = rows(folder / "out", "scenes")
    assert list(scenes.status) == ["done", "done", "failed"]
    assert scenes.aircraft[:2].min() >= 20
