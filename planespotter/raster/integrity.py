"""Refuse damaged and absurd rasters before any work goes into them."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from xml.etree import ElementTree

import numpy as np
from rasterio.enums import Interleaving
from rasterio.io import DatasetReader

from planespotter.geo.windows import Rect
from planespotter.schemas.errors import SceneError, UnsuitableSceneError
from planespotter.storage import stores, uris

MAX_PIXELS = 10**11
MAX_SIDE_PX = 10**6
MAX_BANDS = 512
MAX_FILE_BLOCK_BYTES = 2**30
MAX_VRT_DEPTH = 8
MAX_VRT_REFERENCES = 200_000
_MOST_BLOCKS_CHECKED = 200_000


def check_size(raster: DatasetReader) -> None:
    width, height = raster.width, raster.height
    if not raster.count:
        raise UnsuitableSceneError("not imagery: it has no bands of its own.")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX or raster.count > MAX_BANDS:
        raise SceneError(
            f"its header claims {width:,} x {height:,} px in {raster.count} bands, "
            "over the limit of "
            f"{MAX_PIXELS // 10**9} gigapixels, {MAX_SIDE_PX:,} px a side or {MAX_BANDS} bands. "
            "Split it."
        )
    if raster.dtypes[0].startswith("complex"):
        raise UnsuitableSceneError("not optical imagery: its values are complex, as radar's are.")
    rows, columns = raster.block_shapes[0]
    if rows * columns * raster.count * np.dtype(raster.dtypes[0]).itemsize > MAX_FILE_BLOCK_BYTES:
        raise SceneError(
            f"each of its blocks is {columns:,} x {rows:,} px, over the limit of 1 GB. "
            "Save it tiled."
        )


def check_blocks(raster: DatasetReader, file_bytes: int) -> None:
    """A truncated COG's overviews still read cleanly, so look at where its blocks should be."""
    raw_bytes = raster.width * raster.height * raster.count * np.dtype(raster.dtypes[0]).itemsize
    if raster.driver == "ENVI" and file_bytes < raw_bytes:  # GDAL reads the rest as zeros
        raise SceneError(f"truncated: it has {file_bytes:,} bytes of {raw_bytes:,}. Copy it again.")
    if raster.driver != "GTiff":
        return
    block_rows, block_columns = raster.block_shapes[0]
    rows, columns = -(-raster.height // block_rows), -(-raster.width // block_columns)
    step = -(-rows * columns // _MOST_BLOCKS_CHECKED)
    places = product(range(rows - 1, -1, -step), range(columns))
    last = max(places, key=lambda place: _block_tag(raster, "OFFSET", *place))
    end = block_bytes(raster, *last).stop
    if end > file_bytes:
        raise SceneError(
            f"truncated: it has {file_bytes:,} bytes of at least {end:,}. Copy it again."
        )
    if end == 0 and step == 1:
        raster.read(1, window=((0, 1), (0, 1)))  # raises if it is the index of blocks that is cut
        raise UnsuitableSceneError("no valid pixels: none of its blocks was ever written.")


def block_bytes(raster: DatasetReader, row: int, column: int, band: int | None = None) -> range:
    """Return where a GeoTIFF holds a block, by default of its last band. Empty if unwritten."""
    start = _block_tag(raster, "OFFSET", row, column, band)
    return range(start, start + _block_tag(raster, "SIZE", row, column, band))


def bytes_under(raster: DatasetReader, rect: Rect, bands: Sequence[int]) -> Iterator[range]:
    """Yield where a GeoTIFF holds the blocks that a window touches."""
    height, width = raster.block_shapes[0]
    rows = range(rect.top // height, -(-rect.bottom // height))
    columns = range(rect.left // width, -(-rect.right // width))
    apart = raster.interleaving == Interleaving.band
    for row, column, band in product(rows, columns, set(bands) if apart else [1]):
        yield block_bytes(raster, row, column, band)


def _block_tag(
    raster: DatasetReader, kind: str, row: int, column: int, band: int | None = None
) -> int:
    name = f"BLOCK_{kind}_{column}_{row}"
    return int(raster.get_tag_item(name, "TIFF", bidx=band or raster.count) or 0)


def vrt_sources(uri: str) -> list[str]:
    """Return the files that a VRT draws on. Refuses VRTs that loop or multiply endlessly."""
    if uris.suffix(uri) != ".vrt":
        return []
    files: dict[str, None] = {}

    @cache
    def count(vrt: str, depth: int) -> int:
        if depth > MAX_VRT_DEPTH:
            raise SceneError(f"its VRTs loop, or nest more than {MAX_VRT_DEPTH} deep.")
        sources = list(_references(vrt))
        files.update(dict.fromkeys(sources))
        return sum(count(each, depth + 1) if uris.suffix(each) == ".vrt" else 1 for each in sources)

    if count(uri, 1) > MAX_VRT_REFERENCES:
        raise SceneError(
            f"its VRTs refer to files over {MAX_VRT_REFERENCES:,} times. List the files instead."
        )
    return list(files)


def _references(vrt: str) -> Iterator[str]:
    try:
        root = ElementTree.fromstring(stores.read_bytes(vrt))
    except ElementTree.ParseError as error:
        raise SceneError(f"not a well-formed VRT: {error}.") from None
    for element in (*root.iter("SourceFilename"), *root.iter("SourceDataset")):
        name = (element.text or "").strip()
        yield uris.join(vrt, name) if element.get("relativeToVRT") == "1" else name
