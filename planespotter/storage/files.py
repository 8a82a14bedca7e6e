"""Files that appear whole or not at all, on a disk or in a bucket."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from planespotter.schemas.errors import PlanespotterError
from planespotter.storage import stores, uris


@contextmanager
def create(uri: str, durable: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that takes its name only if the block succeeds.

    Unless `durable`, it outlives a killed process but perhaps not a power cut.
    """
    if not uris.is_local(uri):  # an object is only ever visible whole
        file = stores.filesystem(uri).open(uri, "wb")
        try:
            yield file
        except BaseException:
            file.discard()
            file.closed = True
            raise
        file.close()
        return
    folder, name = os.path.split(uri)
    os.makedirs(folder or ".", exist_ok=True)
    draft = os.path.join(folder, f".{name}.{uuid.uuid4().hex}.draft")
    try:
        with open(draft, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, uri)
    finally:
        remove(draft)


def write(uri: str, content: bytes, durable: bool = True) -> None:
    if uris.is_local(uri):
        with create(uri, durable) as file:
            file.write(content)
    else:
        stores.filesystem(uri).pipe_file(uri, content)


def read(uri: str) -> bytes | None:
    try:
        return bytes(stores.filesystem(uri).cat_file(uri))
    except FileNotFoundError:
        return None


def is_file(uri: str) -> bool:
    return bool(stores.filesystem(uri).isfile(uri))


def names_in(folder: str) -> list[str]:
    try:
        names = map(os.path.basename, stores.filesystem(folder).ls(folder, detail=False))
    except FileNotFoundError:
        return []
    return sorted(name for name in names if not name.startswith("."))


def versions_in(folder: str) -> dict[str, tuple[int, str]]:
    try:
        entries = stores.filesystem(folder).ls(folder, detail=True)
    except FileNotFoundError:
        return {}
    named = {os.path.basename(each["name"]): stores.version_of(each) for each in entries}
    return {name: version for name, version in named.items() if not name.startswith(".")}


def move(source: str, target: str) -> None:
    if uris.is_local(source):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)
    else:
        stores.filesystem(source).cp_file(source, target)
        remove(source)


def remove(uri: str) -> None:
    with suppress(FileNotFoundError):
        stores.filesystem(uri).rm_file(uri)


def remove_folder(folder: str) -> None:
    fs = stores.filesystem(folder)
    for path in fs.find(folder):
        remove(uris.like(folder, path))
    if uris.is_local(folder):
        with suppress(OSError):  # it is gone, or another run is writing into it
            os.rmdir(folder)


@contextmanager
def reporting_faults(context: str, kind: type[PlanespotterError]) -> Iterator[None]:
    """Turn a disk's or a bucket's refusal into one line."""
    try:
        yield
    except Exception as raised:
        # Beam raises a worker's error again as a RuntimeError.
        error = (
            (raised.__cause__ or raised.__context__ or raised)
            if type(raised) is RuntimeError
            else raised
        )
        library = type(error).__module__.partition(".")[0]
        if not (isinstance(error, OSError) or library in ("gcsfs", "aiohttp", "google")):
            raise
        cause = getattr(error, "strerror", None) or uris.scrub(repr(error))
        raise kind(f"{context}: {cause}.") from None
