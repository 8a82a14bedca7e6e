"""Tell the format of a file or a folder of labels, and read it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from planespotter.labels.coco import is_coco, read_coco
from planespotter.labels.files import ImageFinder, files_under, is_image, root_of
from planespotter.labels.records import Reading, read_text
from planespotter.labels.text_files import is_label_text, read_text_files, yolo_settings
from planespotter.labels.vector import VECTOR_SUFFIXES, read_vector
from planespotter.labels.voc import is_voc, read_voc
from planespotter.schemas.errors import UsageError

_FORMATS = "Give COCO, YOLO, Pascal VOC or DOTA labels, or a vector layer."


def read_labels(given: Sequence[Path], scenes: Sequence[str] = ()) -> list[Reading]:
    """Return a reading of each set. Loose files of one format, as from a glob, are one set."""
    groups: dict[object, list[Path]] = {}
    for path in (Path(os.path.abspath(each)) for each in given):
        whole = path.is_dir() or path.suffix.lower() in (".yaml", ".yml", ".json")
        groups.setdefault(path if whole else path.suffix.lower(), []).append(path)
    elsewhere = [Path(os.path.abspath(each)) for each in scenes if os.path.exists(each)]
    return [
        _read(paths, ImageFinder([*dict.fromkeys(map(root_of, paths)), *elsewhere]), len(given) > 1)
        for paths in groups.values()
    ]


def _read(given: Sequence[Path], finder: ImageFinder, among_others: bool) -> Reading:
    reading, first = Reading(), given[0]
    whole_folder = first.is_dir() or first.suffix.lower() in (".yaml", ".yml")
    files = files_under(first if first.is_dir() else first.parent) if whole_folder else given
    if first.is_dir() and first.name in ("train", "val", "valid", "test", "labels"):
        files = [*files, *sorted(first.parent.glob("classes.txt"))]

    def ending(*suffixes: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() in suffixes]

    yamls = sorted(ending(".yaml", ".yml"), key=lambda file: (file != first, len(file.parts)))
    settings = next(filter(yolo_settings, yamls), None)
    documents = (
        {}
        if whole_folder and not first.is_dir()
        else {file: _parsed(file, not whole_folder) for file in ending(".json")}
    )
    cocos = {file: each for file, each in documents.items() if is_coco(each)}
    vectors = [
        file for file, each in documents.items() if isinstance(each, dict) and "features" in each
    ]
    vectors += (
        ending(*VECTOR_SUFFIXES)
        if whole_folder
        else [file for file in files if file.suffix.lower() not in (".json", ".xml", ".txt")]
    )
    if cocos:
        for file, document in cocos.items():
            read_coco(file, document, finder, reading)
    elif not settings and (xmls := list(filter(is_voc, ending(".xml")))):
        read_voc(xmls, finder, reading)
    elif settings or any(map(is_label_text, ending(".txt"))):
        read_text_files(files, settings, finder, reading)
        if not whole_folder:  # the other images in their folder may have labels that were not given
            stems = {file.stem for file in files}
            reading.images, reading.notes = (
                [each for each in reading.images if each.path.stem in stems],
                [],
            )
    elif vectors:
        for file in vectors:
            read_vector(file, reading, among_others or len(vectors) > 1)
    elif first.is_dir() and ending(".txt") and any(map(is_image, files)):
        read_text_files(files, None, finder, reading)
    else:
        raise UsageError(f"{first}: no labels found in it. {_FORMATS}")
    return reading


def _parsed(file: Path, named: bool) -> Any:
    """A folder's JSON files may be anything, so only those like labels must parse."""
    head = b"" if named else file.read_bytes().replace(b"\0", b"")
    try:
        return (
            json.loads(read_text(file))
            if named or b'"images"' in head or b'"features"' in head
            else None
        )
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file}: not valid JSON: {error}.") from None
