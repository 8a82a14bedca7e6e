"""Plan a run: list its inputs, and decide which of them need work."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import shapely

from planespotter.catalog.date_table import DateRow, apply_dates, describe_unused, read_date_table
from planespotter.catalog.deliveries import read_sidecars
from planespotter.catalog.listing import list_scenes
from planespotter.detection.estimate import core_hours, priced
from planespotter.geo.airports import Airports
from planespotter.pipeline.liveness import running
from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import Entry, Manifest
from planespotter.results.parts import Parts
from planespotter.results.totals import as_input
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions, flag_of
from planespotter.schemas.records import Scene, Timing
from planespotter.schemas.run import MAX_FAILURES, CacheKey, RecordedOptions, RunRecord
from planespotter.schemas.version import VERSION
from planespotter.storage.files import reporting_faults

_SLIVER_DEG = 1e-5  # a metre: what rounding leaves of an area that was searched


@dataclass(frozen=True)
class RunPlan:
    """What one run will do."""

    options: DetectOptions
    folder: ResultFolder
    run: RunRecord
    scenes: list[Scene]
    """The inputs that are new, changed or failed, or that must be opened to tell."""
    skipped: list[Entry]
    """The other inputs, as they are stored."""
    parts: Parts
    waiting_dates: list[DateRow]
    """The rows of `--dates`, now or earlier, whose scenes have not arrived."""

    @contextmanager
    def begun(self) -> Iterator[None]:
        """Record that the run has started, and show that it is alive until the block ends."""
        with ExitStack() as stack:
            with reporting_faults(f"{self.folder.uri}: cannot write results here", UsageError):
                stack.enter_context(running(self.folder, self.run))
                if self.options.watch_list:
                    self.folder.keep_watch_list(Airports.from_json(self.options.watch_list))
                self.folder.begin(self.run, [entry.scene for entry in self.skipped])
            yield


def plan_run(inputs: Iterable[str | os.PathLike[str]], out: str, options: DetectOptions) -> RunPlan:
    """Nothing is written, and no scene is opened."""
    with reporting_faults(f"{out}: cannot write results here", UsageError):
        folder = ResultFolder.at(out)
        folder.check_is_ours()
        last, manifest, waiting = folder.last_run(), folder.manifest(), folder.waiting_dates()
    known = {name for name, entry in manifest.items() if entry.fingerprint and not entry.strikes}
    if not (scenes := list_scenes(inputs, options, known)):
        raise UsageError(
            "No scenes to search: none was given, or --include and --exclude leave none."
        )
    key = options.cache_key
    if last and last.search != key and last.totals.done and options.on_change == "stop":
        raise UsageError(_difference(folder, last, options, manifest))
    earlier = (
        [each for each in (*last.earlier_searches, last.search) if each != key] if last else []
    )
    parts = folder.parts(
        key.digest, () if options.on_change == "reprocess" else (each.digest for each in earlier)
    )

    scenes, waiting = apply_dates(scenes, waiting, strict=False)
    scenes, unused = apply_dates(scenes, read_date_table(options.dates) if options.dates else [])
    waiting = list({row.scene: row for row in (*waiting, *unused)}.values())
    crs = options.crs or (last.settings.crs if last else None)
    scenes = [_remembering(scene, manifest.get(scene.name), options.crs, crs) for scene in scenes]
    wanted, skipped, left_out = _triage(
        scenes, manifest, options, parts, bool(last and last.search == key)
    )

    watch_list = last.settings.airports if last else None
    if options.watch_list:
        watch_list = Airports.from_json(options.watch_list).digest
    now = datetime.now(UTC)
    run = RunRecord(
        planespotter=VERSION,
        id=f"{now:%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:4]}",
        model=key.model,
        search=key,
        earlier_searches=tuple(earlier),
        settings=RecordedOptions(
            threshold=options.min_score,
            tile_size=options.tile_size,
            crs=crs,
            period=options.period,
            airports=watch_list,
            only_airports=bool(options.watch_list),
        ),
        started=now,
        left_out=left_out,
        notes=describe_unused(unused),
    )
    return RunPlan(options, folder, run, read_sidecars(wanted), skipped, parts, waiting)


def _remembering(
    scene: Scene, entry: Entry | None, given_crs: str | None, folder_crs: str | None
) -> Scene:
    """Give a scene the CRS and the date that earlier runs were told."""
    crs = given_crs or (entry and entry.crs) or folder_crs
    stored_date = entry.acquired if entry and entry.dated_by_user else None
    return replace(scene, crs=crs, stored_date=stored_date) if crs or stored_date else scene


def _triage(
    scenes: Sequence[Scene],
    manifest: Manifest,
    options: DetectOptions,
    parts: Parts,
    same_key: bool,
) -> tuple[list[Scene], list[Entry], int]:
    """Return the scenes to open, the rows of the others, and how many are left out."""
    wanted, unchanged, left_out, period = [], [], 0, options.period
    for scene in scenes:
        entry = manifest.get(scene.name)
        known = entry if entry and _is_unchanged(scene, entry) else None
        acquired = (
            known.acquired
            if known
            else (scene.user_timing or Timing()).acquired
            or scene.stored_date
            or scene.timing.acquired
        )
        if (acquired or (known and known.status == "done")) and not period.admits(acquired):
            left_out += 1
        elif known and not options.retry and _stands(known, parts, same_key):
            unchanged.append((scene, known))
        else:
            wanted.append(scene)
    more = _has_new_ground([entry for _, entry in unchanged], options.area)
    wanted += [scene for (scene, _), new in zip(unchanged, more, strict=True) if new]
    return (
        wanted,
        [entry for (_, entry), new in zip(unchanged, more, strict=True) if not new],
        left_out,
    )


def _is_unchanged(scene: Scene, entry: Entry) -> bool:
    if not scene.listing_digest or entry.stamp != scene.listing_digest:
        return False
    if scene.crs != entry.crs and (entry.crs or entry.gsd_m is None) and not scene.refusal:
        return False
    if scene.user_timing is None:
        return True
    told = entry.with_timing(scene.user_timing.completed_by(entry.timing))
    return told == entry and bool(entry.dated_by_user) == (scene.user_timing != Timing())


def _stands(entry: Entry, parts: Parts, same_key: bool) -> bool:
    if entry.strikes:
        return entry.strikes >= MAX_FAILURES
    if entry.status == "done" and as_input(entry) is entry:
        return entry.search in (parts.cache_key, *parts.kept)
    return same_key  # what was too coarse may suit another model


def _has_new_ground(entries: Sequence[Entry], area: bytes | None) -> np.ndarray:
    """Return which scenes have ground in the area of interest that no run has searched."""
    more = np.array([entry.area is not None and not entry.strikes for entry in entries], bool)
    if area and more.any():
        partial = [entry for entry, chosen in zip(entries, more, strict=True) if chosen]
        extents, done = (
            shapely.from_wkb([getattr(each, name) for each in partial])
            for name in ("extent", "area")
        )
        pieces = shapely.get_parts(shapely.from_wkb(area))
        scene, piece = shapely.STRtree(pieces).query(extents, "intersects")
        left = shapely.difference(shapely.intersection(extents[scene], pieces[piece]), done[scene])
        more[more] = np.isin(
            np.arange(len(partial)), scene[~shapely.is_empty(shapely.buffer(left, -_SLIVER_DEG))]
        )
    return more


def _difference(
    folder: ResultFolder, last: RunRecord, options: DetectOptions, manifest: Manifest
) -> str:
    hours = sum(
        core_hours(each.searched_km2, each.gsd_m, options)
        for each in manifest.values()
        if each.gsd_m
    )
    return (
        f"{folder.uri}: its {last.totals.done:,} searched scenes came from another search: "
        f"{'; '.join(_changes(last.search, options.cache_key))}. "
        f"Add `--on-change reprocess` to search them again ({last.totals.searched_km2:,.1f} km2, "
        f"{priced(hours, options.price)}), "
        "or `--on-change keep` to keep them and mark a break in the series."
    )


def _changes(before: CacheKey, now: CacheKey) -> list[str]:
    def shown(value: object) -> str:
        if isinstance(value, tuple | list):
            return ",".join(map(str, value))
        return "on" if value is True else str(value or "not given")

    old, new = before.model_dump(exclude={"aoi"}), now.model_dump(exclude={"aoi"})
    return [
        "planespotter's way of searching has changed since then"
        if name == "algorithm"
        else f"{flag_of(name)} was {shown(old.get(name))} and is now {shown(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
