"""Decide how a raster's values become RGB, and which of its pixels are ground."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from planespotter.raster.bands import choose_bands
from planespotter.raster.jpeg import has_own_tiles
from planespotter.raster.sample import swatches
from planespotter.raster.stretch import DIM_8_BIT, Stretch, fit_stretch
from planespotter.schemas.arrays import Mask
from planespotter.schemas.errors import UnsuitableSceneError
from planespotter.storage import uris

_FILL_BELOW = -9998  # -9999 and -32768 mean "no data" whether or not a tag says so
_MAX_PARTIAL_ALPHA = 0.2
_MAX_CLASSES = 8
_MIN_JUDGED_PX = 256
_TERRAIN_ROUGHNESS = 0.012
_BRIGHT_SHARE = 0.05
_ELEVATION_NAME = re.compile(r"(?<![a-z])(dem|dsm|dtm|elevation)(?![a-z])", re.I)
_LENGTH_UNITS = ("m", "metre", "meter", "metres", "meters", "ft", "foot", "feet")


@dataclass(frozen=True)
class Rendering:
    """How one raster's values become RGB pixels and a mask."""

    bands: tuple[int, ...]
    bands_reason: str
    nodata: float | None = None
    """A fill value other than black and white, which are told from imagery by extent."""
    masked: bool = False
    alpha: int | None = None
    palette: bytes | None = field(default=None, repr=False)
    stretch: Stretch | None = None
    jpeg_tiles: bool = False
    """Whether its tiles can be decoded without GDAL."""

    @property
    def is_plain(self) -> bool:
        """Whether its values are already the pixels."""
        hides = self.nodata is not None or self.masked or self.alpha
        return self.bands == (1, 2, 3) and not (hides or self.stretch)

    def fill(self, raw: np.ndarray) -> Mask | None:
        """Return where rows x columns x bands holds a fill value, or None if it never can."""
        fill = None if self.nodata is None else np.asarray((raw == self.nodata).all(axis=-1))
        if raw.dtype.kind == "u":
            return fill
        impossible = ~((raw > _FILL_BELOW) & (raw < np.float32(1e30))).all(axis=-1)
        return np.asarray(impossible if fill is None else fill | impossible)


def choose_rendering(
    uri: str,
    raster: DatasetReader,
    asked: Sequence[int] | None = None,
    names: Sequence[str] = (),
) -> Rendering:
    bands, reason = choose_bands(raster, asked, names)
    dtype = np.dtype(raster.dtypes[bands[0] - 1])
    white = np.iinfo(dtype).max if dtype.kind == "u" else np.inf
    flags = raster.mask_flag_enums[bands[0] - 1]
    rendering = Rendering(
        bands,
        reason,
        # Masking white would cut the white aircraft out of the scene too.
        nodata=None if raster.nodata in (0, white) else raster.nodata,
        masked=MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags,
        alpha=_true_alpha(uri, raster, bands),
        jpeg_tiles=has_own_tiles(raster),
    )
    if raster.colorinterp[bands[0] - 1] == ColorInterp.palette:
        rendering = replace(rendering, bands=bands[:1], palette=_palette(raster, bands[0]))

    single = raster.count == 1
    seen, valid = [], []
    with closing(swatches(uri, raster, bands)) as sample:  # type: ignore[type-var]
        for swatch in sample:
            ground = swatch.any(axis=-1) & (swatch != white).any(axis=-1)
            if (fill := rendering.fill(swatch)) is not None:
                ground &= ~fill
            if ground.any():
                seen.append(swatch[ground].astype(float))
                valid += [swatch[..., 0].astype(float)] if single and ground.all() else []
                if dtype == np.uint8 and _is_viewable(seen[-1]):
                    break
    if single and not asked:
        _check_is_imagery(uri, raster, seen, valid)
    if rendering.palette or (dtype == np.uint8 and (not seen or _is_viewable(seen[-1]))):
        return rendering
    # With no valid pixel in the sample there is nothing to fit, so assume a typical exposure.
    typical = np.full((1, len(bands)), 0.15 if dtype.kind == "f" else 600.0)
    return replace(rendering, stretch=fit_stretch(seen or [typical], eight_bit=dtype == np.uint8))


def _is_viewable(pixels: np.ndarray) -> bool:
    return bool(
        (pixels.max(axis=1) > DIM_8_BIT).mean() > _BRIGHT_SHARE
        and len(np.unique(pixels)) > _MAX_CLASSES
    )


def _true_alpha(uri: str, raster: DatasetReader, bands: Sequence[int]) -> int | None:
    """Infrared is often tagged as alpha. Real alpha is nearly all clear or opaque."""
    tagged = [
        number for number, tag in enumerate(raster.colorinterp, 1) if tag == ColorInterp.alpha
    ]
    if not tagged or tagged[0] in bands:
        return None
    values = np.concatenate([swatch.ravel() for swatch in swatches(uri, raster, tagged[:1])])
    shown = values[values != 0]
    return (
        tagged[0] if not len(shown) or (shown != shown.max()).mean() <= _MAX_PARTIAL_ALPHA else None
    )


def _palette(raster: DatasetReader, band: int) -> bytes:
    entries = raster.colormap(band)
    colours = np.array([entries[index] for index in range(len(entries))], np.uint8)
    return bytes(colours[:, :3] * (colours[:, 3:] > 0))


def _check_is_imagery(
    uri: str, raster: DatasetReader, seen: list[np.ndarray], whole: list[np.ndarray]
) -> None:
    """One band may be a mask or an elevation model, in which "no aircraft" would mislead."""
    values = np.concatenate(seen) if seen else np.empty(0)
    classes = len(np.unique(values))
    if len(values) >= _MIN_JUDGED_PX and classes <= _MAX_CLASSES:
        raise UnsuitableSceneError(
            f"not imagery: one band with {classes} distinct values, like a mask."
        )
    if raster.dtypes[0] == "uint8":
        return
    # DSM is also Des Moines, so a name alone is not enough.
    labels = uris.stem(uri), raster.descriptions[0] or ""
    named = [found for label in labels if (found := _ELEVATION_NAME.search(label))]
    signed = not raster.dtypes[0].startswith("u")
    elevation = signed and any(found.end() == len(found.string) for found in named)
    if bends := [np.abs(np.diff(swatch, 2)).mean() for swatch in whole if swatch.shape[1] > 2]:
        smooth = np.array(bends) < _TERRAIN_ROUGHNESS * np.ptp(np.percentile(values, (2, 98)))
        elevation |= smooth.mean() > (0.7 if named else 0.98 if signed else 1)
    if elevation or (raster.units[0] or "").lower() in _LENGTH_UNITS:
        raise UnsuitableSceneError(
            "not imagery: one band that looks like an elevation model. If it is imagery, "
            "add --bands 1."
        )
