"""The reviewers' decisions, in a result folder's `review/`.

Each writer has files of its own, and replaces one whole at every decision. So a crash tears
nothing, two reviewers need no lock, and it works in a bucket, where nothing can be appended.
"""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from planespotter.schemas.decisions import Decision, Undoing
from planespotter.schemas.errors import UsageError
from planespotter.storage import files

Record = Decision | Undoing

_RECORDS_PER_FILE = 200
_RECORDS = TypeAdapter(list[Record])


class Journal:
    def __init__(self, results: str) -> None:
        self._folder = f"{results}/review"
        self._file, self._written = "", list[Record]()

    def read(self) -> list[Decision]:
        """Return the decisions that were not undone, oldest first."""
        names = (name for name in files.names_in(self._folder) if name.endswith(".json"))
        records = {each.id: each for name in names for each in _read(f"{self._folder}/{name}")}
        undone = {each.undoes for each in records.values() if isinstance(each, Undoing)}
        decisions = (
            each
            for each in records.values()
            if isinstance(each, Decision) and each.id not in undone
        )
        return sorted(decisions, key=lambda decision: decision.at)

    def write(self, record: Record) -> None:
        """Return only once the record is safe."""
        if not self._file or len(self._written) >= _RECORDS_PER_FILE:
            self._file = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:8]}.json"
            self._written = []
        content = _RECORDS.dump_json([*self._written, record], exclude_none=True)
        files.write(f"{self._folder}/{self._file}", content)
        self._written.append(record)


def standing(decisions: Iterable[Decision]) -> list[Decision]:
    """Return the latest decision on each subject."""
    return list({decision.subject: decision for decision in decisions}.values())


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
