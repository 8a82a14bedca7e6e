"""Lay out an airport's counts over time, as stacked bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib import dates, ticker

from planespotter.schemas.sizes import SIZE_CLASSES

CLASS_COLOURS = ("#a5d8ff", "#4dabf7", "#1c7ed6", "#0b3d78")

_WIDTH, _HEIGHT = 940, 170
_BAR_WIDTHS = (2, 34)


@dataclass(frozen=True)
class Chart:
    """In the SVG's units, with y up from the axis."""

    bars: list[dict[str, Any]]
    days: list[tuple[float, str]]
    levels: list[tuple[float, int]]
    bar_width: float
    width: int = _WIDTH
    height: int = _HEIGHT


def chart_of(looks: Sequence[dict[str, Any]]) -> Chart | None:
    """Return None unless there are two dated looks."""
    dated = [look for look in looks if look["acquired"]]
    if len(dated) < 2:
        return None
    first, last = dated[0]["acquired"], dated[-1]["acquired"]
    margin = max((last - first) / 20, timedelta(hours=12))
    span = dates.date2num([first - margin, last + margin])
    xs = np.interp(dates.date2num([look["acquired"] for look in dated]), span, [0, _WIDTH])
    counts = np.array(
        [[look[each.name] or 0 for each in SIZE_CLASSES[::-1]] for look in dated], int
    )
    levels = ticker.MaxNLocator(4, integer=True).tick_values(0, max(counts.sum(axis=1).max(), 1))
    scale = _HEIGHT / levels[-1]
    bars = [
        {
            "x": round(x, 1),
            "look": look,
            "top": stack.sum() * scale,
            "total": int(stack.sum()),
            "parts": list(
                zip(stack.cumsum() * scale, stack * scale, CLASS_COLOURS[::-1], strict=True)
            ),
        }
        for x, look, stack in zip(xs, dated, counts, strict=True)
    ]
    named, days = -np.inf, []
    for x, look in zip(xs, dated, strict=True):
        if x - named > _WIDTH / 11:
            named = x
            days.append((round(x, 1), f"{look['acquired']:%Y-%m-%d}"))
    bar_width = float(np.clip(np.percentile(np.diff(xs), 10) * 0.8, *_BAR_WIDTHS))
    return Chart(bars, days, [(level * scale, int(level)) for level in levels], bar_width)
