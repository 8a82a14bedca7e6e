"""The table of counts: a row for each airport or site and acquisition."""

from typing import Any

import pyarrow as pa

from planespotter.analysis.observations import Observations
from planespotter.analysis.places import Place
from planespotter.analysis.series import Observation
from planespotter.schemas.columns import COUNTS_SCHEMA
from planespotter.schemas.kinds import KINDS
from planespotter.schemas.sizes import SIZE_CLASSES

_TALLIES = (*(each.name for each in SIZE_CLASSES), *(f"kind_{kind}" for kind in KINDS))


def count(observations: Observations) -> pa.Table:
    rows = [_row(series.place, view) for series in observations.series for view in series.views]
    return pa.Table.from_pylist(rows, COUNTS_SCHEMA)


def _row(place: Place, view: Observation) -> dict[str, Any]:
    return dict(zip(_TALLIES, view.classes + view.kinds, strict=True)) | {
        "airport": place.code,
        "name": place.name,
        "acquired": view.acquired,
        "acquisition": view.acquisition,
        "aircraft": None if None in view.classes else view.found,
        "found": view.found,
        "view": "partial" if view.partial else "good",
        "why_partial": "; ".join(view.limits) or None,
        "reviewed": view.reviewed,
        "share_searched": view.share,
        "cloud_known": all(each.cloud_share is not None for each in view.scenes),
        "smallest_m": view.smallest_m,
        "model": " ".join(sorted({str(each.model) for each in view.scenes})),
        "lon": place.lon,
        "lat": place.lat,
    }
