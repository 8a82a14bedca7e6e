"""Chips: small squares that either are or are not a centred aircraft, as in PlanesNet."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from planespotter.schemas.arrays import Floats, Mask, Pixels
from planespotter.schemas.errors import UsageError


@dataclass(frozen=True)
class Chips:
    images: Pixels
    is_aircraft: Mask
    lonlat: Floats | None = None


def read_chips(path: Path) -> Chips:
    try:
        with np.load(path) as arrays:
            images, labels = arrays["images"], arrays["labels"]
            placed = {"lon", "lat"} <= set(arrays)
            lonlat = (
                np.column_stack([arrays["lon"], arrays["lat"]]).astype(float) if placed else None
            )
    except (OSError, ValueError, KeyError, TypeError, BadZipFile) as error:
        raise UsageError(f"{path}: not an .npz file with `images` and `labels`: {error}") from None
    square_rgb = images.ndim == 4 and images.shape[2:] == (images.shape[1], 3)
    if not (
        square_rgb and images.dtype == np.uint8 and len(images) and labels.shape == images.shape[:1]
    ):
        raise UsageError(
            f"{path}: `images` must be N square 8-bit RGB chips, and `labels` N flags."
        )
    if lonlat is not None and not (lonlat.shape == (len(images), 2) and np.isfinite(lonlat).all()):
        raise UsageError(f"{path}: `lon` and `lat` must each hold a number for every chip.")
    return Chips(images, labels > 0, lonlat)


def write_chips(path: Path, chips: Chips) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, images=chips.images, labels=chips.is_aircraft)
