"""JPEG tiles read as GDAL would read them, whoever decodes them."""

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter.geo.windows import Rect
from planespotter.raster import jpeg
from planespotter.raster.integrity import block_bytes
from planespotter.raster.reader import Reader
from planespotter.schemas.errors import SceneError
from tests.kit.scenes import plan_of, write_scene

TILED = {"tiled": True, "blockxsize": 128, "blockysize": 128}
JPEG = TILED | {"compress": "jpeg", "photometric": "ycbcr"}
COG = {"driver": "COG", "compress": "jpeg", "blocksize": 128}


def add_overviews(file, **options):
    with rasterio.Env(**options), rasterio.open(file, "r+") as raster:
        raster.build_overviews([2])
    return file


FORMS = {
    "cog": (lambda write: write(**COG), {None, 0}),
    "deflate overviews": (lambda write: write(**COG, overview_compress="deflate"), {None}),
    "tables in each tile": (lambda write: write(**JPEG, jpegtablesmode=0), {None}),
    "added overviews": (lambda write: add_overviews(write(**JPEG)), {None, 0}),
    "overviews beside it": (
        lambda write: add_overviews(
            write(**JPEG), TIFF_USE_OVR=True, COMPRESS_OVERVIEW="JPEG", PHOTOMETRIC_OVERVIEW="YCBCR"
        ),
        set(),
    ),
    "coded as RGB": (lambda write: write(**TILED, compress="jpeg"), set()),
    "striped": (lambda write: write(compress="jpeg", photometric="ycbcr"), set()),
}


@pytest.fixture
def write(airport, tmp_path):
    pixels = airport.pixels[150:550, :602]  # not a whole number of tiles
    return lambda **profile: write_scene(tmp_path / "scene.tif", pixels, **profile)


@pytest.fixture
def decoded(monkeypatch):
    """Each stream that libjpeg-turbo is given."""
    streams, decode = [], jpeg.simplejpeg.decode_jpeg
    monkeypatch.setattr(
        jpeg.simplejpeg,
        "decode_jpeg",
        lambda stream, **options: streams.append(stream) or decode(stream, **options),
    )
    return streams


def read(uri, **settings):
    plan = plan_of(uri, **settings)
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        return reader.read(plan.level, plan.level.frame).pixels


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_gdals_pixels(write, decoded, form):
    make, quick = FORMS[form]
    file = make(write)
    for halved in (False, True):
        if (level := plan_of(file, quick=halved).level).group != (1, 1):
            continue
        decoded.clear()
        pixels = read(file, quick=halved, bands=(3, 1, 2))
        options = {} if level.overview is None else {"overview_level": level.overview}
        with rasterio.open(file, **options) as raster:
            expected = raster.read((3, 1, 2)).transpose(1, 2, 0).astype(int)
        assert np.abs(pixels - expected).mean() < 0.5  # the libraries enlarge colour differently
        assert bool(decoded) == (level.overview in quick)


def test_any_windows_are_parts_of_the_whole(write):
    file = write(**COG)
    plan, whole = plan_of(file), read(file)
    corners = st.tuples(st.integers(0, 590), st.integers(0, 390), st.integers(1, 300))

    @settings(max_examples=25)
    @given(st.lists(corners, min_size=1, max_size=4))
    def check(windows):
        with Reader(plan.raster.uri, plan.raster.rendering) as reader:
            for left, top, side in windows:
                part = reader.read(plan.level, Rect(left, top, left + side, top + side))
                assert np.array_equal(part.pixels, whole[part.rect.slices])

    check()


def test_a_tile_is_decoded_once_however_the_rows_are_cut(write, decoded, monkeypatch):
    monkeypatch.setattr("planespotter.raster.reader._CHUNK_PX", 602 * 50)
    read(write(**COG))
    assert len(decoded) == 5 * 4


def test_a_tile_that_was_never_written_is_black(airport, tmp_path):
    pixels = airport.pixels[:256, :256].copy()
    pixels[128:, 128:] = 0
    file = write_scene(tmp_path / "scene.tif", pixels, **COG, sparse_ok=True)
    with rasterio.open(file) as raster:
        assert not block_bytes(raster, 1, 1)
    assert np.array_equal(read(file).any(axis=2), pixels.any(axis=2))


@pytest.mark.parametrize("form", ["cog", "coded as RGB", "striped"])
def test_a_damaged_tile_is_an_error_and_taints_no_other_scene(write, form, airport_file):
    file = FORMS[form][0](write)
    with rasterio.open(file) as raster:
        span = block_bytes(raster, 2, 0)
    plan, content = plan_of(file), bytearray(file.read_bytes())
    middle = span.start + len(span) // 2
    content[middle : middle + 2] = b"\xff\xd9"  # the stream ends early
    file.write_bytes(content)
    with (
        pytest.raises(SceneError, match="damaged"),
        Reader(str(file), plan.raster.rendering) as reader,
    ):
        reader.read(plan.level, plan.level.frame)
    assert read(airport_file).any()


def test_the_web_and_a_bucket_give_the_same_pixels(write, web, gcs):
    file = write(**COG)
    gcs.files.pipe_file("bucket/scene.tif", file.read_bytes())
    for uri in (f"{web.url}/scene.tif?token=a%2Fb", "gs://bucket/scene.tif"):
        assert np.array_equal(read(uri), read(file))


def test_a_tile_that_storage_refuses_is_asked_for_again(write, gcs, decoded):
    file = write(**COG)
    gcs.files.pipe_file("bucket/scene.tif", file.read_bytes())
    with rasterio.open(file) as raster:
        wanted = block_bytes(raster, 2, 2).start
    refused = []

    def refuse_once(_, span):
        first, _, last = (span or "bytes=0-0").removeprefix("bytes=").partition("-")
        if not refused and 0 < int(first) <= wanted <= int(last):
            refused.append(span)
            return 403
        return None

    plan = plan_of("gs://bucket/scene.tif")
    gcs.fault = refuse_once
    decoded.clear()
    with Reader(plan.raster.uri, plan.raster.rendering) as reader:
        pixels = reader.read(plan.level, plan.level.frame).pixels
    assert (len(refused), len(decoded) < 5 * 4) == (1, True)
    assert np.abs(pixels.astype(int) - read(file)).mean() < 0.5  # as GDAL decodes those
