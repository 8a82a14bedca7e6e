"""The pixels behind a result folder's rows, for as long as its scenes are still there."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np
import shapely

from planespotter.catalog.inventory import Inventory
from planespotter.catalog.listing import list_scenes
from planespotter.raster.opening import open_raster
from planespotter.raster.scene import SceneRaster, place
from planespotter.raster.views import Grid, View, mosaic
from planespotter.results.manifest import Entry, SceneIndex
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.errors import SceneError
from planespotter.storage import stores

_CHANGED = "it has changed since it was searched. Run `planespotter detect` again."
_OPEN_SCENES = 128
_MOST_SCENES_DRAWN = 64  # in one picture; a wider view would take minutes


class Imagery:
    """Draws stored scenes, each only while its file is the one that was searched."""

    def __init__(self, scenes: Iterable[Entry] = (), uris: Mapping[str, str] | None = None) -> None:
        """`uris` gives the access tokens that some scenes' names lack."""
        self._uris, self._inventory = uris or {}, Inventory()
        self._index = SceneIndex(sorted(scenes, key=lambda entry: entry.gsd_m or 0))
        self._open = lru_cache(_OPEN_SCENES)(self._opened)

    def view(self, entry: Entry) -> View:
        """Raises SceneError if the file is gone, or is no longer the one that was searched."""
        if isinstance(opened := self._open(entry), str):
            raise SceneError(opened)
        return opened

    def check(self, entry: Entry) -> None:
        """Raise SceneError if a scene cannot be drawn now, though it may have been a moment ago."""
        raster = self.view(entry).raster
        if stores.current_version(raster.uri) != raster.version:
            raise SceneError(_CHANGED)

    def scenes_at(self, acquisition: str, where: shapely.Geometry) -> list[Entry]:
        """Return the acquisition's scenes that may show a place, sharpest first."""
        return self._index.near(acquisition, where)

    def draw(self, acquisition: str, grid: Grid) -> Pixels:
        """Return the acquisition on a grid. What cannot be read stays black."""
        corners = grid.to_lonlat(
            np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * [grid.width, grid.height]
        )
        scenes = self.scenes_at(acquisition, shapely.multipoints(corners))

        def layers() -> Iterator[Pixels]:
            for entry in scenes[:_MOST_SCENES_DRAWN]:
                with suppress(SceneError):
                    yield self.view(entry).draw(grid)

        return mosaic(layers(), grid)

    def _opened(self, entry: Entry) -> View | str:
        scene = list_scenes([self._uris.get(entry.scene, entry.scene)], inventory=self._inventory)[
            0
        ]
        scene, bands = replace(scene, crs=entry.crs), tuple(map(int, str(entry.bands).split(",")))
        try:
            with open_raster(scene.uri) as dataset:
                raster = SceneRaster.of(scene, dataset, place(scene, dataset), bands)
        except SceneError as error:
            return str(error)
        # A cloud mask is part of the fingerprint, and only its catalog can name it.
        if raster.fingerprint != entry.fingerprint and (
            entry.cloud_share is None or scene.cloud_mask
        ):
            return _CHANGED
        return View(raster)
