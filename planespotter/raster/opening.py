"""Open a raster, and turn whatever GDAL says against it into one line."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.session import DummySession

from planespotter.raster.buckets import Bucket
from planespotter.schemas.errors import SceneError
from planespotter.storage import stores, uris

# A row of a block's tiles for each core. GDAL's own default is a twentieth of the machine's memory.
_CACHE_BYTES = 32 * 2**20 * (os.cpu_count() or 1)

_PROPRIETARY = (".ecw", ".sid")  # whose drivers no free build of GDAL has
_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # listing a large folder for each scene is quadratic
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",  # or a damaged .jpg would read as grey
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # or a truncated .png would read as black
    "GDAL_HTTP_MAX_RETRY": "4",
    "GDAL_HTTP_RETRY_DELAY": "0.5",
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_LOW_SPEED_TIME": "60",
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "CPL_GCE_SKIP": "YES",  # gs:// is read through gcsfs, so GDAL needs no cloud identity
}

# A scene without georeferencing gets a status that says so. Warning filters are not thread-safe
# to change, so this one is set once.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class _Complaints(logging.Filter, threading.local):
    """libtiff only warns of a damaged JPEG tile, and fills the rest of it with grey."""

    latest: str | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if "JPEGLib:Corrupt" in (message := record.getMessage()) or "JPEGLib:Premature" in message:
            self.latest = message.partition("JPEGLib:")[2]
        return True

    def check(self) -> None:
        latest, self.latest = self.latest, None
        if latest:
            raise damaged(latest)


_complaints = _Complaints()
logging.getLogger("rasterio._err").addFilter(_complaints)


def damaged(detail: str) -> SceneError:
    return SceneError(f"cannot be read, and may be truncated or damaged: {detail}")


@contextmanager
def open_raster(
    uri: str, overview: int | None = None, bucket: Bucket | None = None
) -> Iterator[DatasetReader]:
    """Yield a handle for this thread alone. Errors while it is open become SceneErrors."""
    if "GDAL_CACHEMAX" not in os.environ:
        set_gdal_config("GDAL_CACHEMAX", _CACHE_BYTES)
    options = {key: value for key, value in _OPTIONS.items() if key not in os.environ}
    arguments: dict[str, Any] = {} if overview is None else {"overview_level": overview}
    path, bucket = stores.signed(uri), bucket or Bucket.of(uri)
    if uris.is_web(uri):
        if "?" in path:  # a signature covers one file, so there are no sidecars to find
            options["GDAL_DISABLE_READDIR_ON_OPEN"] = "EMPTY_DIR"
        path = f"/vsicurl/{path}"
    try:
        with (
            # Or with AWS keys in the environment, rasterio would start boto3 for every file.
            rasterio.Env(DummySession(), **options),
            bucket.mounted() if bucket else nullcontext(path) as name,
            rasterio.open(name, **arguments) as raster,
        ):
            try:
                yield raster
            finally:
                _complaints.check()
    except (RasterioError, CPLE_BaseError, UnicodeError) as error:
        if bucket and not bucket.isfile(bucket.path) and not bucket.fault:
            raise SceneError("no such file.") from None
        raise _explain(uri, error) from None
    finally:
        if bucket and bucket.fault:  # whatever was made of its pixels is void
            raise SceneError(
                f"cannot be read from storage: {uris.scrub(repr(bucket.fault))}"
            ) from None


def _explain(uri: str, error: BaseException) -> SceneError:
    while error.__cause__:  # GDAL's first complaint is the specific one
        error = error.__cause__
    message = uris.scrub(str(error))
    if uris.is_local(uri) and not os.path.exists(uri):
        return SceneError("no such file.")
    if uris.is_local(uri) and os.path.getsize(uri) == 0:
        return SceneError("the file is empty.")
    if "not recognized as" in message:
        way_out = " Convert it to GeoTIFF." * (uris.suffix(uri) in _PROPRIETARY)
        return SceneError(f"not a raster that GDAL can read.{way_out}")
    return damaged(message)
