"""The same drawn labels in each format that `train` takes."""

import json

import geopandas
import numpy as np
from affine import Affine
from PIL import Image

from planespotter.geo import boxes
from planespotter.labels.sets import LabelSet
from planespotter.training.dataset import gather
from planespotter.training.synthetic.airport import GRID
from planespotter.training.synthetic.scene import SIDE_PX, render_picture
from tests.kit.scenes import shapes_on_globe, write_scene


def pictures(count=4):
    """Return rendered pictures, each with aircraft, all of which are whole."""
    rng, found = np.random.default_rng(3), []
    while len(found) < count:
        picture = render_picture(None, rng)
        picture = picture.only(((picture.boxes > 0) & (picture.boxes < SIDE_PX)).all(axis=1))
        found += [picture] * (len(picture.boxes) >= 3)
    return found


def dataset(*labels, **options):
    return gather(LabelSet(labels, **options))


def write_coco(folder, drawn):
    (folder / "images").mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "aircraft"}]}
    for number, picture in enumerate(drawn):
        Image.fromarray(picture.pixels).save(folder / "images" / f"{number}.png")
        coco["images"].append(
            {"id": number, "file_name": f"{number}.png", "width": SIDE_PX, "height": SIDE_PX}
        )
        coco["annotations"] += [
            {"image_id": number, "category_id": 1, "bbox": [*box[:2], *boxes.sizes(box)]}
            for box in picture.boxes
        ]
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder / "annotations.json"


def write_yolo(folder, drawn):
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(drawn):
        Image.fromarray(picture.pixels).save(folder / "images" / f"{number}.png")
        rows = np.hstack([boxes.centres(picture.boxes), boxes.sizes(picture.boxes)])
        rows /= np.tile(picture.size, 2)
        (folder / "labels" / f"{number}.txt").write_text(
            "".join(f"0 {' '.join(map(str, row))}\n" for row in rows)
        )
    return folder


def write_layer(folder, drawn, name="labels.gpkg"):
    shapes = []
    for number, picture in enumerate(drawn):
        write_scene(
            folder / f"{number}.tif",
            picture.pixels,
            transform=GRID @ Affine.translation(1000 * number, 0),
        )
        shapes += list(shapes_on_globe(picture.boxes + [1000 * number, 0] * 2))
    geopandas.GeoSeries(shapes, crs=4326).to_crs(3857 if name.endswith("gpkg") else 4326).to_file(
        folder / name
    )
    return folder / name


def write_voc(folder, drawn):
    for kind in ("JPEGImages", "Annotations"):
        (folder / kind).mkdir(parents=True)
    for number, picture in enumerate(drawn):
        Image.fromarray(picture.pixels).save(folder / "JPEGImages" / f"{number}.png")
        box = (
            "<object><name>aeroplane</name><bndbox><xmin>{}</xmin><ymin>{}</ymin>"
            "<xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
        )
        objects = "".join(box.format(*each) for each in picture.boxes)
        (folder / "Annotations" / f"{number}.xml").write_text(
            f"<annotation><filename>renamed.png</filename>{objects}</annotation>"
        )
    return folder


def write_dota(folder, drawn):
    """Each aircraft is a diamond that touches its box's sides."""
    for kind in ("images", "labelTxt"):
        (folder / kind).mkdir(parents=True)
    for number, picture in enumerate(drawn):
        Image.fromarray(picture.pixels).save(folder / "images" / f"{number}.png")
        lines = [
            f"{a} {b + 1} {c - 1} {b} {c} {d - 1} {a + 1} {d} plane 0\n"
            for a, b, c, d in picture.boxes
        ]
        (folder / "labelTxt" / f"{number}.txt").write_text(
            "imagesource:drawn\ngsd:null\n" + "".join(lines)
        )
    return folder
