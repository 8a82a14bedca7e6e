"""Labelled pixels in memory, and the geometric changes that keep their labels true."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats, Indices, Mask, Pixels
from planespotter.schemas.kinds import IGNORED

_OUTLINE_POINTS = 24
_ANGLES = np.linspace(0, 2 * np.pi, _OUTLINE_POINTS, endpoint=False)
_COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
MIN_VISIBLE = 0.28  # less of an aircraft than this is a wing tip or a tail, not an aircraft
_WHOLE, _CLEAR, _GLIMPSED = 0.97, 0.6, 0.08
_RECOGNISABLE_PIECE_PX = 26
_MIN_WARP_SCALE = 0.55  # interpolation aliases below this, so halve the pixels first


def hull(points: Floats) -> Floats:
    """Return a fixed number of points that bound these at any rotation."""
    return points[(points @ _COMPASS.T).argmax(axis=0)]


def _areas(outlines: Floats) -> Floats:
    x, y = np.moveaxis(outlines, -1, 0)
    return np.asarray(
        np.abs((x * np.roll(y, 1, axis=-1) - y * np.roll(x, 1, axis=-1)).sum(axis=-1)) / 2
    )


def _transformed(poses: Floats, linear: Floats) -> Floats:
    angles, lengths, spans = poses.T
    along = linear @ [np.cos(angles), np.sin(angles)]
    across = linear @ [-np.sin(angles), np.cos(angles)]
    return np.column_stack(
        [np.arctan2(*along[::-1]), lengths * np.hypot(*along), spans * np.hypot(*across)]
    )


def ellipses(labels: Boxes) -> Floats:
    """Return the best guess at the outlines of aircraft of which only the boxes are known."""
    return boxes.centres(labels)[:, None] + _COMPASS * boxes.sizes(labels)[:, None] / 2


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels, with every aircraft that they show."""

    pixels: Pixels
    outlines: Floats
    """Aircraft x points x (x, y)."""
    poses: Floats
    """Aircraft x (angle of the nose, length, wingspan), NaN where not known."""
    kinds: Indices
    """Each one's index in KINDS, or UNKNOWN_KIND, or IGNORED."""
    distractors: Boxes
    """Places that look like aircraft and are not."""
    gsd_m: float = np.nan
    _halvings: list[np.ndarray] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(
        cls,
        pixels: Pixels,
        outlines: ArrayLike,
        poses: ArrayLike,
        kinds: ArrayLike,
        distractors: ArrayLike = (),
        gsd_m: float = np.nan,
    ) -> Self:
        return cls(
            pixels,
            np.asarray(outlines, float).reshape(-1, _OUTLINE_POINTS, 2),
            np.asarray(poses, float).reshape(-1, 3),
            np.asarray(kinds, np.intp),
            np.asarray(distractors, float).reshape(-1, 4),
            gsd_m,
        )

    @classmethod
    def empty(cls, pixels: Pixels) -> Self:
        return cls.of(pixels, [], [], [])

    @classmethod
    def boxed(cls, pixels: Pixels, labels: Boxes, kinds: Indices, gsd_m: float) -> Self:
        return cls.of(pixels, ellipses(labels), np.full((len(labels), 3), np.nan), kinds, (), gsd_m)

    def with_labels_of(self, backdrop: Picture) -> Picture:
        """Add the aircraft of the ground that it was laid on. Their scale is not its own."""
        return replace(
            self,
            outlines=np.concatenate([self.outlines, backdrop.outlines]),
            poses=np.concatenate([self.poses, backdrop.poses]),
            kinds=np.concatenate([self.kinds, np.full(len(backdrop.kinds), IGNORED)]),
        )

    def only(self, kept: Mask) -> Picture:
        return replace(
            self, outlines=self.outlines[kept], poses=self.poses[kept], kinds=self.kinds[kept]
        )

    @cached_property
    def boxes(self) -> Boxes:
        return boxes.around(self.outlines)

    @cached_property
    def contrast(self) -> float:
        """How much detail it has at the size of a small aircraft's wing."""
        return float(np.abs(cv2.Laplacian(self._halved(2)[..., 1], cv2.CV_16S)).mean())

    @property
    def size(self) -> Floats:
        """Width and height."""
        return np.array(self.pixels.shape[1::-1], float)

    def view(
        self,
        centre: Floats,
        side: int,
        scale: float,
        angle: float,
        mirror: bool,
        edged: bool = False,
        aspect: float = 1,
    ) -> Picture:
        """Return a square about `centre`: mirrored top to bottom, then turned and scaled.

        It is first made `aspect` times as wide for its height, with the same area.

        With `edged`, or if it has aircraft, the picture ends in black as a scene does.
        """
        cos, sin = np.cos(angle) * scale, np.sin(angle) * scale
        linear = np.array([[cos, -sin], [sin, cos]]) * [aspect**0.5, (-1) ** mirror / aspect**0.5]
        shift = side / 2 - linear @ centre
        level = max(0, int(np.ceil(np.log2(_MIN_WARP_SCALE / scale))))
        from_level = linear * 2**level
        # OpenCV puts a pixel's centre at 0, where boxes put its corner.
        matrix = np.column_stack([from_level, shift + from_level.sum(axis=1) / 2 - 0.5])
        # Bilinear sampling blurs, and a network would learn that whatever is sharp is small.
        sampling = cv2.INTER_CUBIC if scale * 2**level > 0.7 else cv2.INTER_LINEAR
        # Empty ground goes on as its own mirror image, which offers symmetric shapes to reject.
        border = cv2.BORDER_CONSTANT if edged or len(self.outlines) else cv2.BORDER_REFLECT
        pixels = cv2.warpAffine(
            self._halved(level), matrix, (side, side), flags=sampling, borderMode=border
        )
        centres = boxes.centres(self.distractors) @ linear.T + shift
        return Picture(
            np.asarray(pixels, np.uint8),
            self.outlines @ linear.T + shift,
            _transformed(self.poses, linear),
            self.kinds,
            boxes.from_centres(centres, boxes.sizes(self.distractors) * scale),
            self.gsd_m / scale,
        )

    def cut(self, point: Floats, outward: Floats) -> Picture:
        """Blank all beyond a line through `point`, as a scene's edge does."""
        along, far = outward[::-1] * [1, -1], 4 * self.size.max()
        beyond = point + far * np.array([along, -along, outward - along, outward + along])
        cv2.fillConvexPoly(
            pixels := self.pixels.copy(), (beyond - 0.5).round().astype(np.int32), (0, 0, 0)
        )
        past = ((self.outlines - point) @ outward).clip(min=0)
        return replace(self, pixels=pixels)._clipped(self.outlines - past[..., None] * outward)

    def cut_to_frame(self) -> Picture:
        """Ignore the aircraft that the frame cuts, which a view would shrink to smudges."""
        cut = self._clipped(self.outlines.clip(0, self.size))
        return replace(cut, kinds=np.where(np.isnan(cut.poses[:, 0]), IGNORED, cut.kinds))

    def _clipped(self, outlines: Floats) -> Picture:
        """A cut aircraft loses its pose. A mere wing tip or tail is neither aircraft nor ground."""
        visible = _areas(outlines) / _areas(self.outlines).clip(min=1e-6)
        poses = np.where(visible[:, None] >= _WHOLE, self.poses, np.nan)
        clear = (visible >= _CLEAR) | (boxes.long_sides(self.boxes) >= _RECOGNISABLE_PIECE_PX)
        kinds = np.where((visible >= MIN_VISIBLE) & clear, self.kinds, IGNORED)
        return replace(self, outlines=outlines, poses=poses, kinds=kinds).only(visible >= _GLIMPSED)

    def _halved(self, times: int) -> np.ndarray:
        while len(self._halvings) < times:
            last = self._halvings[-1] if self._halvings else self.pixels
            if min(last.shape[:2]) < 2:
                return last
            self._halvings.append(
                cv2.resize(last, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )
        return self._halvings[times - 1] if times else self.pixels
