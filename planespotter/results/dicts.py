"""Scenes and their aircraft as plain dicts, for a pipeline that keeps no result folder."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import shapely

from planespotter.geo.airports import Airports
from planespotter.results.aircraft import with_airports
from planespotter.results.manifest import Entry, Receipt
from planespotter.results.overlaps import Rows
from planespotter.results.update import Update
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Findings, SceneResult


def as_dicts(results: Iterable[SceneResult], options: DetectOptions) -> Iterator[dict[str, Any]]:
    """Yield each scene with its aircraft, as a new result folder would hold them."""
    threshold, own = (
        options.min_score,
        Airports.from_json(options.watch_list) if options.watch_list else None,
    )
    unique = {result.scene.name: result for result in results}

    def findings(entry: Entry) -> Findings:
        found = unique[entry.scene].findings
        assert found  # only scenes that were searched are asked for
        return found

    receipts = [Receipt.of(result, threshold) for result in unique.values()]
    manifest = Update(findings, threshold, receipts).applied_to({})
    rows = Rows(manifest.values(), findings, threshold)
    for entry in manifest.values():
        found = with_airports(rows(entry), own).to_pylist() if entry.status == "done" else []
        yield _with_shape(asdict(entry)) | {"aircraft": [_with_shape(row) for row in found]}


def _with_shape(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"geometry": shapely.from_wkb(row["geometry"])}
