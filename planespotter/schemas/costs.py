"""A rough price for a search, from the rates in docs/speed.md."""

from planespotter.schemas.model import ModelDescription

_CPU_S_PER_SWEPT_MEGAPIXEL = 0.033


def core_hours(km2: float, gsd_m: float, quick: bool) -> float:
    """Time follows the pixels of the sharpest level that is swept, not those of the file."""
    model = ModelDescription()
    swept_m = model.swept_m(gsd_m) / (2 if not quick and model.needs_light_sweep(gsd_m) else 1)
    return km2 / swept_m**2 * _CPU_S_PER_SWEPT_MEGAPIXEL / 3600


def priced(hours: float) -> str:
    return f"about {hours:,.2f} core-hours" if hours >= 0.01 else "under 0.01 core-hours"
