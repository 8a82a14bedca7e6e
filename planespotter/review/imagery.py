"""The pixels behind a result folder's rows, for as long as its scenes are still there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Self

import numpy as np
import shapely

from planespotter.catalog.listing import list_scenes
from planespotter.detection.plan import ScenePlan, survey
from planespotter.results.acquisitions import Acquisitions
from planespotter.results.manifest import Entry
from planespotter.review.selection import Selection
from planespotter.review.views import Grid, View, mosaic
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.errors import SceneError
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.settings import SearchSettings

_OPEN_SCENES = 128
_MOST_SCENES_DRAWN = 64  # in one picture; a wider view would take minutes


class Imagery:
    def __init__(self, scenes: Iterable[Entry], crs: str | None) -> None:
        self._crs = crs
        self._acquisitions = Acquisitions(sorted(scenes, key=lambda entry: entry.gsd_m or 0))
        self._open = lru_cache(_OPEN_SCENES)(self._survey)

    @classmethod
    def of(cls, selection: Selection) -> Self:
        return cls(selection.scenes, selection.folder.required_run().settings.crs)

    def view(self, entry: Entry) -> View:
        """Raises SceneError if the file is gone, or is no longer the one that was searched."""
        if isinstance(opened := self._open(entry), str):
            raise SceneError(opened)
        return opened

    def scenes_at(self, acquisition: str, place: shapely.Geometry) -> list[Entry]:
        """Return the acquisition's scenes that may show a place, sharpest first."""
        return self._acquisitions.near(acquisition, place)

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

    def _survey(self, entry: Entry) -> View | str:
        (scene,) = list_scenes([entry.scene])
        bands = tuple(map(int, str(entry.bands).split(",")))
        plan = survey(
            scene, SearchSettings(bands=bands, crs=self._crs), ModelDescription(max_gsd_m=np.inf)
        )
        if not isinstance(plan, ScenePlan):
            return str(plan.reason)
        # A cloud mask is part of the fingerprint, and only its catalog can name it.
        if plan.fingerprint != entry.fingerprint and (
            entry.cloud_share is None or scene.cloud_mask
        ):
            return "it has changed since it was searched. Run `planespotter detect` again."
        return View(plan)
