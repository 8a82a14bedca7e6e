"""Compare each place's latest view with its own history, and rank what is unusual.

Counts are compared as square roots, on which their scatter is about the same at any size.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter

from planespotter.analysis.series import Observation, Series
from planespotter.schemas.arrays import Floats, Indices, Mask
from planespotter.schemas.kinds import KINDS, Kind

LEAST_HISTORY, MOST_HISTORY = 5, 56

_HISTORY_SHARE = 0.5  # of the ground compared, which an earlier view must have seen
_PRIOR_SCATTER, _PRIOR_VIEWS = 0.2, 4  # what a short history is presumed to be like
_OUTLYING = 4  # robust standard deviations, beyond which an earlier view was itself an event
_TOTAL, _ONE_KIND = (2.7, 1.4, 4), (3.6, 1.6, 5)
"""The least deviation, in standard deviations, as a ratio and in aircraft, that raises an alert."""
_NEW_KIND, _NEW_KIND_SHARE = 3, 0.1  # one or two among many are likelier to be misjudged


class Alert(BaseModel):
    """One unusual count."""

    airport: str
    """Its code, or a site's name."""
    name: str
    acquired: datetime
    kind: Kind | None
    """None for all aircraft."""
    direction: Literal["rise", "fall"]
    count: int
    usual: int
    view: Literal["good", "partial"]
    """With `partial`, `count` is a lower bound."""
    first_seen: bool
    """Whether this kind was never seen there before."""
    history: int
    """How many earlier views it was compared with."""
    deviation: float
    """From the usual, in standard deviations."""

    def __str__(self) -> str:
        what = (
            self.kind.replace("_", " ").replace(" body", "-body") + " aircraft"
            if self.kind
            else "aircraft"
        )
        number = f"{'at least ' * (self.view == 'partial')}{self.count:,}"
        if self.first_seen:
            return f"{number} {what}, a kind never seen there"
        verb = "rose" if self.direction == "rise" else "fell"
        return f"{verb} to {number} {what}, from a usual {self.usual:,}"


def to_json(alerts: list[Alert]) -> bytes:
    return TypeAdapter(list[Alert]).dump_json(alerts, indent=2) + b"\n"


def find_alerts(series: Sequence[Series]) -> list[Alert]:
    found = [alert for each in series for alert in alerts_at(each, each.latest)]
    return sorted(found, key=lambda alert: (-alert.deviation, alert.airport))


def count_judged(series: Sequence[Series]) -> int:
    """Return how many places have history enough for an alert."""
    return sum(
        len(_earlier_views(each, each.latest)) >= LEAST_HISTORY for each in series if each.latest
    )


def _earlier_views(series: Series, view: Observation) -> list[Observation]:
    return [
        each for each in series.observations[: view.index] if each.acquired and each.saw_anything
    ]


def alerts_at(series: Series, view: Observation | None) -> Iterator[Alert]:
    if not (view and view.acquired) or len(earlier := _earlier_views(series, view)) < LEAST_HISTORY:
        return
    history, aircraft = earlier[-MOST_HISTORY:], series.aircraft
    rows = np.array([each.index for each in history])
    counted = np.array([[each is not None for each in one.classes] for one in (*history, view)])
    stands, classes = (
        _in_common(series.seen[rows], series.seen[view.index], view),
        _in_common(counted[:-1], counted[-1], view),
    )
    weights = series.occupancy * stands
    shares = series.seen[rows] @ weights / weights.sum() if weights.any() else np.ones(len(rows))
    fair = (shares >= _HISTORY_SHARE) & counted[:-1, classes].all(axis=1)
    compared = stands[aircraft.stand] & classes[aircraft.size_class]
    weekdays = np.array([each.acquired.weekday() for each in history if each.acquired])

    for kind in (-1, *range(len(KINDS))):
        known = fair & [kind < 0 or each.kinds[kind] is not None for each in history]
        chosen = compared & ((aircraft.kind == kind) | (kind < 0))
        counts = np.bincount(aircraft.observation[chosen], minlength=len(series.observations))
        if known.sum() < LEAST_HISTORY or not counts.any():
            continue
        count = int(counts[view.index])
        usual, deviation = _against(
            count,
            (counts[rows] / shares.clip(min=1e-9))[known],
            weekdays[known],
            view.acquired.weekday(),
        )
        new = kind >= 0 and _is_new_kind(series, view, kind, count)
        may_fall = not view.partial and (kind < 0 or _tells_kinds(view, kind))
        least, ratio, gap = _TOTAL if kind < 0 else _ONE_KIND
        high, low = max(count, usual), min(count, usual)
        unusual = deviation >= least and high >= ratio * low and high - low >= gap
        if new or (unusual and (count > usual or may_fall)):
            yield Alert(
                airport=series.place.label,
                name=series.place.name,
                acquired=view.acquired,
                kind=KINDS[kind] if kind >= 0 else None,
                direction="rise" if count > usual else "fall",
                count=count,
                usual=round(usual),
                view="partial" if view.partial else "good",
                first_seen=new,
                history=int(known.sum()),
                deviation=round(deviation, 1),
            )


