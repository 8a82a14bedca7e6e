"""The acquisitions that the map can show."""

from collections.abc import Sequence
from typing import Any

import shapely

from planespotter.results.imagery import Imagery
from planespotter.results.manifest import Entry, SceneIndex
from planespotter.schemas.errors import SceneError, UsageError

_LISTED = 300


class Catalogue:
    def __init__(self, scenes: Sequence[Entry], imagery: Imagery) -> None:
        latest = sorted(scenes, key=lambda each: -each.acquired.timestamp() if each.acquired else 0)
        self._imagery, self._scenes = imagery, SceneIndex(latest)
        self._labels = {name: _label(entries) for name, entries in self._scenes.items()}

    def listing(self, containing: str) -> dict[str, Any]:
        """Return the latest acquisitions whose label, or a scene's name, has some text in it."""
        text = containing.strip().lower()
        names = [
            name
            for name, entries in self._scenes.items()
            if text in self._labels[name].lower()
            or any(text in each.scene.lower() for each in entries)
        ]
        listed = [{"name": name, "label": self._labels[name]} for name in names[:_LISTED]]
        return {"listed": listed, "total": len(names)}

    def details(self, name: str) -> dict[str, Any]:
        if not (entries := self._scenes.get(name)):
            raise UsageError("No acquisition has that name.")
        grounds = shapely.GeometryCollection(
            shapely.from_wkb([each.geometry for each in entries]).tolist()
        )
        try:
            self._imagery.view(entries[0])
            problem = None
        except SceneError as error:
            problem = f"{entries[0].scene}: {error}"
        return {
            "name": name,
            "label": self._labels[name],
            "searched": shapely.geometry.mapping(grounds),
            "gsd_m": min(each.gsd_m or 0 for each in entries),
            "problem": problem,
        }


def _label(entries: Sequence[Entry]) -> str:
    first = entries[0]
    if first.acquired:
        return f"{first.acquired:%Y-%m-%d} · {first.acquisition}"
    return f"undated · {first.strip or first.scene.rpartition('/')[2]}"
