"""Before any work: decide which of a night's inputs need it."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from planespotter.results import tally
from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import Entry
from planespotter.schemas.costs import core_hours, priced
from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import MAX_FAILURES, Scene
from planespotter.schemas.run import RunRecord, Search, Settings
from planespotter.schemas.version import VERSION

OnChange = Literal["stop", "reprocess", "keep"]


@dataclass(frozen=True)
class RunPlan:
    scenes: list[Scene]
    """Those that are new, changed or failed, or that cannot be told unchanged without opening."""
    run: RunRecord
    """With the other inputs' statuses already counted."""
    kept: tuple[str, ...]
    """The keys of earlier searches whose results stand."""
    skipped: list[str]
    """The other inputs, whose aircraft are counted when the run finishes."""


def triage(
    folder: ResultFolder,
    scenes: Sequence[Scene],
    search: Search,
    settings: Settings,
    on_change: OnChange,
    retry: bool,
) -> RunPlan:
    last, manifest = folder.last_run(), folder.manifest()
    if last and last.search != search and last.totals.done and on_change == "stop":
        raise UsageError(_difference(folder, last, search, list(manifest.values())))
    earlier = (
        [each for each in (*last.earlier_searches, last.search) if each != search] if last else []
    )
    kept = () if on_change == "reprocess" else tuple(each.key for each in earlier)
    standing, changed = {search.key, *kept}, not last or last.search != search

    wanted, skipped, left_out = [], [], 0
    for listed in scenes:
        # --crs can change any scene's result, but only the scene itself can say whether it does.
        scene = (
            replace(listed, stamp=f"{listed.stamp} {settings.crs}")
            if listed.stamp and settings.crs
            else listed
        )
        entry = manifest.get(scene.name)
        known = entry if entry and scene.stamp and entry.stamp == scene.stamp else None
        acquired = known.acquired if known else scene.timing.acquired
        if (acquired or (known and known.status == "done")) and not settings.period.admits(
            acquired
        ):
            left_out += 1
        elif known and not retry and _stands(known, standing, changed):
            skipped.append(known)
        else:
            wanted.append(scene)

    now = datetime.now(UTC)
    run = RunRecord(
        planespotter=VERSION,
        id=f"{now:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:4]}",
        model=search.model,
        search=search,
        earlier_searches=tuple(earlier),
        settings=settings,
        started=now,
    )
    statuses = tally.totals(skipped)
    run = tally.with_inputs(
        run, skipped, reused=statuses.done, set_aside=statuses.failed, left_out=left_out
    )
    return RunPlan(
        wanted,
        run.model_copy(update={"inputs": run.inputs.model_copy(update={"aircraft": 0})}),
        kept,
        [entry.scene for entry in skipped],
    )


def _stands(entry: Entry, searches: set[str], search_changed: bool) -> bool:
    if entry.status == "done":
        return entry.search in searches
    # What was too coarse, or outside the area, may suit the new search.
    return entry.strikes >= MAX_FAILURES if entry.status == "failed" else not search_changed


def _difference(
    folder: ResultFolder, last: RunRecord, search: Search, entries: Sequence[Entry]
) -> str:
    old, new = last.search.model_dump(), search.model_dump()
    changes = [
        f"--{key} was {json.dumps(old[key])} and is now {json.dumps(new[key])}"
        for key in old
        if old[key] != new[key]
    ]
    hours = sum(
        core_hours(entry.searched_km2, entry.gsd_m, search.quick)
        for entry in entries
        if entry.gsd_m
    )
    return (
        f"{folder.uri}: its {last.totals.done:,} searched scenes came from another search: "
        f"{'; '.join(changes)}. "
        f"Add `--on-change reprocess` to search them again ({last.totals.searched_km2:,.1f} km2, "
        f"{priced(hours)}), "
        "or `--on-change keep` to keep them and mark a break in the series."
    )
