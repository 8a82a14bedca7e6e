"""Find the image that a label names, wherever its export put it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from planespotter.labels.sources import IMAGE_SUFFIXES

_LABEL_FOLDER = re.compile(r"annotations?|labels?(txt.*)?|coco|voc|xmls?", re.I)


def files_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        looped = Path(parent).is_symlink() and Path(parent).parent.resolve().is_relative_to(
            Path(parent).resolve()
        )
        folders[:] = (
            []
            if looped
            else sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        )
        found += (
            []
            if looped
            else [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        )
    return found


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def root_of(given: Path) -> Path:
    """Return the folder of the whole export, given it, a file in it, or its folder of labels."""
    folder = given if given.is_dir() else given.parent
    for each in (folder, folder.parent)[
        : 1 + bool(re.fullmatch("train|val|valid|test", folder.name, re.I))
    ]:
        if _LABEL_FOLDER.fullmatch(each.name) and not any(map(is_image, files_under(each))):
            return each.parent
    return folder


class MissingImageError(ValueError):
    """No image has the name that a label gives."""


class ImageFinder:
    """An index of the images under some folders."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self.roots = roots

    @cached_property
    def images(self) -> list[Path]:
        files = (
            file for root in self.roots for file in (files_under(root) if root.is_dir() else [root])
        )
        return list(dict.fromkeys(filter(is_image, files)))

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for image in self.images:
            index[_plain(image.stem)].append(image)
        return index

    def find(self, name: str, label_file: Path) -> Path:
        """Raises ValueError if no image has that name, or several do and none is nearest."""
        name = name.replace("\\", "/")
        mirrored = Path(
            *("images" if part == "labels" else part for part in label_file.parent.parts)
        )
        for folder in (label_file.parent / "images", label_file.parent, mirrored):
            if is_image(path := folder / name) and os.path.isfile(path):
                return path
        named = Path(unquote(name.rpartition("?d=")[2]))
        choices = self._by_stem.get(_plain(named.stem if is_image(named) else named.name), [])
        choices = [each for each in choices if _plain(each.name) == _plain(named.name)] or choices
        if len(choices) > 1:
            # Folders that all of them share, such as a user's `test-area/`, tell nothing.
            top = os.path.commonpath([label_file, *choices])
            words = _words(f"{label_file.relative_to(top).with_suffix('')}/{name}")
            nearness = [
                (len(words & _words(str(each.parent.relative_to(top)))), -len(each.parts))
                for each in choices
            ]
            choices = [
                each for each, near in zip(choices, nearness, strict=True) if near == max(nearness)
            ]
        if not choices:
            raise MissingImageError(f"its image {named.name} is not in {self.roots[0]}")
        if len(choices) > 1:
            raise ValueError(f"its image {named.name} may be {choices[0]} or {choices[1]}")
        return choices[0]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", text.lower()))
