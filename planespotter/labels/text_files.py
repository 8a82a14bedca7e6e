"""YOLO and DOTA: a text file for each image, with a line for each object."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from planespotter.labels.files import ImageFinder, MissingImageError, files_under, is_image
from planespotter.labels.records import (
    Label,
    Labelled,
    Reading,
    Split,
    box_round,
    read_text,
    split_named,
    split_of,
)
from planespotter.schemas.errors import UsageError

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_OVERHANG = 0.5  # tools let a box hang over the edge; further out, the numbers are pixels
_STARTS_AS_LABEL = re.compile(rb"(\xef\xbb\xbf)?\s*(imagesource:|gsd:|(-?[\d.]+\s+){4})")
_NO_AIRCRAFT = re.compile("background|negative|empty", re.I)


def is_label_text(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_STARTS_AS_LABEL.match(stream.read(200)))


def yolo_settings(file: Path) -> Mapping[str, Any] | None:
    try:
        settings = yaml.safe_load(read_text(file))
    except yaml.YAMLError as error:
        raise UsageError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    return settings if isinstance(settings, dict) and "names" in settings else None


def read_text_files(
    files: Sequence[Path], yaml_file: Path | None, finder: ImageFinder, reading: Reading
) -> None:
    """`files` are the export's own. An image without a text file has no aircraft."""
    settings, root = (yaml_file and yolo_settings(yaml_file)) or {}, finder.roots[0]
    names = _class_names(settings, files)
    splits = _stated_splits(settings, yaml_file, files, finder)
    texts: dict[Path, Path] = {}
    for file in (
        each for each in files if each.suffix.lower() == ".txt" and each.name not in _NAME_FILES
    ):
        try:
            texts[finder.find(f"{file.stem}.jpg", file)] = file
        except ValueError as error:
            withheld = isinstance(error, MissingImageError) and split_of(file, root) == "test"
            if is_label_text(file) and not withheld:
                reading.faults += [f"{file}: {str(error).replace('.jpg ', ' ', 1)}."] * len(
                    read_text(file).strip().splitlines()
                )
    for image in splits:  # which may lie outside the export's folder
        mirrored = Path("/labels/".join(image.as_posix().rsplit("/images/", 1))).with_suffix(".txt")
        if image not in texts and mirrored.is_file():
            texts[image] = mirrored
    labelled, unread = {image.parent for image in texts}, []
    for image in dict.fromkeys([*splits, *finder.images]):
        split = splits.get(image) or (
            None if splits else split_of(texts.get(image, image), root) or split_of(image, root)
        )
        meant = (
            image.parent in labelled
            or split in ("val", "test")
            or _NO_AIRCRAFT.search(image.parent.name)
        )
        if image in splits or (meant and not splits):
            reading.images.append(Labelled(image, [], split))
            if image in texts:
                _read_lines(texts[image], names, "kpt_shape" in settings, reading)
        else:
            unread.append(image)
    if unread:
        cause = "no split lists them" if splits else "nothing in their folders is labelled"
        reading.notes.append(
            f"{len(unread):,} of the images, such as {unread[0]}, are not read, as {cause}."
        )
    if bare := sum(each.path not in texts and each.split != "test" for each in reading.images):
        reading.notes.append(
            f"{bare:,} of the images have no text file, and so count as empty ground."
        )


def _read_lines(file: Path, names: Mapping[int, str], keypoints: bool, reading: Reading) -> None:
    image = reading.images[-1]
    for number, line in enumerate(read_text(file).splitlines(), 1):
        where, words = f"{file}: line {number}", line.partition("#")[0].split()
        if line.startswith("gsd:"):
            with suppress(ValueError):
                image.gsd_m = float(line[4:]) or np.nan
        elif words and not line.startswith(("imagesource:", "acquisition")):
            try:
                if len(words) > 8 and re.match(
                    r"[^\W\d]", words[8]
                ):  # DOTA's four corners and a name
                    name = " ".join(words[8 : -1 if words[-1].isdigit() else None])
                    image.labels.append(Label(where, name, box_round(map(float, words[:8]))))
                else:
                    image.labels.append(
                        _yolo_label(where, words[: 5 if keypoints else None], names)
                    )
                    image.in_fractions = True
            except ValueError:
                reading.faults.append(
                    f"{where}: expected a class number and a box in fractions of the image, "
                    f"not {line[:60]!r}."
                )


def _yolo_label(where: str, words: Sequence[str], names: Mapping[int, str]) -> Label:
    number, *values = map(float, words)
    values = values[: len(values) // 2 * 2]  # an odd one out is a model's confidence
    if len(values) == 4:
        x, y, width, height = values
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    if (
        len(values) < 4
        or not number.is_integer()
        or max(abs(each - 0.5) for each in values) > 0.5 + _OVERHANG
    ):
        raise ValueError
    return Label(where, names.get(int(number), str(int(number))), box_round(values))


def _class_names(settings: Mapping[str, Any], files: Sequence[Path]) -> dict[int, str]:
    names = settings.get("names")
    if isinstance(names, dict):
        return {int(key): str(name) for key, name in names.items()}
    if not isinstance(names, list):
        listed = next((file for file in files if file.name in _NAME_FILES), None)
        names = read_text(listed).strip().splitlines() if listed else []
    return {number: str(name).strip() for number, name in enumerate(names)}


def _stated_splits(
    settings: Mapping[str, Any], yaml_file: Path | None, files: Sequence[Path], finder: ImageFinder
) -> dict[Path, Split | None]:
    """The YAML names each split's folders or lists. Without it, lists such as `train.txt` may."""
    root = yaml_file.parent if yaml_file else finder.roots[0]
    named = [
        (split_named([str(key)]), each)
        for key, value in settings.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    entries = [(split, str(each)) for split, each in named if split and each] or [
        (split, file.name) for file in files
        if file.parent == root and file.suffix == ".txt" and file.stem.isalpha()
        and (split := split_named([file.stem])) and not is_label_text(file)
    ]  # fmt: skip
    bases, splits = [root, root / str(settings.get("path") or "")], dict[Path, Split | None]()
    for split, entry in sorted(entries, key=lambda each: ("test", "val", "train").index(each[0])):
        if place := _located(entry, bases):
            splits |= dict.fromkeys(_images_in(place, bases, finder), split)
        elif split != "test":
            raise UsageError(f"{yaml_file}: its {split} split, {entry}, is not in {root}.")
    return splits


def _located(entry: str, bases: Sequence[Path]) -> Path | None:
    """A path is often the exporter's own, or has a `../` too many. Its end is right."""
    parts = Path(entry.replace("\\", "/")).parts
    inside = (
        base.joinpath(*parts[start:])
        for start in range(len(parts))
        if parts[start] != ".."
        for base in bases
    )
    found = next((each for each in (*inside, bases[0].joinpath(*parts)) if each.exists()), None)
    return found and Path(os.path.abspath(found))


def _images_in(place: Path, bases: Sequence[Path], finder: ImageFinder) -> Iterator[Path]:
    if place.is_dir():
        yield from filter(is_image, files_under(place))
        return
    for line in filter(None, map(str.strip, read_text(place).splitlines())):
        with suppress(ValueError):  # its labels, if it has any, are counted as left out
            yield _located(line, [place.parent, *bases]) or finder.find(line, place)
