"""Simulated years at an airport: a weekly rhythm, misses, misjudged kinds and cloud."""

from datetime import UTC, datetime, timedelta

import numpy as np
import shapely

from planespotter.analysis.alerts import alerts_at
from planespotter.analysis.coverage import Coverage
from planespotter.analysis.places import Place
from planespotter.analysis.series import Aircraft
from planespotter.results.manifest import Entry
from planespotter.schemas.kinds import KINDS
from planespotter.schemas.run import Period

GROUND = shapely.box(0, 0, 1, 1)
RECALL, KIND_RIGHT, CLOUDY = 0.95, 0.9, 0.25
FLEET = [KINDS.index(kind) for kind in ("narrow_body", "wide_body", "turboprop", "business_jet")]


def simulate(rng, usual, days, last_factor=None):
    """Return a series. With `last_factor`, its last day is clear, at that times usual."""
    stands = np.column_stack([np.linspace(0.01, 0.99, 3 * usual), np.full(3 * usual, 0.5)])
    rhythm = 1 + rng.uniform(0, 0.2) * np.cos(2 * np.pi * (np.arange(days) + rng.integers(7)) / 7)
    counts = rng.normal(usual * rhythm, 0.35 * np.sqrt(usual)).round().astype(int).clip(0)
    clouds = rng.random(days) * 1.3 * (rng.random(days) < CLOUDY)
    if last_factor:
        counts[-1], clouds[-1] = usual * last_factor * rhythm[-1], 0
    mix, groups, rows = rng.dirichlet([8, 3, 2, 2]), [], []
    for day, (count, cloud) in enumerate(zip(counts, clouds, strict=True)):
        taken = rng.choice(len(stands), count, replace=False)
        taken = taken[(rng.random(count) < RECALL) & (stands[taken, 0] > cloud)]
        kinds = rng.choice(FLEET, len(taken), p=mix)
        kinds = np.where(
            rng.random(len(taken)) < KIND_RIGHT, kinds, rng.choice([*FLEET, -1], len(taken))
        )
        rows += [(day, stand, 2, kind, 0) for stand, kind in zip(taken, kinds, strict=True)]
        acquired = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(day)
        hidden = shapely.box(-1, -1, cloud, 2).wkb if cloud else None
        groups.append(
            [
                Entry(
                    str(day),
                    "done",
                    None,
                    acquired,
                    str(day),
                    0.5,
                    10,
                    cloud=hidden,
                    geometry=GROUND.wkb,
                )
            ]
        )
    aircraft = Aircraft(*np.array(rows).T)
    return Coverage(Place("TEST", "", GROUND, 0, 0), groups, stands, aircraft, []).series(Period())


def false_alert_nights(series):
    """Return whether each view that can be judged raises an alert."""
    return [any(alerts_at(series, view)) for view in series.views[5:]]


def catches(series, direction):
    return any(
        (alert.kind, alert.direction) == (None, direction)
        for alert in alerts_at(series, series.latest)
    )
