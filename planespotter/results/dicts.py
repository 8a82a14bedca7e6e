"""Scenes and their aircraft as plain dicts, for a pipeline that keeps no result folder."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import shapely

from planespotter.results import manifest
from planespotter.results.aircraft import with_airports
from planespotter.results.overlaps import Rows
from planespotter.schemas.records import SceneResult


def group_key(result: SceneResult) -> str:
    """Return a key that the scenes of one acquisition share."""
    timing = result.timing
    if timing.strip or not timing.acquired:
        return timing.strip or result.scene
    return f"{timing.source} {timing.acquired.date()}"


def as_dicts(
    results: Iterable[SceneResult], model: str, threshold: float
) -> Iterator[dict[str, Any]]:
    """Yield each of a group's scenes, with the aircraft that it shows best."""
    unique = {result.scene: result for result in results}
    entries = {name: manifest.Entry.of(result, model) for name, result in unique.items()}
    manifest.rename_acquisitions(entries)
    rows = Rows(entries.values(), lambda entry: unique[entry.scene].aircraft, threshold)
    for entry in entries.values():
        found = with_airports(rows(entry)).to_pylist() if entry.status == "done" else []
        yield _with_shape(asdict(entry)) | {"aircraft": [_with_shape(row) for row in found]}


def _with_shape(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"geometry": shapely.from_wkb(row["geometry"])}
