"""Group scenes into acquisitions: the sets of scenes that show the same moment.

A stated strip or time decides first. Where that is silent, overlapping scenes are compared. A
shared day, with a like name or a shared edge, is only a hint. No link joins two groups that hold
scenes of different moments, so a third scene cannot bridge them.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from difflib import SequenceMatcher
from itertools import count, pairwise, takewhile

import numpy as np
import shapely

from planespotter.results.evidence import Evidence
from planespotter.results.manifest import Entry, Manifest, envelopes
from planespotter.schemas.records import Timing

SAME_PASS = timedelta(minutes=5)
_MOST_COMPARED = 24  # for each new scene, since a place may have been imaged hundreds of times


def stated_verdict(one: Timing, other: Timing) -> bool | None:
    """Whether two overlapping scenes show the same moment, if their timings alone can tell."""
    if one.strip and other.strip:
        return one.strip == other.strip
    if not (one.acquired and other.acquired):
        return None
    if not (one.has_time and other.has_time):
        return None if one.acquired.date() == other.acquired.date() else False
    if abs(one.acquired - other.acquired) > SAME_PASS:
        return False
    return True if one.source == other.source or one.acquired == other.acquired else None


def plain_name(entries: Sequence[Entry]) -> str:
    """Name an acquisition by its strip, or else its first time, its day, or its pixels."""
    rank = min(map(_rank, entries))
    best = [entry for entry in entries if _rank(entry) == rank]
    first = min(best, key=lambda entry: (str(entry.acquired), entry.arrival, entry.scene))
    if first.strip:
        return first.strip
    if not first.acquired:
        seed = f"{first.pixel_digest} {first.extent!r}" if first.pixel_digest else first.scene
        return f"undated-{hashlib.sha256(seed.encode()).hexdigest()[:12]}"
    when = f"{first.acquired:%Y%m%dT%H%M%S}" if first.has_time else f"{first.acquired:%Y%m%d}"
    # Tiles named lhr_tile1 and lhr_tile2 share the words before the first that differs.
    words = zip(*(re.split(r"(?=[-_. ])", entry.source or "") for entry in best), strict=False)
    source = "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, words))
    return f"{source}-{when}" if source else when


def _rank(entry: Entry) -> int:
    return 0 if entry.strip else 1 if entry.has_time else 2 if entry.acquired else 3


def assign_acquisitions(
    manifest: Manifest, unassigned: Collection[str], evidence: Evidence
) -> None:
    """Give these `done` scenes acquisitions. The others keep theirs, unless two join."""
    if not unassigned:
        return
    grouping = _Grouping(manifest, set(unassigned), evidence)
    grouping.link()
    groups = grouping.changed_groups()
    moving = {grouping.entries[index].scene for group in groups for index in group.members}
    taken = {
        each.acquisition
        for each in manifest.values()
        if each.status == "done" and each.scene not in moving
    }
    renamed: dict[str, str] = {}
    for group in sorted(groups, key=lambda group: not group.names):
        members = [grouping.entries[index] for index in sorted(group.members)]
        best = min(
            members, key=lambda entry: (_rank(entry), entry.scene in unassigned, entry.acquisition)
        )
        wanted = plain_name(members) if best.scene in unassigned else best.acquisition
        choices = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
        name = next(each for each in choices if each not in taken)
        taken.add(name)
        renamed |= dict.fromkeys(group.names, name)
        dated = next((each for each in (best, *members) if each.acquired), None)
        for entry in members:
            if (
                dated and not entry.acquired
            ):  # or a selection by date would drop the rows that it holds
                entry = replace(entry, acquired=dated.acquired, has_time=dated.has_time)
            manifest[entry.scene] = replace(entry, acquisition=name)
    for entry in list(manifest.values()):
        if entry.superseded and entry.acquisition in renamed:
            manifest[entry.scene] = replace(entry, acquisition=renamed[entry.acquisition])


@dataclass(eq=False)
class _Group:
    members: set[int] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    """The stored acquisitions that it takes in."""
    strips: set[str] = field(default_factory=set)
    days: set[date] = field(default_factory=set)
    times: list[datetime] = field(default_factory=list)
    """The first and the last, where any is stated."""
    apart: set[int] = field(default_factory=set)
    """Scenes that are known to show another moment."""

    def add(self, other: _Group) -> None:
        for name in ("members", "names", "strips", "days", "apart"):
            getattr(self, name).update(getattr(other, name))
        times = self.times + other.times
        self.times = [min(times), max(times)] if times else []

    def contradicts(self, other: _Group) -> bool:
        if self.strips and other.strips:
            return self.strips != other.strips
        if not (self.apart.isdisjoint(other.members) and other.apart.isdisjoint(self.members)):
            return True
        if self.times and other.times:
            return (
                max(self.times[0], other.times[0]) - min(self.times[1], other.times[1]) > SAME_PASS
            )
        return bool(self.days and other.days) and self.days.isdisjoint(other.days)


class _Grouping:
    """Union-find over the scenes that a new one could share a moment with."""

    def __init__(self, manifest: Manifest, unassigned: set[str], evidence: Evidence) -> None:
        self.entries, self._evidence = _related(manifest, unassigned), evidence
        self._new = [index for index, entry in enumerate(self.entries) if entry.scene in unassigned]
        self._envelopes = envelopes(self.entries)
        # Exact copies are joined at once and not indexed, so that many cost no more than one.
        originals: dict[object, int] = {}
        self._copies: dict[int, int] = {}
        for index, entry in sorted(
            enumerate(self.entries), key=lambda each: each[1].scene in unassigned
        ):
            original = originals.setdefault(
                (entry.image or index, entry.acquired, entry.strip), index
            )
            if original != index and entry.scene in unassigned:
                self._copies[index], self._envelopes[index] = original, None
        self._tree = shapely.STRtree(self._envelopes)
        self._days = np.array(
            [each.acquired.toordinal() if each.acquired else np.nan for each in self.entries]
        )
        self._counts = np.array([each.aircraft or 0 for each in self.entries])
        self._groups: list[_Group] = []
        stored: dict[str, _Group] = {}
        for index, entry in enumerate(self.entries):
            group = _Group({index}, strips=set(filter(None, [entry.strip])))
            if entry.acquired:
                group.days, group.times = (
                    {entry.acquired.date()},
                    [entry.acquired] * 2 * entry.has_time,
                )
            if entry.scene not in unassigned:
                stored.setdefault(entry.acquisition, _Group(names={entry.acquisition})).add(group)
                group = stored[entry.acquisition]
            self._groups.append(group)

    def changed_groups(self) -> list[_Group]:
        return list(dict.fromkeys(self._groups[index] for index in self._new))

    def link(self) -> None:
        """Join groups, on the strongest evidence first."""
        self._link_by(lambda entry: entry.strip)
        for copy, original in self._copies.items():
            self._join(copy, original, checked=False)
        self._link_passes()
        hints = []
        for index, other in self._touching():
            one, two = self.entries[index], self.entries[other]
            if self._groups[index] is self._groups[other] or self._groups[index].contradicts(
                self._groups[other]
            ):
                continue
            same = stated_verdict(one.timing, two.timing)
            if (same := self._evidence.same_moment(one, two) if same is None else same) is None:
                if one.acquired and two.acquired and one.has_time == two.has_time:
                    hints.append((-_likeness(one, two), index, other))
            elif same:
                self._join(index, other)
            else:
                self._groups[index].apart.add(other)
        for _, index, other in sorted(hints):
            self._join(index, other)
        self._link_by(lambda entry: _rank(entry) == 1 and entry.acquired)
        self._link_by(lambda entry: _rank(entry) == 2 and (entry.source, entry.acquired))

    def _link_by(self, key: Callable[[Entry], object]) -> None:
        """Join each new scene to the likest named group that shares its key, wherever that lies."""
        new, known = set(self._new), defaultdict[object, list[int]](list)
        for index in sorted(range(len(self.entries)), key=new.__contains__):
            if not (shared := key(entry := self.entries[index])):
                continue
            others = known[shared]
            if index in new:
                ranked = others[-_MOST_COMPARED:]
                if len(ranked) > 1:
                    ranked.sort(key=lambda other: -_likeness(entry, self.entries[other]))
                if any(self._join(index, other) for other in ranked):
                    continue
            if all(
                self._groups[other] is not self._groups[index] for other in others[-_MOST_COMPARED:]
            ):
                others.append(index)

    def _link_passes(self) -> None:
        """Join one platform's frames that follow one another closely."""
        new = set(self._new)
        timed = sorted(
            (each.source or "", each.acquired, index)
            for index, each in enumerate(self.entries)
            if _rank(each) == 1 and each.acquired
        )
        for (source, earlier, index), (next_source, later, other) in pairwise(timed):
            if source == next_source and later - earlier <= SAME_PASS and new & {index, other}:
                self._join(index, other)

    def _touching(self) -> Iterator[tuple[int, int]]:
        """Yield each new scene with its neighbours, those most like it first."""
        for index in (index for index in self._new if index not in self._copies):
            entry, near = self.entries[index], self._neighbours(index)
            if not len(near) or not (entry.acquired or self._evidence.has_aircraft(entry)):
                near = near[self._counts[near] > 0]
            near = near[np.argsort(np.abs(self._counts[near] - self._counts[index]), kind="stable")]
            # Tiles come first, since a stack of one place's images could crowd them out.
            stacked = shapely.area(
                shapely.intersection(self._envelopes[near[:512]], self._envelopes[index])
            )
            stacked = stacked > 0.8 * self._envelopes[index].area
            for others in (near[:512][stacked], near[:512][~stacked]):
                yield from ((index, other) for other in others[:_MOST_COMPARED].tolist())

    def _neighbours(self, index: int) -> np.ndarray:
        near = np.sort(self._tree.query(self._envelopes[index]))
        return near[(near != index) & ~(np.abs(self._days[near] - self._days[index]) > 1)]

    def _join(self, index: int, other: int, checked: bool = True) -> bool:
        small, large = sorted(
            (self._groups[index], self._groups[other]), key=lambda group: len(group.members)
        )
        if small is large:
            return True
        if small.contradicts(large) or (
            checked and not (small.strips and large.strips) and self._overlap_differs(small, large)
        ):
            return False
        large.add(small)
        for member in small.members:
            self._groups[member] = large
        return True

    def _overlap_differs(self, small: _Group, large: _Group) -> bool:
        for index in small.members:
            near = [other for other in self._neighbours(index).tolist() if other in large.members]
            for other in near[: 2 * _MOST_COMPARED]:
                one, two = self.entries[index], self.entries[other]
                same = stated_verdict(one.timing, two.timing)
                if same is False or (same is None and self._evidence.differ(one, two)):
                    small.apart.add(other)
                    return True
        return False


def _related(manifest: Manifest, unassigned: set[str]) -> list[Entry]:
    """Return the new scenes, and every acquisition whose date or strip could be theirs."""
    done = [manifest[name] for name in sorted(manifest) if manifest[name].status == "done"]
    new = [entry for entry in done if entry.scene in unassigned]
    if not all(entry.acquired for entry in new):
        return done
    days = {
        each.acquired.toordinal() + step for each in new if each.acquired for step in (-1, 0, 1)
    }
    strips = {entry.strip for entry in new if entry.strip}
    names = {
        each.acquisition
        for each in done
        if not each.acquired or each.acquired.toordinal() in days or each.strip in strips
    }
    return [entry for entry in done if entry.acquisition in names]


def _likeness(one: Entry, other: Entry) -> float:
    return SequenceMatcher(None, one.scene, other.scene, autojunk=False).ratio()
