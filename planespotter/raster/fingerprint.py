"""Tell cheaply whether a scene is one that was searched before."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from rasterio.io import DatasetReader

from planespotter.schemas.errors import SceneError
from planespotter.storage import uris

_SAMPLE_BYTES = 32 * 2**10


def current_version(uri: str) -> tuple[int, str]:
    try:
        return uris.version_of(uris.filesystem(uri).info(uri))
    except Exception as error:  # each storage library has errors of its own
        cause = "no such file" if isinstance(error, FileNotFoundError) else uris.scrub(str(error))
        raise SceneError(f"cannot be read: {uris.public_name(uri)}: {cause}.") from None


def fingerprint(
    uri: str,
    version: tuple[int, str],
    raster: DatasetReader,
    companions: Iterable[str],
    meaning: object,
) -> str:
    """Digest a scene's file, its companions, and `meaning`, but not the folder that it lies in."""
    sidecars = raster.files[1:] if uris.is_local(uri) else []
    # QGIS writes statistics to .aux.xml on opening a scene. What matters there is in `meaning`.
    others = sorted({*companions, *(name for name in sidecars if not name.endswith(".aux.xml"))})
    facts = (
        uris.base_name(uri),
        version,
        [_version_or_none(name) for name in others],
        meaning,
    )
    digest = hashlib.sha256(
        repr((facts, raster.nodata, raster.colorinterp, raster.descriptions)).encode()
    )
    digest.update(uris.read_bytes(uri, version[0] // 2, _SAMPLE_BYTES))
    return digest.hexdigest()[:24]


def _version_or_none(uri: str) -> tuple[int, str] | None:
    """A missing mask only leaves cloud unknown, and a missing source fails when it is read."""
    with suppress(SceneError):
        return current_version(uri)
    return None
