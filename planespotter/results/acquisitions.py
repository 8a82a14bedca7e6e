"""A folder's searched scenes, by acquisition and by place."""

from collections.abc import Iterable

import numpy as np
import shapely

from planespotter.results.manifest import Entry, reaches


class Acquisitions(dict[str, list[Entry]]):
    """Each acquisition's `done` scenes, in the order given."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        super().__init__()
        for entry in entries:
            if entry.status == "done":
                self.setdefault(entry.acquisition, []).append(entry)
        self._trees: dict[str, shapely.STRtree] = {}  # built when asked for, since most never are

    def near(self, acquisition: str, place: shapely.Geometry) -> list[Entry]:
        """Return those of its scenes that may show a place."""
        scenes = self.get(acquisition, [])
        if acquisition not in self._trees:
            self._trees[acquisition] = shapely.STRtree(reaches(scenes))
        return [scenes[index] for index in np.sort(self._trees[acquisition].query(place))]
