"""Paths and URIs: resolving them, and keeping their access tokens private."""

import hashlib
import os
import posixpath
import re
from urllib.parse import unquote, urljoin, urlsplit

RASTER_SUFFIXES = (
    *(".tif", ".tiff", ".gtif", ".gtiff", ".btf", ".cog", ".vrt", ".jp2", ".j2k", ".jpx", ".jxl"),
    *(".ntf", ".nitf", ".nsf", ".img", ".bil", ".bip", ".bsq", ".ers", ".pix", ".ecw", ".sid"),
    *(".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".gpkg", ".mbtiles", ".nc", ".hdf", ".h5"),
)
"""Some are formats that rasterio's GDAL cannot read. Those files get a row that says so."""

_SECRETS = re.compile(r"(\?|%3F)[^\s'\"]*(=|%3D)[^\s'\"]*|(?<=://)[^/\s]*@", re.I)


def is_web(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


def is_local(uri: str) -> bool:
    return "://" not in uri


def scheme(uri: str) -> str:
    return "file" if is_local(uri) else uri.partition("://")[0].lower()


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