def _in_common(history: Mask, now: Mask, view: Observation) -> Mask:
    """Return the stands, or the classes, to compare.

    What a partial view missed stays in, so that its count is held against the whole usual one.
    """
    return np.asarray((history.mean(axis=0) >= 0.5) & (now | view.partial))


def _against(count: int, history: Floats, weekdays: Indices, weekday: int) -> tuple[float, float]:
    """Return the weekday's usual count, and this one's distance in standard deviations."""
    roots = np.sqrt(history + 0.375)  # Anscombe's transform
    middle = float(np.median(roots))
    scatter = max(1.4826 * float(np.median(np.abs(roots - middle))), _PRIOR_SCATTER)
    ordinary = np.abs(roots - middle) <= _OUTLYING * scatter
    # A weekday that is always out of line is a rhythm, and no event.
    for day in np.unique(weekdays[~ordinary]):
        if (~ordinary[weekdays == day]).sum() >= max(2, (weekdays == day).sum() / 2):
            ordinary[weekdays == day] = True
    roots, weekdays = roots[ordinary], weekdays[ordinary]
    middle, spent, support = float(np.median(roots)), 1, len(roots)
    residuals = roots - roots.mean()
    if (support_today := int((weekdays == weekday).sum())) >= 2:
        days, day_of = np.unique(weekdays, return_inverse=True)
        means = np.bincount(day_of, roots) / np.bincount(day_of)
        within = roots - means[day_of]
        if _variance(within, len(days)) * (1 + 1 / support_today) < _variance(residuals, 1) * 0.8:
            middle, spent, support, residuals = (
                float(means[days == weekday][0]),
                len(days),
                support_today,
                within,
            )
    error = np.sqrt(_variance(residuals, spent) * (1 + 1 / support))
    t, freedom = abs(np.sqrt(count + 0.375) - middle) / error, len(roots) - spent + _PRIOR_VIEWS
    normal = np.sqrt((freedom - 0.5) * np.log1p(t**2 / freedom))  # Student's t, on the normal scale
    return max(middle**2 - 0.375, 0), float(normal)


def _variance(residuals: Floats, fitted: int) -> float:
    total = np.square(residuals).sum() + _PRIOR_VIEWS * _PRIOR_SCATTER**2
    return float(total / (len(residuals) - fitted + _PRIOR_VIEWS))


def _tells_kinds(view: Observation, kind: int) -> bool:
    """A kind has not left just because this image cannot tell what its aircraft are."""
    return view.kinds[kind] is not None and sum(filter(None, view.kinds)) >= 0.8 * view.found


def _is_new_kind(series: Series, view: Observation, kind: int, count: int) -> bool:
    aircraft = series.aircraft
    before = aircraft.observation < view.index
    if not count or (aircraft.kind[before] == kind).any():
        return False
    sizes = aircraft.size_class[(aircraft.observation == view.index) & (aircraft.kind == kind)]
    outsized = sizes.max() > aircraft.size_class[before].max(initial=0) + 1
    return bool(
        count >= _NEW_KIND or (count > 1 and count >= _NEW_KIND_SHARE * view.found) or outsized
    )
