"""What the commands that read a result folder, or labels, have in common."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from planespotter.cli.terminal import counted, say
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions

if TYPE_CHECKING:
    from planespotter.geo.airports import Airports
    from planespotter.labels.sets import LabelSet
    from planespotter.review.selection import Selection
    from planespotter.training.dataset import Dataset


def select(
    results: str,
    since: str | None = None,
    until: str | None = None,
    aoi: Path | None = None,
    review: bool = True,
) -> Selection:
    from planespotter.geo.vectors import read_aoi
    from planespotter.results.folder import ResultFolder
    from planespotter.review.selection import Selection

    period = DetectOptions.checked(since=since, until=until).period
    return Selection.of(ResultFolder.at(results), period, read_aoi(aoi) if aoi else None, review)


def watch_list(given: str | None) -> Airports | None:
    from planespotter.geo.watch_list import read_watch_list

    return None if given is None else read_watch_list(given)


def beside(results: str, name: str) -> str:
    """Return the default place for an answer: in the result folder, if that is on this machine."""
    from planespotter.storage import uris

    return str(Path(results if uris.is_local(results) else ".").expanduser() / name)


def check_spare(out: str, selection: Selection, *inputs: Path | str | None) -> None:
    """Refuse to write over one of the folder's own files, or over an input."""
    from planespotter.results.folder import OWN_NAMES
    from planespotter.storage import uris

    def resolved(uri: str) -> str:
        return os.path.realpath(uris.normalise(uri)) if uris.is_local(uri) else uri

    if not (uris.is_local(out) or out.startswith("gs://")):
        raise UsageError(f"{uris.public_name(out)}: outputs go on this machine, or under gs://.")
    taken = [
        *(f"{selection.folder.uri}/{name}" for name in OWN_NAMES),
        *map(str, filter(None, inputs)),
    ]
    if any(f"{resolved(out)}/".startswith(f"{resolved(each)}/") for each in taken):
        raise UsageError(
            f"{out} is an input, or one of the result folder's own files. Choose another name."
        )


def say_labels(labels: LabelSet) -> None:
    for line in labels.describe():
        say(line)
    for line in labels.warnings():
        say(line, error=True)


def read_dataset(
    labels: Sequence[Path],
    classes: Sequence[str],
    scenes: Sequence[str],
    backgrounds: Sequence[Path],
    margin_px: float = 0,
) -> Dataset:
    """Read labels for training, and say what became of them."""
    from planespotter.labels.sets import LabelSet
    from planespotter.training.dataset import gather

    read = LabelSet(labels, scenes, classes)
    try:
        data = gather(read, backgrounds, margin_px)
    finally:
        say_labels(read)
    for name, images in (("Training", data.training), ("Validating", data.validation)):
        say(
            f"{name} on {sum(each.aircraft for each in images):,} aircraft "
            f"in {counted(len(images), 'image')}."
        )
    return data
