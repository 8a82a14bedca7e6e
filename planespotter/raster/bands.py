"""Choose the bands that show the ground as an eye would see it."""

import re
from collections.abc import Sequence

from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from planespotter.schemas.errors import UnsuitableSceneError

_COLOURS = ("red", "green", "blue")
_WORLDVIEW_BANDS = 8


def choose_bands(
    raster: DatasetReader, asked: Sequence[int] | None, names: Sequence[str]
) -> tuple[tuple[int, ...], str]:
    """Return the red, green and blue bands, or one grey band, and why."""
    count = raster.count
    if asked and max(asked) > count:
        raise UnsuitableSceneError(f"--bands asks for band {max(asked)}, and it has {count}.")
    if asked:
        return tuple(asked), "as --bands asks"
    # Names outrank colour tags, since GDAL tags any three or four 8-bit bands as RGB.
    for reason, labels in (
        ("from the catalog's or the vendor's band names", names if len(names) == count else ()),
        ("from its band names", raster.descriptions),
        ("from its colour tags", [tag.name for tag in raster.colorinterp]),
    ):
        colours = [_colour(label) for label in labels]
        if all(colour in colours for colour in _COLOURS):
            return tuple(colours.index(colour) + 1 for colour in _COLOURS), reason
    if count < 3:
        return (1,), "through its palette" if raster.colorinterp[
            0
        ] == ColorInterp.palette else "as grey"
    if count == _WORLDVIEW_BANDS:
        return (5, 3, 2), "assuming WorldView's order for 8 unnamed bands"
    if count > 3 and raster.dtypes[0] != "uint8":
        return (3, 2, 1), "assuming blue, green, red, as in most unnamed multispectral products"
    return (1, 2, 3), "assuming red, green, blue for unnamed bands"


def _colour(label: str | None) -> str | None:
    """Read 'Red', 'BAND_R' and 'B4 (red)' as red, but not 'red edge' or 'near infrared'."""
    words = [
        word
        for word in re.findall(r"[a-z]+\d*", (label or "").lower())
        if word not in ("band", "nm")
    ]
    words = [word for word in words if word.isalpha()]
    return next((colour for colour in _COLOURS if words in ([colour], [colour[0]])), None)
