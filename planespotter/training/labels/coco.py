"""COCO labels: an annotations file, with the images in `images/` or beside it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes
from planespotter.schemas.errors import UsageError
from planespotter.training.labels.classes import aircraft_classes
from planespotter.training.labels.photos import HELD_OUT, Photo, open_source, pieces


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None
    split: str = ""


class _Annotation(BaseModel):
    id: object = None
    image_id: int | str
    category_id: int = 1
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Category(BaseModel):
    id: int
    name: str


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_coco(file: Path) -> Iterator[Photo]:
    """Yield the photos of every split but `test`."""
    coco = _parse(file)
    used = {annotation.category_id for annotation in coco.annotations}
    names = {number: str(number) for number in used}
    names |= {category.id: category.name for category in coco.categories if category.id in used}
    wanted = aircraft_classes(names, file) if names else set()
    labels: dict[int | str, list[tuple[int, list[float]]]] = {image.id: [] for image in coco.images}
    if len(labels) < len(coco.images):
        raise UsageError(f"{file}: two images have the same id.")
    for index, annotation in enumerate(coco.annotations):
        x, y, width, height = annotation.bbox
        if annotation.image_id not in labels:
            raise UsageError(
                f"{file}: annotations[{index}]: no image has id {annotation.image_id!r}."
            )
        if annotation.category_id in wanted:
            labels[annotation.image_id].append((index, [x, y, x + width, y + height]))

    for index, image in enumerate(coco.images):
        if image.split.lower() == "test":
            continue
        name = image.file_name.replace("\\", "/")
        paths = [
            path for path in (file.parent / "images" / name, file.parent / name) if path.is_file()
        ]
        if not paths:
            raise UsageError(f"{file}: images[{index}]: {name} is not in {file.parent / 'images'}.")
        source = open_source(paths[0])
        if image.width and (image.width, image.height) != (source.width, source.height):
            raise UsageError(
                f"{file}: images[{index}]: labelled at {image.width} x {image.height} px, "
                f"but {name} is {source.width} x {source.height}."
            )
        frame = np.array([0, 0, source.width, source.height])
        for number, box in labels[image.id]:
            if boxes.shared_area(np.array(box), frame) <= 0:
                raise UsageError(
                    f"{file}: annotations[{number}]: the box is empty or outside {name}. "
                    "A bbox is x, y, width, height in pixels."
                )
        found = np.array([box for _, box in labels[image.id]]).reshape(-1, 4)
        yield from pieces(source, found, HELD_OUT.get(image.split.lower()))


def _parse(file: Path) -> _Coco:
    try:
        return _Coco.model_validate_json(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{file}: not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        record = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"])
        raise UsageError(f"{file}: {record.lstrip('.') or 'not COCO'}: {fault['msg']}.") from None


def write_coco(folder: Path, labels: Mapping[str, Boxes]) -> None:
    """Write `annotations.json` for the files in the folder's `images/`, which `labels` names."""
    coco = _Coco(images=[], annotations=[], categories=[_Category(id=1, name="aircraft")])
    for index, (name, found) in enumerate(labels.items()):
        source = open_source(folder / "images" / name)
        coco.images.append(
            _Image(id=index, file_name=name, width=source.width, height=source.height)
        )
        for bbox in np.hstack([found[:, :2], boxes.sizes(found)]).round(2):
            number = len(coco.annotations) + 1
            coco.annotations.append(_Annotation(id=number, image_id=index, bbox=tuple(bbox)))
    content = coco.model_dump_json(exclude={"images": {"__all__": {"split"}}})
    (folder / "annotations.json").write_text(content, "utf-8")
