"""Tone mapping: one curve for a whole scene, with its range widened wherever it would clip.

The curve is fitted to a sample, and a sample can always miss a small airport in a large sea. So
the range also follows the values in each cell of a grid. That grid is fixed on the scene, and a
pixel depends only on the cells within CONTEXT_PX of it, so tiles and blocks agree.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from planespotter.schemas.arrays import Floats, Pixels

DIM_8_BIT = 110
"""An 8-bit scene with next to nothing brighter than this was never stretched for viewing."""

CELL_PX = 64
CONTEXT_PX = 3 * CELL_PX

_STEPS = 2**16
_ENDS_PERCENT = (0.3, 99.7)
# A tone is 0 at the sample's low end and 1 at its high end. These give the level for each, and
# leave room for aircraft, often the brightest things in a scene.
_TONES, _LEVELS = (-0.1, 0, 1, 1.6), (1, 6, 238, 255)
_MIDDLE_RANGE = (0.3, 0.62)  # where on the curve the typical ground may fall
_TEXTURE_SHARE = 0.25  # of the busiest swatches' contrast; flatter ones are sea, cloud or snow
_BUSIEST = 3
_TEXTURED = 0.15  # a swatch's spread over its mean; dark water's noise alone reaches 0.1
_MIN_CONTRAST = 0.3  # of the brightness; with less, the sample has seen no land
_FEATURELESS = 0.02
_SAMPLE_STEP_PX = 4
_RANKS = (7, 128, 248)  # among a cell's 256 samples: low, median and high, past any glint
_HEADROOM = 1.25  # over a cell's median, so that white aircraft stand out from bright concrete
_TOLERANCE = 0.1  # by which a cell's tones may pass the range before it is widened
_LEAST_SHARE = 0.5  # of a widened range that the usual tones keep, or cloud would black them out


@dataclass(frozen=True)
class Stretch:
    """A tone curve: each band's range of values, and a gamma."""

    low: tuple[float, ...]
    span: tuple[float, ...]
    gamma: float
    reason: str

    def apply(self, strips: Iterable[np.ndarray], left: int, top: int) -> Iterator[Pixels]:
        """Map a window, strip by strip, to levels from 1 up. Values of 0 are not ground.

        Each strip is rows x columns x bands. All but the last end on the grid of cells.
        """
        waiting: list[tuple[int, np.ndarray]] = []
        ranges: list[Floats] = []
        x, y = left % CELL_PX, top % CELL_PX
        for strip in strips:
            ranges += list(self._ranges(strip, x, y % CELL_PX))
            waiting.append((y, strip))
            y += len(strip)
            while waiting and waiting[0][0] + len(waiting[0][1]) + 2 * CELL_PX <= y:
                yield self._render(*waiting.pop(0), x, ranges)
        for each in waiting:
            yield self._render(*each, x, ranges)

    def _tones(self, raw: np.ndarray) -> Floats:
        """Return each value's place on the curve, which runs on straight beyond its ends."""
        linear = (raw - np.array(self.low, np.float32)) / np.array(self.span, np.float32)
        inside = linear.clip(0, 1)
        return np.asarray(inside ** np.float32(self.gamma) + (linear - inside))

    def _tones_of_pixels(self, raw: np.ndarray) -> Floats:
        if raw.dtype == np.uint16:
            return np.asarray(cv2.LUT(raw, self._table_of_tones), np.float32).reshape(raw.shape)
        return self._tones(raw)

    def _ranges(self, strip: np.ndarray, x: int, y: int) -> Floats:
        """Return cell rows x cell columns x bands x 2: how far tones pass 0 and 1."""
        step, side = _SAMPLE_STEP_PX, CELL_PX // _SAMPLE_STEP_PX
        rows, columns = (
            -(-(offset + size) // CELL_PX)
            for offset, size in zip((y, x), strip.shape, strict=False)
        )
        samples = np.zeros((rows * side, columns * side, strip.shape[2]), strip.dtype)
        known = strip[-y % step :: step, -x % step :: step]
        samples[-(-y // step) :, -(-x // step) :][: len(known), : known.shape[1]] = known
        cells = samples.reshape(rows, side, columns, side, -1).transpose(0, 2, 4, 1, 3)
        cells = cells.reshape(rows, columns, -1, side**2)
        usual = (np.add(self.low, np.multiply(self.span, 0.3))[:, None]).astype(strip.dtype)
        # Blank ground and white collars say nothing of the range.
        cells = np.where((cells == 0) | (cells == _STEPS - 1), usual, cells)
        ranked = np.sort(cells.astype(np.float32))  # which NumPy sorts far faster than 16 bits
        low, median, high = self._tones(np.moveaxis(ranked[..., _RANKS], -1, 0))
        under = np.maximum(-low - _TOLERANCE, -median * _HEADROOM)
        over = (
            np.maximum(
                high - _TOLERANCE, (median + under.clip(min=0)) * _HEADROOM - under.clip(min=0)
            )
            - 1
        )
        return np.stack([under, over], axis=-1).clip(min=0)

    def _render(self, y: int, strip: np.ndarray, x: int, ranges: Sequence[Floats]) -> Pixels:
        pixels = self._with_one_curve(strip)
        first, last = y // CELL_PX, -(-(y + len(strip)) // CELL_PX)
        nothing = np.zeros_like(ranges[0])
        near = np.array(
            [
                ranges[row] if 0 <= row < len(ranges) else nothing
                for row in range(first - 2, last + 2)
            ]
        )
        near = np.pad(near, ((0, 0), (2, 2), (0, 0), (0, 0)))
        wide = np.lib.stride_tricks.sliding_window_view(near, (3, 3), (0, 1)).max(axis=(-2, -1))
        for row in range(last - first):
            around = wide[row : row + 3]
            needed = np.convolve(around.any(axis=(0, 2, 3)), np.ones(3), "valid") > 0
            top = (first + row) * CELL_PX - y
            for start, stop in np.flatnonzero(np.diff(needed, prepend=False, append=False)).reshape(
                -1, 2
            ):
                left = start * CELL_PX - x
                part = np.s_[max(top, 0) : top + CELL_PX, max(left, 0) : stop * CELL_PX - x]
                tones = self._tones_of_pixels(strip[part])
                under, over = (
                    _between_cells(around[:, start : stop + 2, :, end])[
                        max(-top, 0) :, max(-left, 0) :
                    ][: len(tones), : tones.shape[1]]
                    for end in (0, 1)
                )
                steps = cv2.convertScaleAbs(
                    (_widened(tones, under, over) + 0.1).clip(min=0), alpha=150
                )
                pixels[part] = cv2.LUT(steps, _LEVEL_OF_STEP).reshape(tones.shape)
        return pixels

    def _with_one_curve(self, raw: np.ndarray) -> Pixels:
        if raw.dtype in (np.uint8, np.uint16):
            table = self._table_of_values[:, : np.iinfo(raw.dtype).max + 1]
            return np.asarray(cv2.LUT(raw, table), np.uint8).reshape(raw.shape)
        gains = (_STEPS - 1) / (np.ptp(_TONES) * np.array(self.span))
        offsets = -(np.array(self.low) + _TONES[0] * np.array(self.span)) * gains
        bands = zip(cv2.split(raw), gains, offsets, strict=True)
        steps = cv2.merge(
            [
                cv2.addWeighted(band, gain, band, 0, offset, dtype=cv2.CV_16U)
                for band, gain, offset in bands
            ]
        )
        return np.asarray(cv2.LUT(steps, self._table_of_steps), np.uint8).reshape(raw.shape)

    @cached_property
    def _table_of_tones(self) -> Floats:
        return self._tones(np.arange(_STEPS, dtype=np.float32)[None, :, None])

    @cached_property
    def _table_of_values(self) -> np.ndarray:
        return _levels(self._table_of_tones)

    @cached_property
    def _table_of_steps(self) -> np.ndarray:
        linear = np.linspace(_TONES[0], _TONES[-1], _STEPS)[None, :, None]
        return _levels(self._tones(linear * self.span + self.low))


def _levels(tones: Floats) -> np.ndarray:
    return np.interp(tones, _TONES, _LEVELS).round().astype(np.uint8)


_LEVEL_OF_STEP = _levels(np.arange(256) / 150 - 0.1)


def _widened(tones: Floats, under: Floats, over: Floats) -> Floats:
    """Fit the tones from `-under` to `1 + over` into 0 to 1."""
    beyond, inside = under + over, tones.clip(0, 1)
    share = np.maximum(1 / (1 + beyond), _LEAST_SHARE)
    slope = np.minimum(share, (1 - _LEAST_SHARE) / (beyond + 1e-6))
    return np.asarray(share * inside + slope * (tones - inside + under))


def _between_cells(values: Floats) -> Floats:
    """Interpolate between cells' centres, over all but the outer ring of cells."""
    dense = cv2.resize(np.ascontiguousarray(values, np.float32), None, fx=CELL_PX, fy=CELL_PX)
    return np.atleast_3d(np.asarray(dense, np.float32))[CELL_PX:-CELL_PX, CELL_PX:-CELL_PX]


def fit_stretch(swatches: Sequence[np.ndarray], eight_bit: bool) -> Stretch:
    """Fit to the valid pixels of each swatch, given as pixels x bands."""
    contrast = np.array([swatch.mean(axis=1).std() for swatch in swatches])
    # A swatch on a cloud's edge has more contrast than any land, so compare by ratio.
    contrast /= np.array([np.abs(swatch).mean() for swatch in swatches]) + 1e-12
    floor = min(np.sort(contrast)[-_BUSIEST:][0] * _TEXTURE_SHARE, _TEXTURED)
    ground = np.concatenate(
        [each for each, spread in zip(swatches, contrast, strict=True) if spread >= floor]
    )
    low, middle, high = np.percentile(ground, (_ENDS_PERCENT[0], 50, _ENDS_PERCENT[1]), axis=0)
    if eight_bit:
        knee = max(float(high.max()), 16)
        return _stretch(
            0 * low,
            np.full(len(low), knee * 1.19),
            1,
            f"dim 8-bit values brightened, {knee:g} to 200",
        )
    if ((high - low) <= _MIN_CONTRAST * np.abs(high)).all() and contrast.max() < _FEATURELESS:
        span = 2.5 * np.maximum(np.abs(middle), 1e-6)
        return _stretch(
            middle - span / 2.5,
            span,
            1,
            f"a wide curve about {middle.mean():g}, as the sample is featureless",
        )
    span = np.maximum(high - low, 1e-6 * np.abs(high).max() + 1e-12)
    position = float(np.clip(((middle - low) / span).mean(), 0.01, 0.99))
    gamma = np.clip(np.log(np.clip(position, *_MIDDLE_RANGE)) / np.log(position), 0.35, 2.5)
    return _stretch(low, span, gamma, f"{low.mean():g} to {high.mean():g}, with gamma {gamma:.2f}")


def _stretch(low: Floats, span: Floats, gamma: float, reason: str) -> Stretch:
    return Stretch(tuple(low.tolist()), tuple(span.tolist()), float(gamma), reason)
