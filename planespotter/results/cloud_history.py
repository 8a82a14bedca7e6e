"""Check the cloud in new scenes against other dates of the same airports.

That finds cloud which is grey or has a hard edge, and clears concrete that only looked like it.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np
import shapely

from planespotter.geo import areas
from planespotter.raster.lattice import STEP_DEG, Window, unpack
from planespotter.raster.surface import find_cloud, has_smooth_patch
from planespotter.results.manifest import Entry, Manifest
from planespotter.results.parts import Parts
from planespotter.schemas.arrays import Pixels
from planespotter.storage import stores, uris

_OTHER_DATES = 4
_CACHED_SCENES = 256


def with_cloud_checked(manifest: Manifest, names: Iterable[str], parts: Parts) -> Manifest:
    """Return the rows of the named scenes that have no mask, with their cloud corrected."""
    done = [entry for entry in manifest.values() if entry.status == "done" and entry.extent]
    new = [
        entry
        for entry in map(manifest.get, names)
        if entry and entry.status == "done" and entry.cloud
    ]
    if not new or len({entry.acquisition for entry in done}) < 2:
        return {}
    tree = shapely.STRtree(shapely.from_wkb([entry.extent for entry in done]))

    @lru_cache(_CACHED_SCENES)
    def windows(search: str, fingerprint: str) -> list[Window]:
        return unpack(parts.load_surfaces(search, fingerprint))

    def other_dates(entry: Entry, window: Window) -> Iterator[Pixels]:
        near = [
            done[index] for index in tree.query(shapely.box(*np.multiply(window.rect, STEP_DEG)))
        ]
        for other in _nearest_in_time(entry, near):
            for theirs in windows(str(other.search), str(other.fingerprint)):
                if (surface := theirs.on(window.rect)).any():
                    yield surface

    def checked(entry: Entry) -> Entry:
        cloud = shapely.from_wkb(entry.cloud)
        for window in windows(str(entry.search), str(entry.fingerprint)):
            if has_smooth_patch(window.surface) and (
                others := list(islice(other_dates(entry, window), _OTHER_DATES))
            ):
                found = window.outline(find_cloud(window.surface, others))
                cloud = cloud.difference(window.imaged.buffer(STEP_DEG, join_style="mitre")).union(
                    found
                )
        return replace(entry, cloud=areas.polygons_of(cloud).wkb)

    with ThreadPoolExecutor(1 if uris.is_local(parts.folder) else stores.REQUESTS_AT_ONCE) as pool:
        return {entry.scene: entry for entry in pool.map(checked, new)}


def _nearest_in_time(entry: Entry, near: Sequence[Entry]) -> list[Entry]:
    def gap(other: Entry) -> tuple[float, str]:
        dated = entry.acquired and other.acquired and abs(entry.acquired - other.acquired)
        return dated.total_seconds() if dated else np.inf, other.scene

    others = (each for each in near if each.acquisition != entry.acquisition)
    return sorted(others, key=gap)[: 4 * _OTHER_DATES]
