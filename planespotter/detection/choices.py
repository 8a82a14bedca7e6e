"""Check the user's choices once, for every interface."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyproj

from planespotter.geo.vectors import read_aoi
from planespotter.geo.windows import MAX_TILE_PX, MIN_TILE_PX
from planespotter.model.folder import SHIPPED_MODEL, identity, local_copy, read_description
from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import LOWEST_SCORE, ModelDescription
from planespotter.schemas.run import Search
from planespotter.schemas.settings import DEFAULT_TILE_PX, SearchSettings
from planespotter.storage.uris import normalise

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Choices:
    custom_model: str | None
    description: ModelDescription
    threshold: float
    settings: SearchSettings

    @property
    def model(self) -> Path:
        """Resolved where it is used, since a worker has the package in a place of its own."""
        return (
            _fetched(self.custom_model, identity(self.description))
            if self.custom_model
            else SHIPPED_MODEL
        )

    @property
    def search(self) -> Search:
        aoi = self.settings.aoi and hashlib.sha256(self.settings.aoi).hexdigest()[:12]
        return Search(
            model=identity(self.description),
            bands=self.settings.bands,
            aoi=aoi or None,
            quick=self.settings.quick,
        )


@cache
def _fetched(uri: str, _identity: str) -> Path:
    return local_copy(uri)


def check_choices(
    model: PathLike | None = None,
    threshold: float | None = None,
    tile_size: int = DEFAULT_TILE_PX,
    aoi: PathLike | None = None,
    bands: Sequence[int] | None = None,
    crs: str | None = None,
    quick: bool = False,
) -> Choices:
    folder = normalise(os.fspath(model)) if model else None
    description = read_description(local_copy(folder) if folder else SHIPPED_MODEL)
    if description.architecture.tile == "count":
        raise UsageError(
            f"{model}: a counter places no aircraft. Use it with `evaluate --counter`."
        )
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"--threshold {threshold}: a score lies between 0 and 1.")
    if not MIN_TILE_PX <= tile_size <= MAX_TILE_PX:
        raise UsageError(f"--tile-size {tile_size}: choose from {MIN_TILE_PX} to {MAX_TILE_PX} px.")
    settings = SearchSettings(
        tile_size,
        _bands(bands),
        _crs(crs),
        read_aoi(Path(aoi)).normalize().wkb if aoi else None,
        quick,
    )
    return Choices(
        folder,
        description,
        description.threshold if threshold is None else max(threshold, LOWEST_SCORE),
        settings,
    )


def _bands(bands: Sequence[int] | None) -> tuple[int, int, int] | None:
    if bands is None:
        return None
    if len(bands) not in (1, 3) or min(bands) < 1:
        raise UsageError(
            "--bands: give red, green and blue, or one grey band, counted from 1, such as 3,2,1."
        )
    return bands[0], bands[len(bands) // 2], bands[-1]


def _crs(crs: str | None) -> str | None:
    try:
        return None if crs is None else pyproj.CRS(crs).to_string()
    except pyproj.exceptions.CRSError:
        raise UsageError(f"--crs {crs}: not a known CRS. Give one such as EPSG:32631.") from None
