"""Turn the ground that reviewers have looked at into labels for `train`."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from PIL import Image

from planespotter.geo import boxes
from planespotter.geo.windows import Rect
from planespotter.labels.coco import write_coco
from planespotter.raster.patches import rect_around
from planespotter.raster.reader import Reader
from planespotter.raster.scene import SceneRaster
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Boxes, Mask, Pixels
from planespotter.schemas.decisions import Decision
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.model import ModelDescription

_CHIP_PX, _MOST_GROWTHS = 768, 12


@dataclass
class Written:
    images: int = 0
    aircraft: int = 0
    unreviewed: int = 0
    """The boxes that are the model's alone."""
    skipped: list[str] = field(default_factory=list)
    """A line for each scene that could not be read."""


def write_labels(selection: Selection, out: Path) -> Written:
    """Write COCO labels, with an image of each square of ground that holds a decision."""
    if out.exists() and any(out.iterdir()):
        raise UsageError(f"{out}: it already holds files. Choose a new folder.")
    chosen, decided = {entry.scene for entry in selection.scenes}, defaultdict(list)
    for decision, entry in selection.decisions:
        if entry.scene in chosen:
            decided[entry].append(decision)
    if not decided:
        raise UsageError("Nothing has been reviewed yet. Review with `planespotter serve` first.")
    acquisitions = {entry.acquisition for entry in decided}
    shown = selection.only(
        {each.scene for each in selection.scenes if each.acquisition in acquisitions}
    )
    aircraft, written = shown.table(("acquisition", "review", "geometry")), Written()
    labelled: dict[str, tuple[Boxes, Mask]] = {}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
        (draft := Path(scratch) / "labels" / "images").mkdir(parents=True)
        for entry, decisions in decided.items():
            # An aircraft's one row may name a neighbouring scene, so take the whole acquisition's.
            rows = aircraft.filter(pc.equal(aircraft["acquisition"], entry.acquisition))
            try:
                selection.imagery.check(entry)
                for pixels, labels, cut, reviewed in _chips(
                    selection.imagery.view(entry).raster, decisions, rows
                ):
                    name = f"{entry.fingerprint}-{written.images}.png"
                    Image.fromarray(pixels).save(draft / name, compress_level=1)
                    labelled[name] = labels, cut
                    written.aircraft += int((~cut).sum())
                    written.images += 1
                    written.unreviewed += int((~reviewed & ~cut).sum())
            except SceneError as error:
                written.skipped.append(f"{entry.scene}: {error}")
        if not labelled:
            raise UsageError(f"No reviewed scene can be read. {' '.join(written.skipped[:1])}")
        write_coco(draft.parent, labelled)
        if written.skipped:
            (draft.parent / "left-out.log").write_text("\n".join(written.skipped) + "\n", "utf-8")
        draft.parent.replace(out)
    return written


def _chips(
    raster: SceneRaster, decisions: Sequence[Decision], rows: pa.Table
) -> Iterator[tuple[Pixels, Boxes, Mask, Mask]]:
    """Yield each chip's pixels, its boxes, which of those it cuts, and which were reviewed."""
    level, to_pixels = (
        raster.level(ModelDescription().halvings(raster.gsd_m)),
        raster.georeference.to_pixels,
    )
    shapes = shapely.transform(shapely.from_wkb(rows["geometry"]), to_pixels)
    labels = shapely.bounds(shapes).reshape(-1, 4) / np.tile(level.scale, 2)
    size = np.array(level.frame[2:])
    cells = -(-size // _CHIP_PX)
    corners = to_pixels(np.reshape([each.corners for each in decisions], (-1, 2))) / level.scale
    spots = boxes.centres(decided := boxes.around(corners.reshape(-1, 4, 2)))
    spots = spots[((spots >= 0) & (spots < size)).all(axis=1)]
    with Reader(raster.uri, raster.rendering) as reader:
        for cell in np.unique((spots * cells // size).astype(int), axis=0):
            rect = Rect(*(cell * size // cells).tolist(), *((cell + 1) * size // cells).tolist())
            rect = _round_whole_aircraft(rect, np.vstack([labels, decided])).within(level.frame)
            inside, whole = (
                labels.clip(rect[:2] * 2, rect[2:] * 2),
                labels.clip(0, level.frame[2:] * 2),
            )
            kept = boxes.areas(inside) > 0
            cut = (boxes.areas(inside) < 0.99 * boxes.areas(whole))[kept]
            reviewed = rows["review"].is_valid().to_numpy()[kept]
            yield reader.read(level, rect).pixels, inside[kept] - rect[:2] * 2, cut, reviewed


def _round_whole_aircraft(rect: Rect, aircraft: Boxes) -> Rect:
    """Grow a chip until it cuts no aircraft. On a vast apron it may not get that far."""
    for _ in range(_MOST_GROWTHS):
        touched = aircraft[boxes.shared_area(aircraft, np.array(rect)) > 0]
        points = np.vstack([touched.reshape(-1, 2), np.reshape(rect, (2, 2)) - [[0], [1]]])
        if (grown := rect_around(boxes.around(points))) == rect:
            break
        rect = grown
    return rect
