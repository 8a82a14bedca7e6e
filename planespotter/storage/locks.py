"""A lock on a result folder, which a killed holder does not keep."""

import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from filelock import FileLock, Timeout

from planespotter.schemas.errors import PlanespotterError
from planespotter.storage import files, stores, uris

LEASE_S = 300
"""A bucket's lock that has not been renewed for this long is taken for a dead holder's."""

_RENEWALS_PER_LEASE = 5
_POLL_S = 1
_PRECONDITION_FAILED = 412


@contextmanager
def lock(uri: str, leave_file: bool = True) -> Iterator[Callable[[], None]]:
    """Wait for the lock and hold it. Yields a function that raises if it has since been lost."""
    if uris.is_local(uri):
        try:
            with FileLock(uri):
                yield lambda: None
        finally:
            if not leave_file:  # safe only for a lock that no one else ever waits for
                files.remove(uri)
        return
    lease, released = _Lease(uri), threading.Event()
    while not lease.take():
        time.sleep(_POLL_S)

    def keep_renewing() -> None:
        while not released.wait(LEASE_S / _RENEWALS_PER_LEASE):
            with suppress(Exception):  # the next try may get through, and the commit checks too
                lease.renew()

    (renewer := threading.Thread(target=keep_renewing, daemon=True)).start()
    try:
        yield lease.renew
    finally:
        released.set()
        renewer.join()
        lease.release()


def is_held(uri: str) -> bool:
    if not uris.is_local(uri):
        return time.time() - _Lease(uri).read()[1] <= LEASE_S
    try:
        with FileLock(uri, timeout=0) if os.path.exists(uri) else nullcontext():
            return False
    except Timeout:
        return True


class _Lease:
    """An object in Cloud Storage that names its owner. Changes depend on its generation."""

    def __init__(self, uri: str) -> None:
        self._uri, self._owner, self._fs = uri, uuid.uuid4().hex, stores.filesystem(uri)
        self._renewing = threading.Lock()

    def take(self) -> bool:
        if self._write(generation=0):
            return True
        owner, renewed, generation = self.read()
        # A create that was retried finds its own object.
        return owner == self._owner or (time.time() - renewed > LEASE_S and self._write(generation))

    def renew(self) -> None:
        with self._renewing:
            owner, _, generation = self.read()
            if owner != self._owner or not (self._write(generation) or self.read()[0] == owner):
                raise PlanespotterError(
                    f"{self._uri}: another run took the lock. Run this one again."
                )

    def release(self) -> None:
        owner, _, generation = self.read()
        if owner == self._owner:
            bucket, key, _ = self._fs.split_path(self._uri)
            with suppress(FileNotFoundError), _unless_changed():
                self._fs.call("DELETE", "b/{}/o/{}", bucket, key, ifGenerationMatch=generation)

    def read(self) -> tuple[str | None, float, int]:
        """Return the owner, the time of the last renewal, and the object's generation."""
        try:
            generation = int(self._fs.info(self._uri)["generation"])
            held = json.loads(self._fs.cat_file(self._uri))
        except FileNotFoundError:
            return None, 0, 0
        owner, renewed = held if isinstance(held, list) else (None, held)  # version 1 had no owner
        return owner, renewed, generation

    def _write(self, generation: int) -> bool:
        with _unless_changed():
            content = json.dumps([self._owner, time.time()]).encode()
            self._fs.pipe_file(self._uri, content, if_generation_match=generation)
            return True
        return False


@contextmanager
def _unless_changed() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (
            not isinstance(error, FileExistsError)
            and getattr(error, "code", 0) != _PRECONDITION_FAILED
        ):
            raise
