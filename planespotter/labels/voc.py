"""Pascal VOC: an XML file for each image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from planespotter.labels.files import ImageFinder, files_under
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


def is_voc(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(2000)
    return b"<annotation>" in head or b"<annotation " in head


def read_voc(files: Sequence[Path], finder: ImageFinder, reading: Reading) -> None:
    splits = _image_sets(finder.roots[0])
    for file in files:
        try:
            root = ElementTree.parse(file).getroot()
            path = _image(file, root.findtext("filename") or "", finder)
            width, height = (
                int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height")
            )
        except (ElementTree.ParseError, ValueError) as error:
            reading.faults += [f"{file}: {error}."] * max(file.read_bytes().count(b"<object>"), 1)
            continue
        split = (
            splits.get(file.stem)
            or split_of(file, finder.roots[0])
            or split_of(path, finder.roots[0])
        )
        reading.images.append(
            image := Labelled(path, [], split, size=(width, height) if width and height else None)
        )
        for number, element in enumerate(root.iter("object"), 1):
            try:
                image.labels.append(_label(f"{file}: object {number}", element))
            except ValueError:
                reading.faults.append(
                    f"{file}: object {number}: expected a name, and a bndbox of four numbers."
                )


def _label(where: str, element: ElementTree.Element) -> Label:
    import globox

    try:
        box = globox.BoundingBox.from_xml(element)
    except globox.ParsingError as error:
        raise ValueError(error) from None
    return Label(where, box.label.strip(), box_round(box.ltrb))


def _image(file: Path, stated: str, finder: ImageFinder) -> Path:
    """Files are often renamed in pairs, which leaves the name inside out of date."""
    try:
        return finder.find(f"{file.stem}{Path(stated).suffix or '.jpg'}", file)
    except ValueError:
        return finder.find(stated.strip() or file.stem, file)


def _image_sets(root: Path) -> dict[str, Split | None]:
    """Only `train.txt` and the like are read: a list such as `plane_val.txt` names every image."""
    lists = [
        file
        for file in files_under(root)
        if file.parent.parent.name == "ImageSets" and file.stem.isalnum()
    ]
    lists.sort(key=lambda file: file.stem != "trainval")
    return {
        Path(line.strip()).name: split_named([file.stem])
        for file in lists
        for line in read_text(file).splitlines()
    }
