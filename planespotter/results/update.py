"""Fold a run's scenes into a folder's manifest.

Stored aircraft go only when the user withdraws them, or when a successful search of that scene, or
of one that supersedes it, replaces them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import shapely

from planespotter.results.acquisitions import assign_acquisitions, plain_name, stated_verdict
from planespotter.results.evidence import Evidence
from planespotter.results.imagery import Imagery
from planespotter.results.manifest import SUPERSEDED, WITHDRAWN, Entry, Manifest, Receipt
from planespotter.schemas.records import Findings
from planespotter.schemas.run import MAX_FAILURES
from planespotter.storage import stores, uris

KEPT = "its results are from an earlier run, since now: "
_SAME_GROUND_IOU = 0.9
_AS_SHARP = 1.1


@dataclass(frozen=True)
class Update:
    """One change to a manifest, with what it needs to compare scenes."""

    findings: Callable[[Entry], Findings]
    threshold: float
    receipts: Collection[Receipt] = ()

    @cached_property
    def _evidence(self) -> Evidence:
        known = {receipt.entry.scene: receipt.uri for receipt in self.receipts}
        return Evidence(self.findings, Imagery((), known).view)

    def applied_to(self, old: Mapping[str, Entry]) -> Manifest:
        # A mistyped input, or a folder that was empty, leaves no row once it is no longer given.
        manifest = {
            name: entry
            for name, entry in old.items()
            if entry.status != "failed" or (entry.strikes and not stores.is_gone(name))
        }
        arrival = max((entry.arrival for entry in old.values()), default=0) + 1
        news = sorted(
            (each.entry for each in self.receipts if each.state != "left_out"),
            key=lambda each: each.scene,
        )
        seeds, earlier = (
            {entry.id_seed for entry in manifest.values()},
            _Moves(manifest),
        )
        unassigned, touched = set(), set()
        for new in news:
            before = manifest.get(new.scene) or earlier.take(new)
            if new.status != "done":
                manifest[new.scene] = _unsearched(before, new)
                continue
            if not (before and before.fingerprint):
                # The first scene of a file name goes by that alone, so its ids hold anywhere.
                name = uris.base_name(new.scene)
                seed = (
                    before.id_seed
                    if before and before.id_seed != new.scene
                    else new.scene
                    if name in seeds
                    else name
                )
                new = replace(new, id_seed=seed, arrival=arrival)
                seeds.add(seed)
            else:
                new = self._succeeding(before, new, arrival)
                touched.add(before.acquisition)
            manifest[new.scene] = new
            if new.status == "done" and not new.acquisition:
                unassigned.add(new.scene)
        self._restore(manifest, touched)
        assign_acquisitions(manifest, unassigned, self._evidence)
        self._supersede(manifest, touched | {manifest[name].acquisition for name in unassigned})
        return manifest

    def settle(self, manifest: Manifest, acquisitions: Collection[str]) -> None:
        """Decide afresh which of these acquisitions' scenes are superseded."""
        self._restore(manifest, acquisitions)
        self._supersede(manifest, acquisitions)

    def _succeeding(self, before: Entry, new: Entry, arrival: int) -> Entry:
        """Return the row of a scene that was searched before, and has been again."""
        new = replace(new, id_seed=before.id_seed, partition=before.partition)
        if before.reason == WITHDRAWN and before.fingerprint == new.fingerprint:
            return replace(before, scene=new.scene, stamp=new.stamp)
        same = before.fingerprint == new.fingerprint or self._same_image(before, new)
        if (
            same is not False
            and new.dated_by_user is None
            and (before.dated_by_user or (same and not new.acquired))
        ):
            new = replace(
                new.with_timing(before.timing.completed_by(new.timing)),
                dated_by_user=before.dated_by_user,
            )
        if same is None:
            same = (
                bool(new.acquired or new.strip)
                and stated_verdict(before.timing, new.timing) is not False
            )
        own = [] if before.fingerprint == new.fingerprint else [before.fingerprint]
        versions, others = [before.same_image, *own], [before.other_images]
        unmoved = same and before.timing == new.timing and before.reason != WITHDRAWN
        return replace(
            new,
            arrival=before.arrival if same and before.reason != WITHDRAWN else arrival,
            acquisition=before.acquisition if unmoved else "",
            same_image=_listed(versions if same else []),
            other_images=_listed(others if same else others + versions),
        )

    def _same_image(self, before: Entry, new: Entry) -> bool | None:
        if (
            not (new.image and new.image == before.image)
            and stated_verdict(before.timing, new.timing) is False
        ):
            return False
        return self._evidence.same_moment(
            before.with_findings(self.findings(before), self.threshold), new
        )

    def _restore(self, manifest: Manifest, acquisitions: Collection[str]) -> None:
        for entry in list(manifest.values()):
            if entry.superseded and entry.acquisition in acquisitions:
                manifest[entry.scene] = entry.with_findings(self.findings(entry), self.threshold)

    def _supersede(self, manifest: Manifest, acquisitions: Collection[str]) -> None:
        """Retire each scene whose ground a later product of its acquisition shows as sharply."""
        groups = defaultdict(list)
        for entry in manifest.values():
            if entry.status == "done" and entry.acquisition in acquisitions:
                groups[entry.acquisition].append(entry)
        for group in groups.values():
            if len({entry.arrival for entry in group}) == 1:
                continue
            group.sort(key=lambda entry: (-entry.arrival, entry.scene))
            grounds = shapely.from_wkb([entry.geometry for entry in group])
            for older, newer in sorted(
                shapely.STRtree(grounds).query(grounds, "intersects").T.tolist()
            ):
                old, new = manifest[group[older].scene], manifest[group[newer].scene]
                if old.status == new.status == "done" and self._replaces(
                    new, old, grounds[newer], grounds[older]
                ):
                    if old.image and old.image == new.image and old.partition is not None:
                        # A copy takes over its original's ids.
                        manifest[new.scene], old = (
                            replace(new, id_seed=old.id_seed),
                            replace(old, id_seed=new.id_seed),
                        )
                    manifest[old.scene] = old.retired(f"{SUPERSEDED}{new.scene}.")

    def _replaces(
        self, new: Entry, old: Entry, ground: shapely.Geometry, old_ground: shapely.Geometry
    ) -> bool:
        return (
            new.arrival > old.arrival
            and not (new.image and new.image == old.image and not old.acquired)  # a mere copy
            and (new.gsd_m or 0) <= (old.gsd_m or 0) * _AS_SHARP
            and ground.intersection(old_ground).area
            > _SAME_GROUND_IOU * ground.union(old_ground).area
            and self._evidence.all_within(old, ground)
        )


