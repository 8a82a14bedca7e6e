"""The rows of `scenes.parquet`, which are also the folder's memory of what it has searched."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from planespotter.catalog.dates import name_acquisitions
from planespotter.schemas.columns import SCENES_SCHEMA
from planespotter.schemas.records import MAX_FAILURES, SceneResult, Status, Timing
from planespotter.storage import uris

WITHDRAWN = "withdrawn with `planespotter forget`."
SET_ASIDE = " Set aside until it changes, or until --retry."
_SAME_GROUND_IOU = 0.9
_AS_SHARP = 1.1
_SCENE_DEG, _SEAM_DEG = 1.0, 0.0005  # more than a scene's side, and than an aircraft's


@dataclass(frozen=True, slots=True)
class Entry:
    """One row. SCENES_SCHEMA says what each field means."""

    scene: str
    status: Status
    reason: str | None
    acquired: datetime | None
    acquisition: str
    gsd_m: float | None
    smallest_m: float | None
    bands: str | None
    searched_km2: float
    cloud_share: float | None
    aircraft: int | None
    model: str | None
    source: str | None
    strip: str | None
    has_time: bool
    strikes: int
    stamp: str | None
    fingerprint: str | None
    search: str | None
    id_seed: str | None
    partition: int | None
    geometry: bytes | None

    @classmethod
    def of(cls, result: SceneResult, model: str) -> Self:
        timing, done = result.timing, result.status == "done"
        return cls(
            scene=result.scene,
            status=result.status,
            reason=result.reason,
            acquired=timing.acquired
            and timing.acquired.replace(microsecond=timing.acquired.microsecond // 1000 * 1000),
            acquisition=name_acquisitions([(result.scene, timing)])[0],
            gsd_m=result.gsd_m,
            smallest_m=result.smallest_m,
            bands=result.bands,
            searched_km2=result.searched_km2,
            cloud_share=result.cloud_share,
            aircraft=result.reported if done else None,
            model=model if done else None,
            source=timing.source or None,
            strip=timing.strip,
            has_time=timing.has_time,
            strikes=result.strikes,
            stamp=result.stamp,
            fingerprint=result.fingerprint,
            search=result.search,
            id_seed=result.scene,
            partition=None,
            geometry=result.searched,
        )

    @property
    def timing(self) -> Timing:
        return Timing(self.acquired, self.has_time, self.source or "", self.strip)

    def retired(self, reason: str) -> "Entry":
        """Take its aircraft and its coverage out of the merged files. Its part stays."""
        return replace(
            self,
            status="unsuitable",
            reason=reason,
            searched_km2=0.0,
            aircraft=None,
            model=None,
            geometry=None,
            partition=None,
        )


Manifest = dict[str, Entry]


def from_table(table: pa.Table) -> Manifest:
    columns = [table[field.name].to_pylist() for field in fields(Entry)]
    return {entry.scene: entry for entry in map(Entry, *columns)}


def to_table(manifest: Manifest) -> pa.Table:
    entries = [manifest[name] for name in sorted(manifest)]
    return pa.table(
        {name: [getattr(entry, name) for entry in entries] for name in SCENES_SCHEMA.names},
        SCENES_SCHEMA,
    )


def updated(
    old: Mapping[str, Entry], news: Iterable[Entry], is_gone: Callable[[str], bool]
) -> Manifest:
    """Fold a run's scenes into the earlier ones. A scene's results outlive its file."""
    # A mistyped input, or a folder that was empty, leaves no row once it is no longer given.
    manifest = {
        name: entry
        for name, entry in old.items()
        if entry.status != "failed" or (entry.strikes and not is_gone(name))
    }
    twins = defaultdict(list)
    for entry in manifest.values():
        twins[entry.fingerprint].append(entry.scene)
    seeds = {entry.id_seed for entry in manifest.values()}
    added = []
    for new in sorted(news, key=lambda entry: entry.scene):
        before = manifest.get(new.scene)
        if before is None and new.fingerprint:
            moved = next(
                (name for name in twins[new.fingerprint] if name in manifest and is_gone(name)),
                None,
            )
            before = manifest.pop(moved) if moved else None
        if before:
            manifest[new.scene] = _succeeding(before, new, is_gone)
        else:
            # The first scene of a file name goes by that alone, so its ids hold anywhere.
            name = uris.base_name(new.scene)
            manifest[new.scene] = replace(new, id_seed=new.scene if name in seeds else name)
            seeds.add(manifest[new.scene].id_seed)
        if new.status == "done" and not (before and before.fingerprint == new.fingerprint):
            added.append(new.scene)
    rename_acquisitions(manifest)
    _supersede(manifest, added)
    return manifest


def _succeeding(before: Entry, new: Entry, is_gone: Callable[[str], bool]) -> Entry:
    unchanged = new.stamp and before.stamp == new.stamp
    if new.status == "failed" and before.status == "done" and (unchanged or is_gone(new.scene)):
        return before
    new = replace(
        new, id_seed=before.id_seed, partition=before.partition if new.status == "done" else None
    )
    if new.status == "failed" and unchanged:
        new = replace(new, strikes=min(before.strikes + new.strikes, MAX_FAILURES))
    if (
        before.status == "unsuitable"
        and before.fingerprint
        and before.fingerprint == new.fingerprint
    ):
        return new.retired(
            before.reason or ""
        )  # withdrawn or superseded, and since then only moved or touched
    return new


def rename_acquisitions(manifest: Manifest) -> None:
    """An undated scene keeps its acquisition, as it keeps its ids, when it moves."""
    entries = list(manifest.values())
    names = name_acquisitions([(entry.id_seed or entry.scene, entry.timing) for entry in entries])
    for entry, name in zip(entries, names, strict=True):
        if entry.acquisition != name:
            manifest[entry.scene] = replace(entry, acquisition=name)


def _supersede(manifest: Manifest, added: Sequence[str]) -> None:
    """A new scene replaces one from an earlier run that is the same look at the same ground."""
    fresh, earlier = set(added), defaultdict(list)
    acquisitions = {manifest[name].acquisition for name in added}
    for entry in manifest.values():
        if (
            entry.status == "done"
            and entry.acquisition in acquisitions
            and entry.scene not in fresh
        ):
            earlier[entry.acquisition].append(entry)
    trees = {
        key: shapely.STRtree(shapely.from_wkb([each.geometry for each in group]))
        for key, group in earlier.items()
    }
    for new in (manifest[name] for name in added if manifest[name].acquisition in trees):
        ground, tree = shapely.from_wkb(new.geometry), trees[new.acquisition]
        for index in tree.query(ground, predicate="intersects"):
            old, shared = (
                earlier[new.acquisition][index],
                tree.geometries[index].intersection(ground).area,
            )
            same = shared > _SAME_GROUND_IOU * tree.geometries[index].union(ground).area
            if same and (new.gsd_m or 0) <= (old.gsd_m or 0) * _AS_SHARP:
                manifest[old.scene] = old.retired(f"superseded by {new.scene}.")


def reaches(entries: Sequence[Entry]) -> np.ndarray:
    """Return an envelope round the ground on which each `done` scene may have aircraft.

    That is more than was searched, since an aircraft may stand under what a mask calls cloud.
    """
    bounds = shapely.bounds(shapely.from_wkb([entry.geometry for entry in entries])).reshape(-1, 4)
    margins = np.array([_SCENE_DEG if entry.cloud_share else _SEAM_DEG for entry in entries])
    bounds = bounds + margins[:, None] * [-1, -1, 1, 1]
    return shapely.box(*np.where(np.isnan(bounds), [-180, -90, 180, 90], bounds).T)
