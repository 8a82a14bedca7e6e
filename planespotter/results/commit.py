"""Change several of a folder's files as one.

New files are written under `.staging`, then a journal of the renames to make, and only then are
the renames made. Whoever next opens the folder finishes a journal that a kill left behind.
"""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO

from planespotter.storage import files
from planespotter.storage.locks import lock


class Commit:
    """The files that one change to a folder creates and removes."""

    def __init__(self, folder: str) -> None:
        self._staging, self._folder = f"{folder}/.staging", folder
        self._journal = f"{self._staging}/journal.json"
        self._steps: list[tuple[str | None, str]] = []

    def create(self, name: str) -> AbstractContextManager[IO[bytes]]:
        self._steps.append((draft := str(len(self._steps)), name))
        return files.create(f"{self._staging}/{draft}")

    def copy(self, name: str, new_name: str) -> None:
        """Keep a copy of a file under a new name."""
        with self.create(new_name) as file:
            file.write(files.read(f"{self._folder}/{name}") or b"")

    def remove(self, name: str) -> None:
        self._steps.append((None, name))

    def seal(self) -> None:
        if self._steps:
            files.write(self._journal, json.dumps(self._steps).encode())

    def settle(self) -> None:
        """Carry out a sealed commit, and discard an unsealed one. Safe to repeat."""
        for draft, name in json.loads(files.read(self._journal) or "[]"):
            target = f"{self._folder}/{name}"
            if draft and files.is_file(f"{self._staging}/{draft}"):
                files.move(f"{self._staging}/{draft}", target)
            elif not draft and files.is_file(target):
                files.remove(target)
        files.remove(self._journal)
        files.remove_folder(self._staging)

    @property
    def interrupted(self) -> bool:
        return files.is_file(self._journal)


@contextmanager
def committing(folder: str) -> Iterator[Commit]:
    """Hold the folder against other runs, and commit what the block stages if it succeeds."""
    with lock(f"{folder}/.lock") as check_held:
        commit = Commit(folder)
        commit.settle()
        try:
            yield commit
        except BaseException:
            check_held()
            commit.settle()
            raise
        check_held()  # or the staged files could be another run's
        try:
            commit.seal()
        finally:
            commit.settle()
