"""Tell cheaply whether a scene is one that was searched before."""

import hashlib
from collections.abc import Iterable

from rasterio.io import DatasetReader

from planespotter.storage import stores, uris

_SAMPLE_BYTES = 32 * 2**10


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
        # A missing mask only leaves cloud unknown, and a missing source fails when it is read.
        [stores.version_or_none(name) for name in others],
        meaning,
    )
    digest = hashlib.sha256(
        repr((facts, raster.nodata, raster.colorinterp, raster.descriptions)).encode()
    )
    digest.update(stores.read_bytes(uri, version[0] // 2, _SAMPLE_BYTES))
    return digest.hexdigest()[:24]
