"""Pictures of a place, before and after, with its aircraft marked."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely
import simplejpeg

from planespotter.analysis.change import Change
from planespotter.analysis.series import Observation
from planespotter.geo import boxes
from planespotter.geo.plane import Plane
from planespotter.raster.patches import Patch
from planespotter.raster.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.schemas.arrays import Floats, Pixels

MOST_CLOSE_UPS = 12

_SIDE_PX, _CLOSE_UP_PX = 760, 112
_MARGIN_M, _LEAST_SIZE_M = 70, (420, 240)
_MOST_REACH_M = 1500  # from the thick of the aircraft; any wider, and they would be specks
_SCALE_BARS_M = (50, 100, 200, 500, 1000)

Row = dict[str, Any]


class Picture(NamedTuple):
    view: Observation
    jpeg: str | None
    """In base 64. None if the scenes can no longer be read."""
    marks: list[tuple[str, str]]
    """Each aircraft's outline, and what became of it."""


class CloseUp(NamedTuple):
    row: Row
    jpegs: list[str | None]


@dataclass(frozen=True)
class Pictures:
    frame: NorthUp
    sides: list[Picture]
    close_ups: list[CloseUp]
    beyond: int
    """The aircraft outside the frame."""

    @property
    def scale_bar_m(self) -> int:
        return next(
            (each for each in _SCALE_BARS_M if each / self.frame.gsd_m > self.frame.width / 9), 1000
        )


def pictures_of_view(view: Observation, rows: list[Row], imagery: Imagery) -> Pictures:
    frame, beyond = _framing(rows)
    marks = [(_outline(row, frame), "found") for row in rows]
    return Pictures(
        frame, [Picture(view, _jpeg(imagery.draw(view.acquisition, frame.grid)), marks)], [], beyond
    )


def pictures_of_change(change: Change, imagery: Imagery, close_ups: int) -> Pictures:
    """The earlier view is moved onto the later, so that the same ground is in the same place."""
    frame, beyond = _framing(change.rows)
    back = np.zeros(2) if change.offset_m is None else -change.offset_m
    earlier = _moved(frame, back)
    drawn = [
        imagery.draw(change.pair.before.acquisition, earlier.grid),
        imagery.draw(change.pair.after.acquisition, frame.grid),
    ]
    frames = {"left": earlier, "arrived": frame, "stayed": frame}
    marks = [(_outline(row, frames[row["change"]]), row["change"]) for row in change.rows]
    sides = [
        Picture(view, _jpeg(pixels), [mark for mark in marks if mark[1] != absent])
        for view, pixels, absent in zip(change.pair[1:], drawn, ("arrived", "left"), strict=True)
    ]
    moved = [row for row in change.rows if row["change"] != "stayed"]
    moved.sort(key=lambda row: -(row["length_m"] or 0))
    shown = []
    for row in moved[: close_ups * all(side.jpeg for side in sides)]:
        box = boxes.around(_points(row, frames[row["change"]]))
        if (boxes.centres(box) > 0).all() and (
            boxes.centres(box) < [frame.width, frame.height]
        ).all():
            square = boxes.from_centres(
                boxes.centres(box), np.maximum(boxes.long_sides(box)[None] * 1.5, 24)
            )
            shown.append(
                CloseUp(
                    row, [_jpeg(Patch.whole(each).resample(square, _CLOSE_UP_PX)) for each in drawn]
                )
            )
    return Pictures(frame, sides, shown, beyond)


def _framing(rows: Sequence[Row]) -> tuple[NorthUp, int]:
    """Return a frame round the thickest crowd of aircraft, and how many it leaves out."""
    lonlat = np.array([(row["lon"], row["lat"]) for row in rows])
    _, cell, crowds = np.unique(lonlat.round(2), axis=0, return_inverse=True, return_counts=True)
    plane = Plane(*lonlat[cell.ravel() == crowds.argmax()].mean(axis=0))
    points = plane.to_metres(lonlat)
    inside = np.hypot(*points.T) <= _MOST_REACH_M
    around = boxes.around(points[inside])
    size_m = np.maximum(boxes.sizes(around) + 2 * _MARGIN_M, _LEAST_SIZE_M)
    size_m = np.maximum(size_m, size_m[::-1] * [1, 0.4])
    gsd_m = float(size_m.max() / _SIDE_PX)
    width, height = (size_m / gsd_m).round().astype(int).tolist()
    return _moved(NorthUp(plane, width, height, gsd_m), boxes.centres(around)), int((~inside).sum())


def _moved(frame: NorthUp, by_m: Floats) -> NorthUp:
    return NorthUp(
        Plane(*frame.plane.to_lonlat(by_m[None])[0]), frame.width, frame.height, frame.gsd_m
    )


def _points(row: Row, frame: NorthUp) -> Floats:
    return frame.to_pixels(shapely.get_coordinates(shapely.from_wkb(row["geometry"])))


def _outline(row: Row, frame: NorthUp) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in _points(row, frame).tolist())


def _jpeg(pixels: Pixels) -> str | None:
    encoded = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 75, colorsubsampling="420")
    return base64.b64encode(encoded).decode() if pixels.any() else None