def _unsearched(before: Entry | None, new: Entry) -> Entry:
    """Return the row of a scene that failed or is unsuitable. Any earlier findings stand."""
    again = before and new.stamp and before.stamp == new.stamp
    failures = (
        min(before.strikes + 1, MAX_FAILURES) if before and again and new.strikes else new.strikes
    )
    if not (before and before.fingerprint):
        return replace(new, strikes=failures, acquisition=plain_name([new]))
    if before.status != "done":
        return replace(before, stamp=new.stamp, strikes=failures)
    return replace(before, stamp=new.stamp, strikes=failures, reason=f"{KEPT}{new.reason}")


class _Moves:
    """Finds the row of an image whose file has gone from under its old name."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._names = manifest, defaultdict[object, list[str]](list)
        self._gone: dict[object, list[str]] = {}
        for entry in manifest.values():
            for key in filter(None, (entry.fingerprint, entry.image)):
                self._names[key].append(entry.scene)

    def take(self, new: Entry) -> Entry | None:
        """Remove that row, and return it. A rename that states another date is no move."""
        for key in filter(None, (new.fingerprint, new.image)):
            if key not in self._gone:
                self._gone[key] = list(filter(stores.is_gone, self._names[key]))
            for old in filter(None, map(self._manifest.get, self._gone[key])):
                if key == new.fingerprint or stated_verdict(old.timing, new.timing) is not False:
                    self._gone[key].remove(old.scene)
                    return self._manifest.pop(old.scene)
        return None


def _listed(names: Iterable[str | None]) -> str | None:
    return " ".join(filter(None, names)) or None
