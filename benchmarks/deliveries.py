"""Time the search of one scene in each form that vendors deliver, against decoding it."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import Resampling

from benchmarks import archives
from benchmarks.sections import parser_of, run_sections
from benchmarks.speed import decode, detect

SIDE_PX = 6144
COPIES = 4


class Form(NamedTuple):
    profile: dict
    gsd_m: float = 0.5
    sixteen_bit: bool = False


JPEG_COG = {"driver": "COG", "compress": "jpeg", "quality": 90}
FORMS = {
    "JPEG COG": Form(JPEG_COG),
    "JPEG COG, 0.3 m": Form(JPEG_COG, 0.3),
    "JPEG COG, 3 m": Form(JPEG_COG, 3),
    "Tiled deflate": Form({"driver": "GTiff", "tiled": True, "compress": "deflate"}),
    "Tiled 16-bit": Form({"driver": "GTiff", "tiled": True, "compress": "lzw"}, sixteen_bit=True),
    "Striped 16-bit": Form({"driver": "GTiff", "compress": "lzw"}, sixteen_bit=True),
    "JPEG 2000": Form({"driver": "JP2OpenJPEG", "quality": 15}),
    "JPEG 2000, 0.3 m": Form({"driver": "JP2OpenJPEG", "quality": 15}, 0.3),
}


def write(source: Path, form: Form, file: Path) -> None:
    """Resample the source's first corner. A coarse form needs more ground, so it is repeated."""
    with rasterio.open(source) as raster:
        scale = form.gsd_m / raster.res[0]
        taken = min(round(SIDE_PX * scale), raster.width)
        side = round(taken / scale)
        bands = raster.read(
            window=((0, taken), (0, taken)), out_shape=(3, side, side), resampling=Resampling.cubic
        )
        crs, grid = raster.crs, raster.transform @ Affine.scale(scale)
    bands = np.pad(bands, ((0, 0), *[(0, max(SIDE_PX - side, 0))] * 2), "wrap")
    if form.sixteen_bit:
        bands = bands.astype(np.uint16) * 7 + 150
    shape = {"count": 3, "height": SIDE_PX, "width": SIDE_PX, "dtype": bands.dtype}
    with rasterio.open(file, "w", crs=crs, transform=grid, **shape, **form.profile) as raster:
        raster.write(bands)


def forms(shared: Path, work: Path) -> Iterator[str]:
    """Each figure is the difference between one copy of the scene and several."""
    source, megapixels = archives.scene(shared, work, "sparse"), (COPIES - 1) * SIDE_PX**2 / 1e6
    yield "| Form | CPU ms/MP | Decoding alone | Peak MB |"
    for index, (name, form) in enumerate(FORMS.items()):
        suffix = ".jp2" if form.profile["driver"] == "JP2OpenJPEG" else ".tif"
        if not (file := work / f"form-{index}{suffix}").exists():
            with ProcessPoolExecutor(1) as pool:  # a child's peak is never below its parent's
                pool.submit(write, source, form, file).result()
        scenes = archives.copies(file, file.with_suffix(""), COPIES)
        runs = scenes[:1], scenes
        searched = [detect(each) for each in runs]
        decoded = [decode(each) for each in runs]
        cpu_ms = [(many.cpu_s - one.cpu_s) * 1000 / megapixels for one, many in (searched, decoded)]
        yield f"| {name} | {cpu_ms[0]:.0f} | {cpu_ms[1]:.0f} | {searched[1].peak_mb:.0f} |"


SECTIONS = {"forms": forms}

if __name__ == "__main__":
    options = parser_of(__doc__, SECTIONS).parse_args()
    run_sections(SECTIONS, options, options.shared, options.work)
