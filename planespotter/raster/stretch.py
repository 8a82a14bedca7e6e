"""One tone curve for a whole scene, so that its tiles agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from planespotter.schemas.arrays import Pixels

DIM_8_BIT = 110
"""An 8-bit scene with next to nothing brighter than this was never stretched for viewing."""

_STEPS = 2**16
_ENDS_PERCENT = (0.3, 99.7)
_BLACK, _WHITE = 6, 238  # which leaves room for aircraft, often the brightest things in a scene
_MIDDLE_RANGE = (0.3, 0.62)  # where on the curve the typical ground may fall
_TEXTURE_SHARE = 0.25  # of the busiest swatches' contrast; flatter ones are sea, cloud or snow
_BUSIEST = 3
_TEXTURED = 0.15  # a swatch's spread over its mean; dark water's noise alone reaches 0.1
_MIN_CONTRAST = 0.3  # of the brightness; with less, the sample has seen no land
_FEATURELESS = 0.02
_CURVE = np.linspace(0, 1, 33) ** 2


@dataclass(frozen=True)
class Stretch:
    """For each band, the values that map to each of `levels`."""

    values: tuple[tuple[float, ...], ...]
    levels: tuple[float, ...]
    reason: str

    def apply(self, raw: np.ndarray) -> Pixels:
        """Map rows x columns x bands to levels from 1 up, since 0 is for unimaged ground."""
        bands = []
        for band, values, table in zip(cv2.split(raw), self.values, self._tables, strict=True):
            gain = (_STEPS - 1) / (values[-1] - values[0])
            steps = cv2.addWeighted(band, gain, band, 0, -values[0] * gain, dtype=cv2.CV_16U)
            bands.append(table.take(np.asarray(steps, np.uint16)))
        return np.asarray(cv2.merge(bands), np.uint8).reshape(raw.shape)

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        curves = (
            np.interp(np.linspace(each[0], each[-1], _STEPS), each, self.levels)
            for each in self.values
        )
        return [curve.round().clip(1, 255).astype(np.uint8) for curve in curves]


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
        values = np.tile([0, knee, 255], (len(low), 1))
        return _stretch(values, [0, 200, 255], f"dim 8-bit values brightened, {knee:g} to 200")
    if ((high - low) <= _MIN_CONTRAST * np.abs(high)).all() and contrast.max() < _FEATURELESS:
        ratios = np.concatenate([[0], np.geomspace(1 / 16, 16, 33)])
        values = np.outer(np.maximum(middle, 1e-6), ratios)
        levels = 255 * ratios / (ratios + 1.5) * (17.5 / 16)
        return _stretch(
            values, levels, f"a wide curve about {middle.mean():g}, as the sample is featureless"
        )
    span = np.maximum(high - low, 1e-6 * np.abs(high).max() + 1e-12)
    position = float(np.clip(((middle - low) / span).mean(), 0.01, 0.99))
    gamma = np.clip(np.log(np.clip(position, *_MIDDLE_RANGE)) / np.log(position), 0.35, 2.5)
    values = low[:, None] + span[:, None] * np.concatenate([[-0.1], _CURVE, [1.6]])
    levels = np.concatenate([[1], _BLACK + (_WHITE - _BLACK) * _CURVE**gamma, [255]])
    return _stretch(values, levels, f"{low.mean():g} to {high.mean():g}, with gamma {gamma:.2f}")


def _stretch(values: np.ndarray, levels: Sequence[float] | np.ndarray, reason: str) -> Stretch:
    return Stretch(tuple(map(tuple, values.tolist())), tuple(map(float, levels)), reason)
