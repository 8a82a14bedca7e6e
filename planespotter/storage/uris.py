"""Paths and URIs: resolving them, reading them, and keeping their access tokens private."""

import hashlib
import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import fsspec

from planespotter.schemas.errors import SceneError

RASTER_SUFFIXES = (
    *(".tif", ".tiff", ".gtif", ".gtiff", ".btf", ".cog", ".vrt", ".jp2", ".j2k", ".jpx", ".jxl"),
    *(".ntf", ".nitf", ".nsf", ".img", ".bil", ".bip", ".bsq", ".ers", ".pix", ".ecw", ".sid"),
    *(".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".gpkg", ".mbtiles", ".nc", ".hdf", ".h5"),
)
"""Some are formats that rasterio's GDAL cannot read. Those files get a row that says so."""

STORAGE_TIMEOUT_S = 120
MAX_DOCUMENT_BYTES = 256 * 2**20

_SECRETS = re.compile(r"(\?|%3F)[^\s'\"]*(=|%3D)[^\s'\"]*|(?<=://)[^/\s]*@", re.I)


def is_web(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


def is_local(uri: str) -> bool:
    return "://" not in uri


def normalise(uri: str) -> str:
    """Give a file one address however it was typed."""
    if uri.startswith("file://"):
        uri = unquote(urlsplit(uri).path)
    return os.path.abspath(os.path.expanduser(uri)) if is_local(uri) else uri


def join(document: str, reference: str) -> str:
    """Resolve a reference that a list, a catalog or a VRT makes."""
    if not is_local(reference):
        return normalise(reference)
    if is_web(document):
        return urljoin(document, reference)
    if is_local(document):
        return normalise(os.path.join(os.path.dirname(document), os.path.expanduser(reference)))
    scheme, path = document.split("://", 1)
    return f"{scheme}://{posixpath.normpath(posixpath.join(posixpath.dirname(path), reference))}"


def path_of(uri: str) -> str:
    """Return a bucket's URI as its file system names it."""
    return uri.partition("://")[2] or uri


def like(uri: str, path: str) -> str:
    """Return the URI of a path that the file system of `uri` has listed."""
    return "".join(uri.partition("://")[:2]) + path if "://" in uri else path


def stem(uri: str) -> str:
    return os.path.splitext(base_name(uri))[0]


def base_name(uri: str) -> str:
    return unquote(posixpath.basename(urlsplit(uri).path)) if is_web(uri) else os.path.basename(uri)


def suffix(uri: str) -> str:
    return os.path.splitext(base_name(uri))[1].lower()


def public_name(uri: str) -> str:
    """Return an address without its password or query, either of which may grant access."""
    if not is_web(uri):
        return os.fsencode(uri).decode(errors="backslashreplace")
    parts = urlsplit(uri)
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    if parts.query and suffix(uri) not in (*RASTER_SUFFIXES, ".json", ".txt"):
        name += (
            "#" + hashlib.sha256(parts.query.encode()).hexdigest()[:10]
        )  # the query names the file
    return name


def scrub(message: str) -> str:
    """Return a library's message on one line, without tokens."""
    return " ".join(_SECRETS.sub("", message).split())


def filesystem(uri: str) -> Any:
    scheme = "file" if is_local(uri) else uri.split("://")[0].lower()
    if scheme not in ("file", "gs", "http", "https"):
        raise SceneError(f"{scheme}:// addresses are not supported. Use a path, gs:// or https://.")
    if is_web(uri):  # a signed address must be sent exactly as it was signed
        return fsspec.filesystem("https", encoded="%" in uri, client_kwargs={"trust_env": True})
    if scheme == "gs":
        from gcsfs.core import GCSFileSystem  # the plain one makes no calls but the storage API's

        # Other processes write to the same folders, so no listing may be remembered.
        token = "anon" if os.environ.get("STORAGE_EMULATOR_HOST") else None
        return GCSFileSystem(token=token, cache_timeout=0, requests_timeout=STORAGE_TIMEOUT_S)
    return fsspec.filesystem(scheme)


def read_bytes(uri: str, start: int = 0, length: int = MAX_DOCUMENT_BYTES) -> bytes:
    """Read a document, or part of a file. Any failure is a SceneError."""
    files = filesystem(uri)
    try:
        whole = length == MAX_DOCUMENT_BYTES
        if whole and is_web(uri):
            with files.open(uri, block_size=0) as stream:
                content = b"".join(iter(lambda: stream.read(length - stream.loc), b""))
        else:
            content = files.cat_file(uri, start, start + length)
    except FileNotFoundError:
        raise SceneError("no such file.") from None
    except Exception as error:  # each storage library has errors of its own
        raise SceneError(f"cannot be read: {scrub(str(error))}") from None
    if whole and len(content) >= length:
        raise SceneError(f"over {length >> 20} MB, the limit for a list, catalog or sidecar.")
    return bytes(content)


def read_text(uri: str) -> str:
    try:
        return read_bytes(uri).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SceneError("not UTF-8 text. Save it as UTF-8.") from None


_VERSION_KEYS = ("crc32c", "generation", "ETag", "mtime", "Last-Modified")


def version_of(info: Mapping[str, Any]) -> tuple[int, str]:
    """Return a file's size, and something that changes when it is rewritten."""
    return int(info["size"] or 0), next(
        (str(info[key]) for key in _VERSION_KEYS if info.get(key)), ""
    )
