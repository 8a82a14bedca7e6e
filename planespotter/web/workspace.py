"""What the map shows of a result folder, kept up to date as runs and other reviewers change it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import shapely

from planespotter.analysis.alerts import find_alerts
from planespotter.analysis.change import Pair, compare
from planespotter.analysis.observations import Observations, observe
from planespotter.analysis.series import Series
from planespotter.geo.known_airports import iata_code
from planespotter.results.manifest import Entry
from planespotter.review.selection import Selection
from planespotter.review.session import ReviewSession
from planespotter.schemas.arrays import Mask
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.run import Period

EVERYWHERE = "*"
"""Stands for a place's label, to mean all the imagery."""

_LISTED_DATES = 1000
_CHECKED_SCENES = 16
_MARGIN_DEG = 0.001


@dataclass(eq=False)
class Workspace:
    """One state of a folder's results, with its review."""

    selection: Selection
    """Of every date."""
    period: Period
    _observed: tuple[int, Observations] | None = None
    _scopes: dict[str, Mask] = field(default_factory=dict)

    @cached_property
    def session(self) -> ReviewSession:
        return ReviewSession(self.selection.during(self.period))

    def observations(self, fresh: bool = False) -> Observations:
        """With `fresh`, they include the very latest decisions, which takes a moment."""
        version = len(self.session.journal.records)
        if not self._observed or (fresh and self._observed[0] != version):
            self._observed = version, observe(self.selection.reviewed(), period=self.period)
            self._scopes.clear()
        return self._observed[1]

    def series(self, place: str) -> Series | None:
        if place == EVERYWHERE:
            return None
        for series in self.observations().series:
            if series.place.label == place:
                return series
        raise UsageError(f"{place}: no such airport in these results.")

    def scope(self, place: str, acquisition: str | None = None) -> Mask:
        """Return which candidates lie in a place, on one date or on all."""
        candidates = self.session.candidates
        if place not in self._scopes:
            series = self.series(place)
            self._scopes[place] = candidates.inside(series.place.extent if series else None)
        return (
            self._scopes[place] & candidates.of(acquisition) if acquisition else self._scopes[place]
        )

    def places(self) -> list[dict[str, Any]]:
        """Return the airports and sites: the unusual first, and then the busiest."""
        observations = self.observations(fresh=True)
        alerts, doubtful = (
            find_alerts(observations.series),
            self.session.queue(self.scope(EVERYWHERE)).rows,
        )
        lonlat, listed = self.session.candidates.lonlat[doubtful], []
        for series in observations.series:
            if (latest := series.latest) or series.place.listed:
                left = int(shapely.intersects_xy(series.place.extent, *lonlat.T).sum())
                own = [alert for alert in alerts if alert.airport == series.place.label]
                order = (
                    -(own[0].deviation if own else -1),
                    not series.place.code,
                    -(latest.found if latest else -1),
                )
                listed.append((order, {
                    "label": series.place.label,
                    "name": series.place.name
if series.place.code and series.place.code != series.place.name else "",
                    "words": " ".join([series.place.label, series.place.name,
                    iata_code(series.place.label), *(view.when[:10] for view in series.views)]),
                    "total": latest and latest.total,
                    "when": latest and latest.when,
                    "dates": len(series.views),
                    "alerts": list(map(str, own)),
                    "left": left,
                }))  # fmt: skip
        return [each for _, each in sorted(listed, key=lambda pair: pair[0])]

    def dates(self, place: str) -> list[dict[str, Any]]:
        """Return a place's acquisitions, latest first."""
        self.observations(fresh=True)
        series, rows = self.series(place), self.session.queue(self.scope(place)).rows
        left = Counter(self.session.candidates.table["acquisition"].take(rows).to_pylist())
        if series:
            labels = {view.acquisition: f"{view.when} · {view.total}" for view in series.passes}
        else:
            scenes = sorted(
                self.session.selection.scenes, key=lambda each: str(each.acquired or "")
            )
            labels = {each.acquisition: _label(each) for each in scenes}
        return [
            {"name": name, "label": label, "left": left[name]}
            for name, label in reversed(labels.items())
        ][:_LISTED_DATES]

    def view(self, place: str, acquisition: str) -> dict[str, Any]:
        series = self.series(place)
        view = (
            next((each for each in series.observations if each.acquisition == acquisition), None)
            if series
            else None
        )
        if not (scenes := view.scenes if view else self.selection.index.get(acquisition)):
            raise UsageError("No acquisition has that name.")
        grounds = shapely.GeometryCollection(
            shapely.from_wkb([each.geometry for each in scenes]).tolist()
        )
        ground = grounds.envelope.intersection(series.place.extent.envelope) if series else grounds
        parked = self.session.candidates.lonlat[
            self.scope(place, None if series else acquisition)
            & (self.session.candidates.scores >= self.session.threshold)
        ]
        parked = parked[shapely.intersects_xy(ground.envelope, *parked.T)]
        frame = shapely.multipoints(parked).envelope.buffer(_MARGIN_DEG) if len(parked) else ground
        return {
            "name": acquisition,
            "searched": shapely.geometry.mapping(grounds),
            "bounds": None if frame.is_empty else frame.bounds,
            "gsd_m": min(each.gsd_m or 0 for each in scenes),
            "limits": view.limits if view else (),
            "problem": " ".join(filter(None, map(self._problem, scenes[:_CHECKED_SCENES]))) or None,
        }

    def offset_m(self, place: str, shown: str, other: str) -> list[float] | None:
        """Return how far east and north the other date puts the ground of the one that is shown."""
        series = self.series(place)
        views = {each.acquisition: each for each in series.observations} if series else {}
        if not (series and shown in views and other in views):
            return None
        (change,) = compare(self.observations(), [Pair(series, views[shown], views[other])])
        return None if change.offset_m is None else change.offset_m.tolist()

    def _problem(self, entry: Entry) -> str | None:
        try:
            self.selection.imagery.check(entry)
        except SceneError as error:
            return f"{entry.scene}: {error}"
        return None


def _label(entry: Entry) -> str:
    if entry.acquired:
        return f"{entry.acquired:%Y-%m-%d} · {entry.acquisition}"
    return f"undated · {entry.strip or entry.scene.rpartition('/')[2]}"
