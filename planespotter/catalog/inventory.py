"""What lies in the archive's folders, each listed only once."""

import hashlib
import os
import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatchcase

from planespotter.storage import stores, uris

_SIDECAR_ENDING = re.compile(r"(_rpc\.txt|(\.\w+)?\.(aux\.xml|aux|msk|ovr|prj|xml)|\.\w+)$")


class Inventory:
    """A cache of folder listings. Scenes on a web server, which has none, stand alone."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, tuple[int, str] | None]] = {}
        self._families: dict[str, dict[str, list[str]]] = {}
        self._sorted: dict[str, list[str]] = {}
        self._subfolders: dict[str, list[str]] = {}
        self._web: dict[str, tuple[int, str] | None] = {}
        self._digests: dict[tuple[str, str], str] = {}

    def files_under(self, folder: str) -> Iterator[str]:
        if uris.is_local(folder):
            yield from _walk(folder)
            return
        for path, info in stores.filesystem(folder).find(folder, detail=True).items():
            parent, name = posixpath.split(uris.like(folder, path))
            self._folders.setdefault(parent, {})[name] = stores.version_of(info)
            yield f"{parent}/{name}"

    def prefetch(self, files: Iterable[str]) -> None:
        """List these files' folders side by side. On the web, ask after the files themselves."""
        files = list(files)
        folders = list(
            {posixpath.dirname(each) for each in files if not uris.is_web(each)}
            - set(self._folders)
        )
        on_web = list(filter(uris.is_web, files))
        with ThreadPoolExecutor(stores.REQUESTS_AT_ONCE) as pool:
            self._folders |= zip(folders, pool.map(self._list, folders), strict=True)
            self._web |= zip(on_web, pool.map(stores.version_or_none, on_web), strict=True)

    def pass_over(self, files: Iterable[str]) -> None:
        """Take these files to have no neighbours, unless their folders are listed already."""
        for file in files:
            self._folders.setdefault(posixpath.dirname(file), {})

    def find(self, uri: str, pattern: str) -> str | None:
        """Return the first file that a glob matches, from a scene's folder."""
        where, name = posixpath.split(pattern)
        for folder in [] if uris.is_web(uri) else self._resolve(uri, where):
            if folder not in self._sorted:
                self._sorted[folder] = sorted(self._names(folder))
            # Only names that begin as the glob does can match, and they sort together.
            names, prefix = self._sorted[folder], re.split(r"[*?\[]", name)[0]
            for index in range(bisect_left(names, prefix), len(names)):
                if not names[index].startswith(prefix):
                    break
                if fnmatchcase(names[index], name):
                    return f"{folder}/{names[index]}"
        return None

    def beside(self, uri: str) -> Container[str]:
        """Return the names in a file's folder."""
        return () if uris.is_web(uri) else self._names(posixpath.dirname(uri))

    def digest(self, uri: str) -> str | None:
        """Digest the size and version of a file, and of those named like it, unread."""
        folder, name = posixpath.split(uri)
        if uris.is_web(uri):
            return repr(version) if (version := self._web.get(uri)) and version[1] else None
        if name not in self._names(folder):
            return None
        if folder not in self._families:
            self._families[folder] = defaultdict(list)
            for each in sorted(self._names(folder)):
                self._families[folder][_family(each)].append(each)
        key = folder, _family(name)
        if key not in self._digests:
            versions = [
                (each, self._version(folder, each)) for each in self._families[folder][key[1]]
            ]
            self._digests[key] = hashlib.sha256(repr(versions).encode()).hexdigest()[:16]
        return self._digests[key]

    def _resolve(self, uri: str, where: str) -> list[str]:
        if not where:
            return [posixpath.dirname(uri)]
        if where.endswith("*"):
            parent = uris.join(uri, where[:-1])
            if parent not in self._subfolders:
                self._subfolders[parent] = [
                    f"{parent}/{name}" for name in sorted(self._list(parent))
                ]
            return self._subfolders[parent]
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
            entries = stores.filesystem(folder).ls(folder, detail=True)
            return {posixpath.basename(each["name"]): stores.version_of(each) for each in entries}
        return {}

    def _version(self, folder: str, name: str) -> object:
        if not uris.is_local(folder):
            return self._folders[folder][name]
        with suppress(OSError):
            info = os.stat(f"{folder}/{name}")
            return info.st_size, info.st_mtime_ns, info.st_ctime_ns
        return None


def _family(name: str) -> str:
    """`a.tif`, `a.tfw`, `a.tif.msk` and `a_rpc.txt` are one family. `a.1.tif` is another."""
    return _SIDECAR_ENDING.sub("", name.lower())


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
