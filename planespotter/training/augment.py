"""Make one picture look like many sensors, skies and scene edges."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from planespotter.schemas.arrays import Floats, Pixels
from planespotter.training.pictures import Picture

_LUMA = np.array([0.3, 0.59, 0.11])
_ASPECT_SPREAD = 0.13  # of its log, so that the few real types stand for longer and shorter ones
_RAMP = np.linspace(0, 1, 256)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


class Turn(NamedTuple):
    """How a view lies to its picture."""

    angle: float
    mirror: bool
    aspect: float
    square: bool
    """To the picture's axes. A plain box stays tight only in a view that is."""

    def of(self, heading: float) -> float:
        stretched = float(np.arctan2(np.sin(heading), np.cos(heading) * self.aspect))
        return self.angle + (-stretched if self.mirror else stretched)


def random_view(
    picture: Picture, centre: Floats, side: int, scale: float, rng: np.random.Generator
) -> tuple[Picture, Turn]:
    """Return a turned, mirrored and stretched view."""
    square, mirror = rng.random() < 0.5, rng.random() < 0.5
    angle = rng.integers(4) * np.pi / 2 if square else rng.uniform(0, 2 * np.pi)
    aspect = np.exp(rng.normal(0, _ASPECT_SPREAD)) if rng.random() < 0.5 else 1
    view = picture.view(centre, side, scale, angle, mirror, aspect=aspect)
    return view, Turn(float(angle), mirror, float(aspect), square)


def cut_near(picture: Picture, point: Floats, reach: float, rng: np.random.Generator) -> Picture:
    """End the scene on one side, within `reach` of a point."""
    slanting = rng.random() < 0.5
    angle = rng.uniform(0, 2 * np.pi) if slanting else rng.integers(4) * np.pi / 2
    outward = np.array([np.cos(angle), np.sin(angle)])
    return picture.cut(point + outward * rng.uniform(-0.55, 1) * reach, outward)


def presumed_gsd_m(picture: Picture, rng: np.random.Generator) -> float:
    """Return the scale to tell a network: any if it is unknown, and never quite the true one.

    Ground is no aircraft at any scale. And a network that trusted the scale wholly would fail on
    photos whose scale is a guess.
    """
    if np.isnan(picture.gsd_m):
        return log_uniform(rng, 0.4, 0.8 if rng.random() < 0.4 else 3.5)
    return float(picture.gsd_m * np.exp(rng.normal(0, 0.35 if rng.random() < 0.4 else 0.12)))


def resense(picture: Picture, rng: np.random.Generator, most_blur_px: float = 0.9) -> Picture:
    """Change the light, haze, colour, sharpness, noise and compression. Black stays black."""
    pixels = _recolour(picture.pixels, rng)
    if rng.random() < 0.25:  # pan-sharpening: colour is coarser than brightness
        tones = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
        smeared = cv2.blur(tones, (int(rng.choice([3, 5])),) * 2)
        smeared[..., 0] = tones[..., 0]
        pixels = cv2.cvtColor(smeared, cv2.COLOR_YCrCb2RGB)
    # Much imagery is delivered at a finer pixel than it resolves, which small objects cannot bear.
    if rng.random() < 0.35:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.35, most_blur_px))
    if rng.random() < 0.4:
        gain, radius = rng.uniform(0.2, 1.3), rng.uniform(0.7, 1.6)
        pixels = cv2.addWeighted(
            pixels, 1 + gain, cv2.GaussianBlur(pixels, (7, 7), radius), -gain, 0
        )
    if rng.random() < 0.25:
        grain = rng.standard_normal((*pixels.shape[:2], 1), np.float32) * rng.uniform(1, 4)
        pixels = (pixels + grain).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.45:
        _, jpeg = cv2.imencode(
            ".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        )
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    imaged = cv2.bitwise_not(cv2.inRange(picture.pixels, np.zeros(3), np.zeros(3)))
    return replace(picture, pixels=np.asarray(cv2.copyTo(pixels, imaged), np.uint8))


def _recolour(pixels: Pixels, rng: np.random.Generator) -> np.ndarray:
    saturation = 0 if rng.random() < 0.07 else rng.uniform(0.6, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    if saturation:
        mix *= rng.normal(0.99, 0.04, (3, 1))
    if rng.random() < 0.06:  # the few real liveries and soils must stand for every colour
        mix = mix[rng.permutation(3)]
    tone = _RAMP ** log_uniform(rng, 0.7, 1.35) * rng.uniform(0.75, 1.25)
    if rng.random() < 0.08:
        tone *= rng.uniform(0.35, 0.8)  # a cloud's shadow
    elif rng.random() < 0.17:
        haze = rng.uniform(0.1, 0.7)
        tone = tone * (1 - haze) + haze * rng.uniform(0.3, 0.95)
    elif rng.random() < 0.25:
        tone += rng.uniform(0.3, 1) * tone * (1 - tone) * (2 * tone - 1)  # more contrast, unclipped
    if rng.random() < 0.15:  # a low-altitude picture, whose shadows are black
        black = rng.uniform(0.05, 0.25)
        tone = (tone - black * (1 - _RAMP)).clip(min=0.02 * _RAMP)
    return cv2.LUT(cv2.transform(pixels, mix), (tone * 255).clip(1, 255).astype(np.uint8))
