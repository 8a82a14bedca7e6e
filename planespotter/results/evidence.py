"""Whether two overlapping scenes show the same moment, judged by what is in them."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from planespotter.geo import areas
from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp, View
from planespotter.results.manifest import Entry
from planespotter.schemas.arrays import Floats, Mask
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Findings

_CONFIDENT = 0.7
_SAME_PLACE_M, _SAME_PLACE_SHARE = 4, 0.25  # the greater of these; the share is of its size
_FEWEST_AIRCRAFT = 2  # that must agree, where there are no pixels to compare
_UNMATCHED_CHIPS, _MATCHED_CHIPS, _GROUND_CHIPS = 10, 4, 6
_CHIP_PX, _SHIFT_PX = 28, 6
_TEXTURE = 3.5  # grey levels of spread, under which ground proves nothing
# On copies of real scenes that were resampled, toned and compressed, chips correlate over 0.9.
_SAME_CORRELATION, _SAME_AIRCRAFT_CORRELATION = 0.85, 0.75


class _Aircraft(NamedTuple):
    lonlat: Floats
    sizes_m: Floats
    confident: Mask


class Evidence:
    """Compares stored detections, and then a small sample of pixels if both files can be read.

    Its answers are True for the same moment, False for different ones, and None if it cannot tell.
    """

    def __init__(
        self, findings: Callable[[Entry], Findings], view: Callable[[Entry], View]
    ) -> None:
        self._findings, self._view = findings, view
        self._aircraft = lru_cache(2**16)(self._read_aircraft)

    def same_moment(self, one: Entry, other: Entry) -> bool | None:
        if one.image and one.image == other.image:
            return True
        if not (self.has_aircraft(one) or self.has_aircraft(other)):
            return None  # and no count depends on it
        shared = _shared_ground(one, other)
        if shared.is_empty:
            return None
        matched, unmatched = self._matches(one, other, shared)
        if len(unmatched) > max(len(matched), _FEWEST_AIRCRAFT):
            return False
        with suppress(SceneError):
            views = self._view(one), self._view(other)
            return _same_pixels(
                views, max(one.gsd_m or 0, other.gsd_m or 0), shared, matched, unmatched
            )
        # A reprocessed image can cost the model an aircraft in twenty.
        if len(unmatched) > len(matched) / 20:
            return False
        return True if len(matched) >= 2 * _FEWEST_AIRCRAFT else None

    def differ(self, one: Entry, other: Entry) -> bool:
        """Whether an aircraft came or went. Pixels are read only if the detections say so."""
        if not (self.has_aircraft(one) or self.has_aircraft(other)):
            return False
        unmatched = self._matches(one, other, _shared_ground(one, other))[1]
        return bool(len(unmatched)) and self.same_moment(one, other) is False

    def has_aircraft(self, entry: Entry) -> bool:
        return bool(self._aircraft(entry).confident.any())

    def all_within(self, entry: Entry, ground: shapely.Geometry) -> bool:
        found = self._aircraft(entry)
        return bool(shapely.intersects_xy(ground, *found.lonlat[found.confident].T).all())

    def _read_aircraft(self, entry: Entry) -> _Aircraft:
        table = self._findings(entry).aircraft
        confident = (table["score"].to_numpy() >= _CONFIDENT) & ~table["truncated"].to_numpy()
        return _Aircraft(
            np.column_stack([table[axis].to_numpy() for axis in ("lon", "lat")]),
            areas.long_sides_m(shapely.bounds(shapely.from_wkb(table["geometry"])).reshape(-1, 4)),
            confident,
        )

    def _matches(self, one: Entry, other: Entry, shared: shapely.Geometry) -> tuple[Floats, Floats]:
        """Return the confident aircraft that the other scene has at any score, and the rest.

        Each is a row of longitude, latitude and size. Those too small for the other are left out.
        """
        matched, unmatched = [np.empty((0, 3))], [np.empty((0, 3))]
        for own, rival in ((one, other), (other, one)):
            mine, theirs = self._aircraft(own), self._aircraft(rival)
            rows = np.column_stack([mine.lonlat, mine.sizes_m])
            rows = rows[mine.confident & shapely.intersects_xy(shared, *mine.lonlat.T)]
            if len(rows):
                plane, found = Plane(*rows[0, :2]), np.zeros(len(rows), bool)
                reach = np.maximum(rows[:, 2] * _SAME_PLACE_SHARE, _SAME_PLACE_M)
                tree = shapely.STRtree(shapely.points(plane.to_metres(theirs.lonlat)))
                found[
                    tree.query(shapely.points(plane.to_metres(rows[:, :2])), "dwithin", reach)[0]
                ] = True
                matched.append(rows[found])
                unmatched.append(rows[~found & (rows[:, 2] >= 0.7 * (rival.smallest_m or 0))])
        return np.concatenate(matched), np.concatenate(unmatched)


def _shared_ground(one: Entry, other: Entry) -> shapely.Geometry:
    return areas.polygons_of(
        shapely.intersection(*shapely.from_wkb([one.geometry, other.geometry]))
    )


def _same_pixels(
    views: tuple[View, View],
    gsd_m: float,
    shared: shapely.Geometry,
    matched: Floats,
    unmatched: Floats,
) -> bool | None:
    """Compare chips at the aircraft, since those are what moves, and at a few other places."""
    correlations = []
    spread = matched[:: -(-len(matched) // _MATCHED_CHIPS) or 1]
    for lon, lat, size_m in (*unmatched[:_UNMATCHED_CHIPS], *spread):
        chip_gsd_m = max(1.5 * gsd_m, 1.3 * size_m / _CHIP_PX)
        side = int(np.clip(1.3 * size_m / chip_gsd_m, 12, _CHIP_PX))
        if (found := _correlation(views, shared, Plane(lon, lat), chip_gsd_m, side)) is not None:
            if found < _SAME_AIRCRAFT_CORRELATION:
                return False
            correlations.append(found)
    points = np.random.default_rng(0).uniform(
        shared.bounds[:2], shared.bounds[2:], (20 * _GROUND_CHIPS, 2)
    )
    for lon, lat in points[shapely.contains_xy(shared, *points.T)][:_GROUND_CHIPS]:
        if (
            found := _correlation(views, shared, Plane(lon, lat), 2 * gsd_m, 2 * _CHIP_PX)
        ) is not None:
            correlations.append(found)
    return bool(np.median(correlations) >= _SAME_CORRELATION) if correlations else None


def _correlation(
    views: tuple[View, View], shared: shapely.Geometry, plane: Plane, gsd_m: float, side: int
) -> float | None:
    """Return two chips' best correlation over small shifts, or None if they show too little."""
    frame = NorthUp(plane, side + 2 * _SHIFT_PX, side + 2 * _SHIFT_PX, gsd_m)
    centres = np.stack(np.meshgrid(*[np.arange(frame.width) + 0.5] * 2), axis=-1).reshape(-1, 2)
    inside = shapely.contains_xy(shared, *frame.grid.to_lonlat(centres).T).reshape(frame.width, -1)
    middle = np.s_[_SHIFT_PX:-_SHIFT_PX, _SHIFT_PX:-_SHIFT_PX]
    valid = cv2.erode(inside.astype(np.uint8), np.ones((7, 7), np.uint8))[middle]
    if valid.mean() < 0.3:
        return None
    first, second = (
        cv2.GaussianBlur(view.draw(frame.grid).mean(axis=-1, dtype=np.float32), (0, 0), 0.8)
        for view in views
    )
    spreads = [each[middle][valid > 0].std() for each in (first, second)]
    if max(spreads) < 2 * _TEXTURE and min(spreads) < _TEXTURE:
        return None
    scores = cv2.matchTemplate(second, first[middle], cv2.TM_CCOEFF_NORMED, mask=valid)
    return float(np.where(np.isfinite(scores), scores, 0).max())
