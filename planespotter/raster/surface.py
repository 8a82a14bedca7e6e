"""Find opaque cloud from the pixels: bright ground that has lost its detail.

A *surface* is a coarse grid that gives each cell's brightness and detail. Snow and concrete are
bright too, but they keep their markings, edges and shadows, and concrete is there on every date.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from planespotter.geo.windows import Rect
from planespotter.raster.patches import Patch, shrink
from planespotter.schemas.arrays import Mask, Pixels

CELL_PX = 8
"""A cell's side on the pyramid's coarsest level, which makes it 13 to 28 m."""
BRIGHTNESS, DETAIL, AIRCRAFT = range(3)
"""A surface's planes. A brightness of 0 marks a cell that was not imaged."""

_DETAIL_GAIN = 4
_CLOUD_BRIGHTNESS, _GREY_CLOUD_BRIGHTNESS = 170, 110
_SMOOTH, _SHARP = 26, 70
_LEAST_ACROSS = 5  # cells
_SHARP_RIM_SHARE, _VAST_CELLS = 0.3, 1500
_BRIGHTER, _DETAIL_LEFT = 20, 0.35
_SURROUNDINGS, _MIN_SURROUNDINGS, _OUTSHINES = 7, 0.05, 50
_VEIL_CELLS = 2  # round an opaque core, in which thinner cloud still hides aircraft


def surface_of(level: Patch, cells: Rect) -> Pixels:
    """Return the surface of some cells, given the pyramid's coarsest level."""
    pixels = level.cut(cells.scaled(CELL_PX))
    red, green, blue = cv2.split(pixels)
    darkest = cv2.min(cv2.min(red, green), blue)  # sand and roofs are not bright in all three
    edges = cv2.convertScaleAbs(cv2.Laplacian(green, cv2.CV_16S), alpha=_DETAIL_GAIN)
    brightness, detail = (shrink(each, CELL_PX, CELL_PX) for each in (darkest, edges))
    blank = shrink(cv2.inRange(pixels, np.zeros(3), np.zeros(3)), CELL_PX, CELL_PX) > 0
    brightness = np.where(blank, 0, np.maximum(brightness, 1))
    return np.dstack([brightness, detail, np.zeros_like(detail)]).astype(np.uint8)


def find_cloud(surface: Pixels, others: Sequence[Pixels] = ()) -> Mask:
    """Return the cells under cloud. `others` are the same cells on other dates."""
    brightness, detail = surface[..., BRIGHTNESS], surface[..., DETAIL]
    smooth = (detail <= _SMOOTH) & (surface[..., AIRCRAFT] == 0)
    usual = _in_light_of(surface, _usual(others, surface.shape)) if others else None
    cloud = np.zeros(smooth.shape, bool)
    for least in (_CLOUD_BRIGHTNESS, _GREY_CLOUD_BRIGHTNESS)[: 1 + bool(others)]:
        cores = _wide(smooth & (brightness >= least), brightness == 0)
        count, labels, facts, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8))
        for label in range(1, count):
            left, top, width, height, _ = facts[label].tolist()
            near = Rect(left, top, left + width, top + height).grown(_SURROUNDINGS)
            at = near.within(Rect(0, 0, *smooth.shape[::-1])).slices
            patch = labels[at] == label
            verdict = None if usual is None else _hides(surface[at][patch], usual[at][patch])
            if verdict is None:
                verdict = least == _CLOUD_BRIGHTNESS and _looks_like_cloud(surface[at], patch)
            cloud[at] |= patch & verdict
    return _grown(cloud, _VEIL_CELLS) & (brightness > 0) & (surface[..., AIRCRAFT] == 0)


def _usual(others: Sequence[Pixels], shape: tuple[int, ...]) -> np.ndarray:
    """Return each cell as its darkest date shows it, which is the likeliest to be clear."""
    usual = np.zeros(shape, np.uint8)
    for other in others:
        bare = (other[..., BRIGHTNESS] > 0) & (other[..., AIRCRAFT] == 0)
        darker = (usual[..., BRIGHTNESS] == 0) | (other[..., BRIGHTNESS] < usual[..., BRIGHTNESS])
        usual[bare & darker] = other[bare & darker]
    return usual


def _in_light_of(surface: Pixels, usual: np.ndarray) -> np.ndarray:
    """Give the usual ground today's haze or snow, as it is round the aircraft that were found."""
    seen_through = _grown(surface[..., AIRCRAFT] > 0, 2) & (surface[..., AIRCRAFT] == 0)
    seen_through &= (usual[..., BRIGHTNESS] > 0) & (surface[..., BRIGHTNESS] > 0)
    usual = usual.astype(np.float32)
    if seen_through.any():
        now, then = (np.median(each[seen_through], axis=0) for each in (surface, usual))
        gain = min(1, (now[DETAIL] + 1) / (then[DETAIL] + 1))
        toned = now[BRIGHTNESS] + (usual[..., BRIGHTNESS] - then[BRIGHTNESS]) * gain
        usual[..., BRIGHTNESS] = np.where(usual[..., BRIGHTNESS] > 0, toned.clip(1, 255), 0)
        usual[..., DETAIL] *= gain
    return usual


def _hides(now: np.ndarray, usual: np.ndarray) -> bool | None:
    """Return None if other dates cannot tell."""
    if (known := usual[:, BRIGHTNESS] > 0).mean() < 0.3:
        return None
    (brightness, detail, _), (was_bright, had_detail, _) = now[known].mean(0), usual[known].mean(0)
    lost = had_detail > _SMOOTH and detail < _DETAIL_LEFT * had_detail
    if brightness > was_bright + _BRIGHTER:
        return True if lost else None
    return None if lost else False


def _looks_like_cloud(surface: Pixels, patch: Mask) -> bool:
    """Cloud outshines its surroundings and fades into them, where a roof ends at an edge."""
    brightness = surface[..., BRIGHTNESS]
    around = _grown(patch, _SURROUNDINGS) & ~_grown(patch, 1) & (brightness > 0)
    if around.sum() < _MIN_SURROUNDINGS * patch.sum():
        return not surface[..., AIRCRAFT].any() or _outshines(brightness[patch], brightness[~patch])
    rim = _grown(patch, 1) & ~patch & (brightness > 0)
    soft = (surface[..., DETAIL][rim] >= _SHARP).mean() < _SHARP_RIM_SHARE
    return bool(soft or patch.sum() >= _VAST_CELLS) and _outshines(
        brightness[patch], brightness[around]
    )


def _outshines(patch: np.ndarray, around: np.ndarray) -> bool:
    return bool(np.percentile(patch, 75) > np.median(around) + _OUTSHINES)


def _wide(cells: Mask, unknown: Mask) -> Mask:
    """Keep the patches that are wider than a building. One may go on past the image's edge."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_LEAST_ACROSS, _LEAST_ACROSS))
    inner = cv2.erode((cells | unknown).view(np.uint8), disc) * cells
    return (cv2.dilate(inner, disc) > 0) & cells


def _grown(cells: Mask, by: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by + 1, 2 * by + 1))
    return cv2.dilate(cells.view(np.uint8), disc) > 0


def has_smooth_patch(surface: Pixels) -> bool:
    """Whether any other date could make cloud of it."""
    smooth = (surface[..., DETAIL] <= _SMOOTH) & (
        surface[..., BRIGHTNESS] >= _GREY_CLOUD_BRIGHTNESS
    )
    return bool(_wide(smooth, surface[..., BRIGHTNESS] == 0).any())
