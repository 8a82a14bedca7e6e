"""Let GDAL read ranges of a bucket's objects through fsspec, which signs in and retries."""

import io
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

from rasterio._vsiopener import _opener_registration
from rasterio.abc import FileContainer

from planespotter.storage import stores, uris

_CHUNK_BYTES = 2**18  # a few of a COG's tiles; a request costs about as long as this much data
_CACHED_CHUNKS = 32
_STALLS_BORNE = 2
_AIRBUS_SIDECAR = re.compile(r"DIM_|RPC_|METADATA\.DIM")
_REFUSAL = re.compile(r"forbidden|denied|authoriz|does not have", re.I)


class Bucket(FileContainer):
    """Serves one scene and its sidecars.

    An exception cannot cross GDAL, which would take a failed request for a missing file. The first
    is kept in `fault`, for the caller to raise.
    """

    def __init__(self, uri: str) -> None:
        self.fault: Exception | None = None
        self.path = uris.path_of(uri)
        self._uri, self._files = uri, stores.filesystem(uri)
        self._sizes: dict[str, int | None] = {}
        self._listed: set[str] = set()
        self._may_list = True
        self._prefetched: dict[int, memoryview] = {}

    @classmethod
    def of(cls, uri: str) -> Bucket | None:
        """GDAL reads disks and web servers by itself."""
        return None if uris.is_local(uri) or uris.is_web(uri) else cls(uri)

    @contextmanager
    def mounted(self) -> Iterator[str]:
        """Yield a name that GDAL can open.

        GDAL's cache goes in front, to read in chunks and because rasterio's `opener=` alone cannot
        tell the end of a file, without which GDAL takes a world file for empty.
        """
        with _opener_registration(self.path, self) as name:
            sizes = f"chunk_size={_CHUNK_BYTES}&cache_size={_CHUNK_BYTES * _CACHED_CHUNKS}"
            yield f"/vsicached?{sizes}&file={quote(name)}"

    def prefetch(self, spans: Iterable[range]) -> None:
        """Fetch side by side the parts of the scene that GDAL is about to ask for in turn."""
        size, held = self.size(self.path), self._prefetched
        wanted = {
            start
            for span in spans
            for start in range(span.start - span.start % _CHUNK_BYTES, span.stop, _CHUNK_BYTES)
            if span and start < size
        }
        missing = [range(start, min(start + _CHUNK_BYTES, size)) for start in wanted - set(held)]
        self._prefetched = {start: held[start] for start in wanted & set(held)}
        for chunk, content in zip(missing, stores.read_ranges(self._uri, missing), strict=True):
            if content:
                self._prefetched[chunk.start] = content

    def fetch(self, path: str, start: int, end: int) -> bytes:
        """Once one request has failed for good, the rest would only repeat its retries."""
        chunks = [self._prefetched.get(each, b"") for each in range(start, end, _CHUNK_BYTES)]
        if path == self.path and sum(map(len, chunks)) == end - start:
            return b"".join(chunks)
        try:
            content = b"" if self.fault else self._patiently(path, start, end)
            if len(content) != end - start:
                raise OSError("the storage cut a read short")
        except Exception as error:
            self.fault = self.fault or error
            return bytes(end - start)
        return content

    def _patiently(self, path: str, start: int, end: int) -> bytes:
        """The libraries retry refusals and cut connections, but not a request that stalls."""
        for _ in range(_STALLS_BORNE):
            with suppress(TimeoutError):
                return bytes(self._files.cat_file(path, start=start, end=end))
        return bytes(self._files.cat_file(path, start=start, end=end))

    def _size(self, path: str) -> int | None:
        """GDAL asks after dozens of sidecars, and one listing answers for most of them."""
        name, stem = posixpath.basename(path), uris.stem(self._uri)
        shared = _AIRBUS_SIDECAR.match(name) if stem.startswith(("IMG_", "IMAGERY")) else None
        is_source = uris.suffix(self._uri) == ".vrt" and uris.suffix(path) in uris.RASTER_SUFFIXES
        try:
            self._list(shared[0] if shared else stem)
            unlisted = not self._may_list and (shared or name.startswith(stem))
            if path not in self._sizes and (is_source or unlisted):
                self._sizes[path] = None
                self._sizes[path] = self._files.size(path)
        except FileNotFoundError:
            pass
        except Exception as error:
            # Without the right to list, S3 refuses a missing object as it does a forbidden one.
            if self._may_list or path == self.path or not _is_refusal(error):
                self.fault = self.fault or error
        return self._sizes.get(path)

    def _list(self, prefix: str) -> None:
        if self._may_list and prefix not in self._listed:
            self._listed.add(prefix)
            try:
                found = self._files.find(posixpath.dirname(self.path), prefix=prefix, detail=True)
            except Exception as error:
                if not _is_refusal(error):
                    raise
                self._may_list = False
            else:
                self._sizes |= {name: facts["size"] for name, facts in found.items()}

    def open(self, path: str, mode: str = "rb", **_: Any) -> io.RawIOBase:
        if (size := self._size(path)) is None or not mode.startswith("r"):
            raise FileNotFoundError(path)
        return _Object(self, path, size)

    def isfile(self, path: str) -> bool:
        return self._size(path) is not None

    def size(self, path: str) -> int:
        return self._size(path) or 0

    def isdir(self, _path: str) -> bool:
        return False

    def ls(self, _path: str) -> list[str]:
        return []

    def mtime(self, _path: str) -> int:
        return 0

    def rm(self, path: str) -> None:
        raise PermissionError(path)


def _is_refusal(error: Exception) -> bool:
    status = getattr(error, "code", None) or getattr(error, "status_code", None)
    return (
        isinstance(error, PermissionError)
        or status in (401, 403)
        or bool(_REFUSAL.search(str(error)))
    )


class _Object(io.RawIOBase):
    def __init__(self, bucket: Bucket, path: str, size: int) -> None:
        self._bucket, self._path, self._size, self._position = bucket, path, size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        content = (
            self._bucket.fetch(self._path, self._position, end) if end > self._position else b""
        )
        self._position += len(content)
        return content
