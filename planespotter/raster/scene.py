"""Open a scene once, and note all that is needed to read and place its pixels later."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from rasterio.io import DatasetReader

from planespotter.geo.georeference import Georeference, parse_crs
from planespotter.raster import integrity
from planespotter.raster.fingerprint import fingerprint
from planespotter.raster.levels import Level, plan_level
from planespotter.raster.overviews import overviews_agree, overviews_are_current
from planespotter.raster.rendering import Rendering, choose_rendering
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene
from planespotter.storage import stores, uris
from planespotter.storage.stores import current_version


@dataclass(frozen=True)
class SceneRaster:
    """A scene's file, as it was when it was opened. It holds no handle, so it can be pickled."""

    uri: str
    version: tuple[int, str]
    """Its size in bytes, and something that changes when it is rewritten."""
    fingerprint: str
    georeference: Georeference
    rendering: Rendering
    overviews: tuple[tuple[int, int], ...]
    """The size of each, whether or not it can be trusted."""
    overviews_are_current: bool
    striped: bool

    @classmethod
    def of(
        cls,
        scene: Scene,
        raster: DatasetReader,
        georeference: Georeference,
        bands: Sequence[int] | None,
    ) -> Self:
        version = current_version(scene.uri)
        integrity.check_blocks(raster, version[0])
        rendering = choose_rendering(scene.uri, raster, bands, scene.band_names)
        companions = [*integrity.vrt_sources(scene.uri), *filter(None, [scene.cloud_mask])]
        return cls(
            scene.uri,
            version,
            fingerprint(scene.uri, version, raster, companions, (georeference, rendering.bands)),
            georeference,
            rendering,
            # GDAL's own tools round an overview's size up.
            tuple((-(-raster.width // by), -(-raster.height // by)) for by in raster.overviews(1)),
            overviews_are_current(raster),
            raster.block_shapes[0][1] == raster.width,
        )

    @property
    def gsd_m(self) -> float:
        return max(self.georeference.pixel_size_m())

    def level(self, halvings: int, overviews: Sequence[tuple[int, int]] = ()) -> Level:
        size = self.georeference.width, self.georeference.height
        return plan_level(size, self.georeference.pixel_size_m(), overviews, 2**halvings)

    def checked_overviews(self) -> tuple[tuple[int, int], ...]:
        """Return the overviews, or none if a sample shows them to be stale."""
        with suppress(SceneError):  # the full resolution may still be readable
            if self.overviews and overviews_agree(self.uri, self.rendering.bands):
                return self.overviews
        return ()


def place(scene: Scene, raster: DatasetReader) -> Georeference:
    """Place a scene by its own CRS, or else by a `.prj` beside it, or else by the user's."""
    integrity.check_size(raster)
    return Georeference.of(raster, _fallback_crs(scene))


def _fallback_crs(scene: Scene) -> Iterator[str | None]:
    if "?" not in scene.uri or not uris.is_web(scene.uri):  # a signature covers one file
        stem = scene.uri.removesuffix(scene.uri[len(scene.uri) - len(uris.suffix(scene.uri)) :])
        for name in (f"{stem}.prj", f"{stem}.PRJ", f"{scene.uri}.prj"):
            with suppress(SceneError, ValueError):
                yield parse_crs(stores.read_text(name))
    yield scene.crs
