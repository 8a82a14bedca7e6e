"""A rough price for a search, from the rates in docs/speed.md."""

from planespotter.schemas.description import FINEST_LEVEL_M, halvings_to_level

_CPU_S_PER_SWEPT_MEGAPIXEL = 0.125


def core_hours(km2: float, gsd_m: float, thorough: bool) -> float:
    """Time follows the pixels of the swept level, not those of the file."""
    swept_m = gsd_m * 2 ** max(halvings_to_level(gsd_m, FINEST_LEVEL_M) - thorough, 0)
    return km2 / swept_m**2 * _CPU_S_PER_SWEPT_MEGAPIXEL / 3600


def priced(hours: float) -> str:
    return f"about {hours:,.2f} core-hours" if hours >= 0.01 else "under 0.01 core-hours"
