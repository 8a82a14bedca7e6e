"""What lies in the archive's folders, each listed only once."""

import glob
import hashlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from planespotter.storage import uris


class Inventory:
    """A web server cannot be listed, so its scenes have neither neighbours nor stamps."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, tuple[int, str] | None]] = {}
        self._families: dict[str, dict[str, list[str]]] = {}
        self._stamps: dict[tuple[str, str], str] = {}

    def files_under(self, folder: str) -> Iterator[str]:
        if uris.is_local(folder):
            yield from _walk(folder)
            return
        for path, info in uris.filesystem(folder).find(folder, detail=True).items():
            parent, name = posixpath.split(f"gs://{path}")
            self._folders.setdefault(parent, {})[name] = uris.version_of(info)
            yield f"{parent}/{name}"

    def find(self, uri: str, pattern: str) -> str | None:
        """Return the first file that a glob matches, from a scene's folder."""
        where, name = posixpath.split(pattern)
        for folder in [] if uris.is_web(uri) else self._resolve(uri, where):
            names = self._names(folder)
            matches = (
                [each for each in names if fnmatchcase(each, name)]
                if glob.has_magic(name)
                else [name]
            )
            if found := [each for each in matches if each in names]:
                return f"{folder}/{min(found)}"
        return None

    def stamp(self, uri: str) -> str | None:
        """Digest the size and version of a file, and of those named like it, unread."""
        folder, name = posixpath.split(uri)
        if uris.is_web(uri) or name not in self._names(folder):
            return None
        if folder not in self._families:
            self._families[folder] = defaultdict(list)
            for each in sorted(self._names(folder)):
                self._families[folder][_family(each)].append(each)
        key = folder, _family(name)
        if key not in self._stamps:
            versions = [
                (each, self._version(folder, each)) for each in self._families[folder][key[1]]
            ]
            self._stamps[key] = hashlib.sha256(repr(versions).encode()).hexdigest()[:16]
        return self._stamps[key]

    def _resolve(self, uri: str, where: str) -> list[str]:
        if not where:
            return [posixpath.dirname(uri)]
        if where.endswith("*"):
            parent = uris.join(uri, where[:-1])
            inside = {posixpath.basename(each) for each in self._list(parent)}
            return [f"{parent}/{name}" for name in sorted(inside)]
        return [uris.join(uri, where)]

    def _names(self, folder: str) -> Mapping[str, tuple[int, str] | None]:
        if folder not in self._folders:
            self._folders[folder] = self._list(folder)
        return self._folders[folder]

    @staticmethod
    def _list(folder: str) -> dict[str, tuple[int, str] | None]:
        """A folder that cannot be listed has no neighbours to offer; its scenes may still open."""
        with suppress(Exception):
            if uris.is_local(folder):
                return dict.fromkeys(os.listdir(folder))
            entries = uris.filesystem(folder).ls(folder, detail=True)
            return {posixpath.basename(each["name"]): uris.version_of(each) for each in entries}
        return {}

    def _version(self, folder: str, name: str) -> object:
        if not uris.is_local(folder):
            return self._folders[folder][name]
        with suppress(OSError):
            info = os.stat(f"{folder}/{name}")
            return info.st_size, info.st_mtime_ns, info.st_ctime_ns
        return None


def _family(name: str) -> str:
    """`a.tif`, `a.tfw`, `a.tif.msk` and `a_rpc.txt` are one family."""
    return name.lower().removesuffix("_rpc.txt").partition(".")[0]


def _walk(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error  # passing over an unreadable folder would look like finding nothing in it

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name != "lost+found"
        )
        yield from (os.path.join(parent, name) for name in names)
