"""The user's choices that shape a search."""

from dataclasses import dataclass

DEFAULT_TILE_PX = 1536
DEFAULT_TIMEOUT_S = 600.0  # a block takes about a second, and the storage's retries a few minutes


@dataclass(frozen=True)
class SearchSettings:
    tile_px: int = DEFAULT_TILE_PX
    """The longest side of a tile, halo included. It affects speed and memory, not results."""
    bands: tuple[int, ...] | None = None
    """The red, green and blue bands, or one grey band, counted from 1."""
    crs: str | None = None
    """WKT for scenes that name no CRS."""
    aoi: bytes | None = None
    """The area of interest, as WKB in longitude and latitude."""
    quick: bool = False
    """Whether to look sharply for light aircraft only beside those already found."""
