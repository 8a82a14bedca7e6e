"""Pictures for people: boxes drawn on pixels, and contact sheets."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from planespotter.geo import boxes
from planespotter.geo.windows import Rect
from planespotter.labels.sets import LabelledImage
from planespotter.raster.patches import Patch, rect_around
from planespotter.schemas.arrays import Boxes, Floats, Pixels
from planespotter.schemas.kinds import IGNORED, KINDS

TRUTH_COLOUR, FOUND_COLOUR = (0, 230, 255), (255, 70, 70)
CELL_PX, _CAPTION_PX, _COLUMNS = 144, 18, 8


def with_boxes(
    pixels: Pixels, boxes_px: Boxes, colour: tuple[int, int, int], thickness: int = 1
) -> Pixels:
    marked = pixels.copy()
    for left, top, right, bottom in boxes_px.round().astype(int).tolist():
        cv2.rectangle(marked, (left, top), (right, bottom), colour, thickness)
    return marked


def contact_sheet(pictures: Sequence[tuple[Pixels, str]], cell_px: int = CELL_PX) -> Pixels:
    """Lay square pictures out in rows, each over its caption."""
    columns = min(_COLUMNS, max(len(pictures), 1))
    rows = max(-(-len(pictures) // columns), 1)
    sheet = np.zeros((rows * (cell_px + _CAPTION_PX), columns * cell_px, 3), np.uint8)
    for index, (pixels, caption) in enumerate(pictures):
        top, left = index // columns * (cell_px + _CAPTION_PX), index % columns * cell_px
        sheet[top : top + cell_px, left : left + cell_px] = cv2.resize(pixels, (cell_px, cell_px))
        baseline = (left + 3, top + cell_px + _CAPTION_PX - 5)
        cv2.putText(sheet, caption, baseline, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
    return sheet


def save_marked(pixels: Pixels, boxes_px: Boxes, headings_deg: Floats, file: Path) -> None:
    """Save a north-up picture with each box, and an arrow for each known heading."""
    marked = with_boxes(pixels, boxes_px, FOUND_COLOUR, thickness=2)
    for box, heading in zip(boxes_px, np.radians(headings_deg), strict=True):
        if np.isfinite(heading):
            forward, reach = (
                np.array([np.sin(heading), -np.cos(heading)]),
                boxes.long_sides(box) * 0.6,
            )
            start, end = (
                (boxes.centres(box) + forward * (reach + px)).astype(int).tolist() for px in (2, 20)
            )
            cv2.arrowedLine(marked, start, end, TRUTH_COLOUR, 2, cv2.LINE_AA, tipLength=0.4)
    Image.fromarray(marked).save(file)


def save_sample(images: Sequence[LabelledImage], file: Path) -> None:
    """Save a sheet of labelled aircraft, chosen at random, each with the boxes round it."""
    every = [(image, index) for image in images for index in np.flatnonzero(image.kinds != IGNORED)]
    pictures = []
    for choice in np.sort(np.random.default_rng(0).permutation(len(every))[: _COLUMNS**2]):
        image, index = every[choice]
        side = 2 * boxes.long_sides(image.boxes[index])
        square = boxes.from_centres(boxes.centres(image.boxes[index]), side[None])
        rect = rect_around(square).within(Rect(0, 0, image.source.width, image.source.height))
        pixels = Patch(image.source.read(rect, 1), rect).resample(square, CELL_PX)
        marked = with_boxes(
            pixels, (image.boxes - np.tile(square[:2], 2)) * CELL_PX / side, TRUTH_COLOUR
        )
        pictures.append(
            (
                marked,
                KINDS[image.kinds[index]]
                if image.kinds[index] >= 0
                else image.source.path.name[-22:],
            )
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(contact_sheet(pictures)).save(file)
