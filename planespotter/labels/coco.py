"""COCO: one JSON file of images, annotations and categories."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from planespotter.geo import boxes
from planespotter.labels.files import ImageFinder
from planespotter.labels.records import Label, Labelled, Reading, box_round, split_named, split_of
from planespotter.labels.sources import open_source
from planespotter.schemas.arrays import Boxes, Mask
from planespotter.schemas.errors import UsageError


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def read_coco(file: Path, coco: Mapping[str, Any], finder: ImageFinder, reading: Reading) -> None:
    try:
        categories = {str(each["id"]): each for each in coco.get("categories") or []}
        records = {str(each["id"]): each for each in coco["images"]}
        names = {key: str(each["file_name"]) for key, each in records.items()}
    except (KeyError, TypeError) as error:
        raise UsageError(f"{file}: not COCO, as an image or a category has no {error}.") from None
    if len(records) < len(coco["images"]):
        raise UsageError(f"{file}: two images have the same id.")
    labels: dict[str, list[Label]] = {key: [] for key in records}
    for index, annotation in enumerate(coco.get("annotations") or []):
        where = f"{file}: annotations[{index}]"
        try:
            key, number = str(annotation["image_id"]), str(annotation.get("category_id", 1))
            category, box = categories.get(number, {}), _box(annotation)
            crowd = annotation.get("iscrowd") in (1, "1")
        except KeyError, TypeError, ValueError, AttributeError:
            reading.faults.append(
                f"{where}: expected an image_id, and a bbox of x, y, width, height."
            )
            continue
        if key in labels:
            name, hint = str(category.get("name", number)), str(category.get("supercategory") or "")
            labels[key].append(Label(where, name, box, crowd, hint))
        else:
            reading.faults.append(f"{where}: no image has id {key}.")

    stated = split_named([file.stem]) or split_of(file, finder.roots[0])
    for index, (key, record) in enumerate(records.items()):
        split = split_named([str(record.get("split") or "")]) or stated
        try:
            path = finder.find(names[key], file)
            size = int(record.get("width") or 0), int(record.get("height") or 0)
            gsd_m = float(record.get("gsd") or np.nan)
        except ValueError as error:
            if split != "test":  # whose images need not be here
                reading.faults += [f"{file}: images[{index}]: {error}."] * max(len(labels[key]), 1)
            continue
        split = split or split_of(path, finder.roots[0])
        reading.images.append(
            Labelled(path, labels[key], split, size=size if all(size) else None, gsd_m=gsd_m)
        )


def _box(annotation: Mapping[str, Any]) -> tuple[float, ...]:
    if not annotation.get("bbox"):
        return box_round(value for outline in annotation["segmentation"] for value in outline)
    x, y, width, height = map(float, annotation["bbox"])
    turn = np.radians(float((annotation.get("attributes") or {}).get("rotation") or 0))  # CVAT's
    if min(width, height) < 0:
        return x, y, x, y + 1
    cos, sin = abs(np.cos(turn)), abs(np.sin(turn))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    x, y = x + width / 2, y + height / 2
    return box_round((x - across, y - down, x + across, y + down))


def write_coco(folder: Path, labels: Mapping[str, tuple[Boxes, Mask]]) -> None:
    """Write `annotations.json` for the files in `images/`. Each has boxes, and which to ignore."""
    images, annotations = [], list[dict[str, Any]]()
    for index, (name, (found, ignored)) in enumerate(labels.items(), 1):
        source = open_source(folder / "images" / name)
        images.append(
            {"id": index, "file_name": name, "width": source.width, "height": source.height}
        )
        for bbox, crowd in zip(
            np.hstack([found[:, :2], boxes.sizes(found)]).round(2).tolist(), ignored, strict=True
        ):
            facts = {"bbox": bbox, "area": round(bbox[2] * bbox[3], 2), "iscrowd": int(crowd)}
            annotations.append(
                {"id": len(annotations) + 1, "image_id": index, "category_id": 1} | facts
            )
    coco = {
        "info": {},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "aircraft"}],
    }
    (folder / "annotations.json").write_text(json.dumps(coco), "utf-8")
