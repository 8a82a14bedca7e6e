"""The reviewers' decisions, in a result folder's `review/`.

Each writer has files of its own, and replaces one whole at every decision. So a crash tears
nothing, two reviewers need no lock, and it works in a bucket, where nothing can be appended.
"""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import TypeAdapter, ValidationError

from planespotter.schemas.decisions import Decision, Undoing
from planespotter.schemas.errors import UsageError
from planespotter.storage import files

Record = Decision | Undoing

_RECORDS_PER_FILE = 200
_RECORDS = TypeAdapter(list[Record])


class Journal:
    """Every record of a folder's review. An action, such as one key press, may make several."""

    def __init__(self, results: str) -> None:
        self.records: list[Record] = []
        """Oldest first."""
        self._folder = f"{results}/review"
        self._files: dict[str, tuple[object, list[Record]]] = {}
        self._own = ""

    def refresh(self) -> bool:
        """Read what others have written. Return whether there was any."""
        versions = {
            name: each
            for name, each in files.versions_in(self._folder).items()
            if name.endswith(".json")
        }
        stale = [
            name
            for name, version in versions.items()
            if name != self._own and self._files.get(name, [None])[0] != version
        ]
        gone = set(self._files) - set(versions)
        self._files |= {name: (versions[name], _read(f"{self._folder}/{name}")) for name in stale}
        for name in gone:
            del self._files[name]
        if stale or gone:
            unique = {each.id: each for _, records in self._files.values() for each in records}
            self.records = sorted(unique.values(), key=lambda record: (record.at, record.id))
        return bool(stale or gone)

    def write(self, records: Sequence[Record], reviewer: str) -> list[Record]:
        """Save the records of one action, all or none. Return them as they were saved."""
        # Records are ordered by their times, which must survive a clock that is set back.
        start, action = (
            max([datetime.now(UTC), *(each.at for each in self.records[-1:])]),
            uuid.uuid4().hex[:12],
        )
        stamped = [
            each.model_copy(
                update={
                    "at": start + timedelta(microseconds=order),
                    "reviewer": reviewer,
                    "action": action,
                }
            )
            for order, each in enumerate(records, 1)
        ]
        name, written = self._own, self._files.get(self._own, (None, []))[1]
        if not written or len(written) >= _RECORDS_PER_FILE:
            name, written = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:8]}.json", []
        files.write(
            f"{self._folder}/{name}", _RECORDS.dump_json([*written, *stamped], exclude_none=True)
        )
        self._own, self._files[name] = name, (None, [*written, *stamped])
        self.records += stamped
        return stamped

    def in_force(self) -> list[Record]:
        """Return the records that are not undone. A redo is the undoing of an undoing."""
        undone, kept = set(), []
        for record in reversed(self.records):
            if record.id not in undone:
                kept.append(record)
                if isinstance(record, Undoing):
                    undone.add(record.undoes)
        return kept[::-1]

    def standing(self) -> list[Decision]:
        """Return the latest decision on each subject."""
        return list(
            {each.subject: each for each in self.in_force() if isinstance(each, Decision)}.values()
        )

    def undo(self, reviewer: str) -> list[Decision]:
        """Take back a reviewer's own latest action, and return its decisions."""
        own = [
            each
            for each in self.in_force()
            if each.reviewer == reviewer and isinstance(each, Decision)
        ]
        if not own:
            raise UsageError("You have nothing to undo.")
        self._cancel(last := [each for each in own if each.action == own[-1].action], reviewer)
        return last

    def redo(self, reviewer: str) -> list[Decision]:
        """Restore what a reviewer last undid, unless they have decided anything since."""
        decisions = {each.id: each for each in self.records if isinstance(each, Decision)}
        own = [each for each in self.in_force() if each.reviewer == reviewer]
        newest = max(
            (each.at for each in decisions.values() if each.reviewer == reviewer), default=None
        )
        undoings = [
            each
            for each in own
            if isinstance(each, Undoing)
            and each.undoes in decisions
            and newest
            and each.at > newest
        ]
        if not undoings:
            raise UsageError("You have nothing to redo.")
        self._cancel(
            last := [each for each in undoings if each.action == undoings[-1].action], reviewer
        )
        return [decisions[each.undoes] for each in last]

    def _cancel(self, records: Sequence[Record], reviewer: str) -> None:
        self.write(
            [Undoing(id=uuid.uuid4().hex, at=each.at, undoes=each.id) for each in records], reviewer
        )


def read_journal(results: str) -> Journal:
    (journal := Journal(results)).refresh()
    return journal


def _read(file: str) -> list[Record]:
    try:
        return _RECORDS.validate_json(files.read(file) or b"[]")
    except ValidationError as error:
        newer = any(fault["loc"][-1:] == ("format_version",) for fault in error.errors())
        cause = (
            "made by a newer planespotter. Upgrade"
            if newer
            else "not a file of decisions. Restore it, or move it out of the folder"
        )
        raise UsageError(f"{file}: {cause}.") from None
