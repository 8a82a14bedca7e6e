"""Aircraft drawn as polygons in a vector layer, such as one from QGIS."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from planespotter.geo.vectors import read_shapes
from planespotter.schemas.arrays import Indices
from planespotter.schemas.errors import UsageError
from planespotter.storage import uris


@dataclass(frozen=True, eq=False)
class Layer:
    file: Path
    shapes: np.ndarray
    """In longitude and latitude."""
    scenes: np.ndarray
    """The scene that each names in its `scene` column, or an empty string."""

    def on_scene(self, scene: str, ground: shapely.Geometry) -> Indices:
        """Return the aircraft centred on a scene's ground that do not name some other scene."""
        base = uris.base_name(scene)
        near = np.sort(self._centres.query(ground, predicate="intersects"))
        aliases = {"", scene, base, os.path.splitext(base)[0]}
        return near[
            np.array(
                [name in aliases or scene.endswith(f"/{name}") for name in self.scenes[near]], bool
            )
        ]

    @cached_property
    def _centres(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.point_on_surface(self.shapes))


def read_layer(file: Path) -> Layer:
    try:
        shapes, (scenes,) = read_shapes(file, ("scene",))
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    shapes = shapely.make_valid(shapes)
    if len(flat := np.flatnonzero(shapely.area(shapes) == 0)):
        raise UsageError(
            f"{file}: feature {flat[0] + 1} is a {shapes[flat[0]].geom_type} with no area. "
            "Draw a box or an outline round each aircraft."
        )
    return Layer(file, shapes, scenes)
