"""Let GDAL read ranges of Cloud Storage objects through gcsfs, which signs in and retries."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

from rasterio._vsiopener import _opener_registration
from rasterio.abc import FileContainer

from planespotter.storage import uris

_BLOCK_BYTES = 2**18  # a few of a COG's tiles; a request costs about as long as this much data
_CACHED_BLOCKS = 32
_STALLS_BORNE = 2


class Bucket(FileContainer):
    """Serves one scene and its sidecars.

    An exception cannot cross GDAL, which would take a failed request for a missing file. The first
    is kept in `fault`, for the caller to raise.
    """

    def __init__(self, uri: str) -> None:
        self.fault: Exception | None = None
        self._files = uris.filesystem(uri)
        self.path = uri.removeprefix("gs://")
        folder, _, name = self.path.rpartition("/")
        self._family = f"{folder}/{name.rpartition('.')[0] or name}"
        self._sizes: dict[str, int | None] = {}
        self._listed = False
        self._is_mosaic = uris.suffix(uri) == ".vrt"

    @contextmanager
    def mounted(self) -> Iterator[str]:
        """Yield a name that GDAL can open.

        GDAL's cache goes in front, to read in blocks and because rasterio's `opener=` alone cannot
        tell the end of a file, without which GDAL takes a world file for empty.
        """
        with _opener_registration(self.path, self) as name:
            sizes = f"chunk_size={_BLOCK_BYTES}&cache_size={_BLOCK_BYTES * _CACHED_BLOCKS}"
            yield f"/vsicached?{sizes}&file={quote(name)}"

    def _size(self, path: str) -> int | None:
        """GDAL asks after dozens of sidecars, and one listing answers for them all."""
        try:
            if not self._listed:
                self._listed = True
                folder, _, stem = self._family.rpartition("/")
                entries = self._files.ls(folder, detail=True, prefix=stem, refresh=True)
                self._sizes |= {
                    each["name"]: each["size"] for each in entries if each["type"] == "file"
                }
            if (
                path not in self._sizes
                and self._is_mosaic
                and uris.suffix(path) in uris.RASTER_SUFFIXES
            ):
                self._sizes[path] = None
                self._sizes[path] = self._files.size(path)
        except FileNotFoundError:
            pass
        except Exception as error:
            self.fault = self.fault or error
        return self._sizes.get(path)

    def open(self, path: str, mode: str = "rb", **_: Any) -> io.RawIOBase:
        if (size := self._size(path)) is None or not mode.startswith("r"):
            raise FileNotFoundError(path)
        return _Object(self, path, size)

    def fetch(self, path: str, start: int, end: int) -> bytes:
        """Once one request has failed for good, the rest would only repeat its retries."""
        try:
            content = b"" if self.fault else self._patiently(path, start, end)
            if len(content) != end - start:
                raise OSError("the storage cut a read short")
        except Exception as error:
            self.fault = self.fault or error
            return bytes(end - start)
        return content

    def _patiently(self, path: str, start: int, end: int) -> bytes:
        """gcsfs retries refusals and cut connections, but not a request that stalls."""
        for _ in range(_STALLS_BORNE):
            with suppress(TimeoutError):
                return bytes(self._files.cat_file(path, start, end))
        return bytes(self._files.cat_file(path, start, end))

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
