"""Reading from a disk, the web, Cloud Storage, S3 or Azure, all through fsspec.

Each store is set up by the environment variables that GDAL and the provider's own tools read.
"""

import importlib.util
import os
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import fsspec

from planespotter.schemas.errors import SceneError
from planespotter.storage import uris

TIMEOUT_S = 120
MAX_DOCUMENT_BYTES = 256 * 2**20
REQUESTS_AT_ONCE = 32

DRIVERS = {"s3": ("s3fs", "s3"), "az": ("adlfs", "azure")}
"""For each optional store, the library that reads it and the extra that installs that."""

_SHARED_SETTINGS = (
    *("AWS_NO_SIGN_REQUEST", "AWS_REQUEST_PAYER", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"),
    *("AWS_REGION", "AWS_DEFAULT_REGION", "AZURE_NO_SIGN_REQUEST", "AZURE_STORAGE_ACCOUNT"),
    *("AZURE_STORAGE_ACCOUNT_NAME", "GS_NO_SIGN_REQUEST", "GS_USER_PROJECT", "PC_SDK_SAS_URL"),
)
_SIGNS_OF_SETUP = {
    "s3": ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ENDPOINT_URL", "AWS_NO_SIGN_REQUEST"),
    "az": ("AZURE_STORAGE_",),
}
_VERSION_KEYS = ("crc32c", "generation", "ETag", "etag", "mtime", "Last-Modified")
_BRIDGED_GAP_BYTES, _LONGEST_REQUEST_BYTES = 2**14, 2**22
_unsigned_containers: set[tuple[str, str]] = set()


def shared_settings() -> dict[str, str]:
    """Return this process's settings that a remote worker needs too. None of them is a secret."""
    return {name: os.environ[name] for name in _SHARED_SETTINGS if name in os.environ}


def adopt(settings: Mapping[str, str]) -> None:
    """Take up the launcher's settings, where this worker has none of its own."""
    for name, value in settings.items():
        os.environ.setdefault(name, value)


def is_set_up(uri: str) -> bool:
    """Whether anything suggests that the user means to read from this store."""
    names = _SIGNS_OF_SETUP.get(uris.scheme(uri))
    return names is None or any(name.startswith(names) for name in os.environ)


def filesystem(uri: str) -> Any:
    """Other processes write to the same folders, so none of these remembers a listing."""
    scheme = uris.scheme(uri)
    if scheme == "file":
        return fsspec.filesystem(scheme)
    if uris.is_web(uri):  # a signed address must be sent exactly as it was signed
        return fsspec.filesystem("https", encoded="%" in uri, client_kwargs={"trust_env": True})
    if scheme == "gs":
        return _cloud_storage()
    if scheme not in DRIVERS:
        raise SceneError(
            f"{scheme}:// addresses are not supported. Use a path, gs://, s3://, az:// or https://."
        )
    library, extra = DRIVERS[scheme]
    if not importlib.util.find_spec(library):
        raise SceneError(f"{scheme}:// needs planespotter's `{extra}` extra. Install it with that.")
    return _s3() if scheme == "s3" else _azure()


def _is_on(name: str) -> bool:
    return os.environ.get(name, "").lower() in ("yes", "true", "on", "1")


def _cloud_storage() -> Any:
    from gcsfs.core import GCSFileSystem  # the plain one makes no calls but the storage API's

    anonymous = os.environ.get("STORAGE_EMULATOR_HOST") or _is_on("GS_NO_SIGN_REQUEST")
    return GCSFileSystem(
        token="anon" if anonymous else None,
        requester_pays=os.environ.get("GS_USER_PROJECT", False),
        cache_timeout=0,
        requests_timeout=TIMEOUT_S,
    )


def _s3() -> Any:
    settings = frozenset(each for each in os.environ.items() if each[0].startswith("AWS_"))
    return _s3_with(settings, os.getpid())


@cache
def _s3_with(_settings: object, _process: int) -> Any:
    from botocore.session import Session
    from s3fs import S3FileSystem

    return S3FileSystem(
        anon=_is_on("AWS_NO_SIGN_REQUEST") or Session().get_credentials() is None,
        requester_pays=os.environ.get("AWS_REQUEST_PAYER", "").lower() == "requester",
        config_kwargs={"max_pool_connections": REQUESTS_AT_ONCE},
        use_listings_cache=False,
        skip_instance_cache=True,
    )


def _azure() -> Any:
    get = os.environ.get
    account = get("AZURE_STORAGE_ACCOUNT") or get("AZURE_STORAGE_ACCOUNT_NAME")
    if not (account or get("AZURE_STORAGE_CONNECTION_STRING")):
        raise SceneError("az:// needs AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING.")
    return fsspec.filesystem(
        "az",
        account_name=account,
        account_key=get("AZURE_STORAGE_ACCESS_KEY"),
        connection_string=get("AZURE_STORAGE_CONNECTION_STRING"),
        anon=_is_on("AZURE_NO_SIGN_REQUEST"),
        use_listings_cache=False,
    )


def signed(uri: str) -> str:
    """Add a token to the address of a Planetary Computer asset.

    A token lasts about an hour, so it is asked for on reading and never stored.
    """
    if not uris.is_web(uri) or (parts := urlsplit(uri)).query:
        return uri
    container = parts.netloc, parts.path.lstrip("/").partition("/")[0]
    if not parts.netloc.endswith(".blob.core.windows.net") or container in _unsigned_containers:
        return uri
    import planetary_computer
    import requests

    try:
        return str(planetary_computer.sign_url(uri))
    except requests.RequestException as error:  # the blob may be public, and someone else's
        if error.response is not None and error.response.status_code in range(400, 429):
            _unsigned_containers.add(container)
        return uri


def version_of(info: Mapping[str, Any]) -> tuple[int, str]:
    """Return a file's size, and something that changes when it is rewritten."""
    tag = next((str(info[key]) for key in _VERSION_KEYS if info.get(key)), "")
    return int(info["size"] or 0), tag


def current_version(uri: str) -> tuple[int, str]:
    files, source = _located(uri)
    try:
        return version_of(files.info(source))
    except Exception as error:  # each storage library has errors of its own
        cause = "no such file" if isinstance(error, FileNotFoundError) else uris.scrub(str(error))
        raise SceneError(f"cannot be read: {uris.public_name(uri)}: {cause}.") from None


def version_or_none(uri: str) -> tuple[int, str] | None:
    try:
        return current_version(uri)
    except SceneError:
        return None


def is_gone(uri: str) -> bool:
    """Whether a store says that it has no such file. A refusal or silence proves nothing."""
    try:
        return not (uris.is_web(uri) or filesystem(uri).info(uri))
    except Exception as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def _located(uri: str) -> tuple[Any, str]:
    return filesystem(source := signed(uri)), source


def read_bytes(uri: str, start: int = 0, length: int = MAX_DOCUMENT_BYTES) -> bytes:
    """Read a document, or part of a file. Any failure is a SceneError."""
    files, source = _located(uri)
    try:
        whole = length == MAX_DOCUMENT_BYTES
        if whole and uris.is_web(uri):
            with files.open(source, block_size=0) as stream:
                content = b"".join(iter(lambda: stream.read(length - stream.loc), b""))
        else:
            content = files.cat_file(source, start=start, end=start + length)
    except FileNotFoundError:
        raise SceneError("no such file.") from None
    except Exception as error:  # each storage library has errors of its own
        raise SceneError(f"cannot be read: {uris.scrub(str(error))}") from None
    if whole and len(content) >= length:
        raise SceneError(f"over {length >> 20} MB, the limit for a list, catalog or sidecar.")
    return bytes(content)


def read_text(uri: str) -> str:
    try:
        return read_bytes(uri).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SceneError("not UTF-8 text. Save it as UTF-8.") from None


def read_ranges(uri: str, spans: Sequence[range]) -> list[memoryview | None]:
    """Return each span's bytes, or None if they did not arrive.

    Neighbouring spans share a request, and the requests go side by side.
    """
    joined: list[range] = []
    for span in sorted(spans, key=lambda each: each.start):
        last = joined[-1] if joined else range(0)
        near = last and span.start <= last.stop + _BRIDGED_GAP_BYTES
        if near and len(last) < _LONGEST_REQUEST_BYTES:
            joined[-1] = range(last.start, max(last.stop, span.stop))
        else:
            joined.append(span)
    files, source = _located(uri)
    starts, stops = [each.start for each in joined], [each.stop for each in joined]
    contents = files.cat_ranges([source] * len(joined), starts, stops, on_error="return")

    def cut(span: range) -> memoryview | None:
        index = bisect_right(starts, span.start) - 1
        content, offset = contents[index], span.start - starts[index]
        if not isinstance(content, bytes) or len(content) != len(joined[index]):
            return None
        return memoryview(content)[offset : offset + len(span)]

    return list(map(cut, spans))
