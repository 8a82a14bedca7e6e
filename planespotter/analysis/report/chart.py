"""Lay out a place's counts over time. Positions are percentages, so a chart fits any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planespotter.analysis.series import Observation

_WIDEST_BAR = 7.0


class Bar(NamedTuple):
    view: Observation
    x: float
    height: float


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    bar_width: float
    top: int
    """The count at the top of the axis."""


def chart_of(views: Sequence[Observation], in_turn: bool = False) -> Chart | None:
    """Return None unless two are dated. `in_turn` spaces the bars evenly."""
    if len(dated := [view for view in views if view.acquired]) < 2:
        return None
    times = np.array([view.acquired.timestamp() for view in dated if view.acquired])
    steps = np.diff(times)
    # Passes of one day must not hide each other, nor one long gap squeeze all the rest.
    typical = max(float(np.median(steps)), 1)
    steps = np.ones(len(steps)) if in_turn else steps.clip(0.6 * typical, 6 * typical)
    places, gap = np.cumsum([0, *steps]), steps.min()
    scale = 100 / (places[-1] + gap)
    most = max(max(view.found for view in dated), 2)
    unit = (
        2 * 10 ** max(0, int(np.log10(most)) - 1) if most < 20 else 10 ** (int(np.log10(most / 2)))
    )
    top = -(-most // unit) * unit
    bars = [
        Bar(view, round((place + gap / 2) * scale, 2), round(100 * view.found / top, 1))
        for view, place in zip(dated, places.tolist(), strict=True)
    ]
    return Chart(bars, round(min(0.8 * gap * scale, _WIDEST_BAR), 2), top)
