"""Scenes that cannot be searched get a status and a true reason."""

import os
import struct

import cv2
import numpy as np
import pytest
from affine import Affine

from planespotter.training.synthetic.airport import GRID
from tests.kit.scenes import noise, plan_of, result_of, write_scene


def vrt(*sources, side=64):
    listed = "".join(
        f'<SimpleSource><SourceFilename relativeToVRT="1">{each}</SourceFilename></SimpleSource>'
        for each in sources
    )
    return (
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>EPSG:32631</SRS>'
        "<GeoTransform>500000, 0.5, 0, 55000, 0, -0.5</GeoTransform>"
        f'<VRTRasterBand dataType="Byte" band="1">{listed}</VRTRasterBand></VRTDataset>'
    )


def hills():
    return cv2.resize(noise(8, 1, np.float32), (256, 256), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    ("pixels", "profile", "cause"),
    [
        (noise(), {"transform": GRID @ Affine.scale(20)}, "pixels are 10.0 m"),
        (noise(), {"transform": None, "crs": None}, "no georeferencing"),
        (noise(), {"crs": 'LOCAL_CS["site",UNIT["metre",1]]'}, "not tied to the Earth"),
        (noise(4), {}, "too small"),
        (noise(bands=1) % 3, {}, "like a mask"),
        (hills(), {}, "elevation model"),
        (noise(bands=1, dtype=np.complex64), {}, "radar"),
        (noise() * 0, {"sparse_ok": True}, "no valid pixels"),
    ],
)
def test_unsuitable(tmp_path, pixels, profile, cause):
    result = result_of(write_scene(tmp_path / "scene.tif", pixels, **profile))
    assert result.state == "unsuitable"
    assert cause in result.reason


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.999])
def test_a_truncated_cog_fails_though_its_overviews_read(tmp_path, kept):
    file = write_scene(tmp_path / "scene.tif", noise(1100), driver="COG")
    os.truncate(file, int(file.stat().st_size * kept))
    result = result_of(file)
    assert result.state == "failed"
    assert "truncated" in result.reason


def test_an_absurd_header_is_refused(tmp_path):
    (file := tmp_path / "vast.vrt").write_text(vrt(side=2_000_000_000))
    assert "over the limit" in result_of(file).reason


def test_an_absurd_strip_is_refused(tmp_path):
    tags = {
        256: 200_000,
        257: 200_000,
        258: 16,
        259: 8,
        262: 1,
        273: 200,
        277: 1,
        278: 100_000,
        279: 10,
    }
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    (file := tmp_path / "vast.tif").write_bytes(
        b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(200)
    )
    assert result_of(file).state == "failed"


def test_vrts_that_loop_are_refused(tmp_path):
    (tmp_path / "a.vrt").write_text(vrt("b.vrt"))
    (tmp_path / "b.vrt").write_text(vrt("a.vrt"))
    assert "loop" in result_of(tmp_path / "a.vrt").reason


def test_vrts_that_multiply_are_refused(tmp_path):
    write_scene(tmp_path / "leaf.tif", noise())
    for depth in range(7):
        (tmp_path / f"{depth}.vrt").write_text(
            vrt(*[f"{depth + 1}.vrt" if depth < 6 else "leaf.tif"] * 30)
        )
    assert "over 200,000 times" in result_of(tmp_path / "0.vrt").reason


def test_a_vrt_with_a_missing_source_fails(tmp_path):
    write_scene(tmp_path / "here.tif", noise())
    (file := tmp_path / "mosaic.vrt").write_text(vrt("here.tif", "gone.tif"))
    result = result_of(file)
    assert (result.state, "gone.tif" in result.reason) == ("failed", True)


def test_the_fingerprint_follows_content_and_not_place(tmp_path):
    file = write_scene(tmp_path / "a" / "scene.tif", noise())
    before, times = (
        plan_of(file).raster.fingerprint,
        (file.stat().st_atime_ns, file.stat().st_mtime_ns),
    )
    (tmp_path / "a").rename(tmp_path / "b")
    assert plan_of(tmp_path / "b" / "scene.tif").raster.fingerprint == before
    os.utime(write_scene(file, noise(seed=1)), ns=times)
    assert plan_of(file).raster.fingerprint != before
