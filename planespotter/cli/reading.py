"""What the commands that read a result folder have in common."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions

if TYPE_CHECKING:
    from planespotter.geo.airports import Airports
    from planespotter.review.selection import Selection


def select(
    results: str,
    since: str | None = None,
    until: str | None = None,
    aoi: Path | None = None,
    review: bool = True,
) -> "Selection":
    from planespotter.geo.vectors import read_aoi
    from planespotter.results.folder import ResultFolder
    from planespotter.review.selection import Selection

    period = DetectOptions.checked(since=since, until=until).period
    return Selection.of(ResultFolder.at(results), period, read_aoi(aoi) if aoi else None, review)


def extents(selection: "Selection", file: Path | None) -> "Airports":
    from planespotter.geo.airports import default_airports, read_airports
    from planespotter.results.manifest import envelopes

    return read_airports(file) if file else default_airports(envelopes(selection.scenes))


def beside(results: str, name: str) -> str:
    """Return the default place for an answer: in the result folder, if that is on this machine."""
    from planespotter.storage import uris

    return str(Path(results if uris.is_local(results) else ".").expanduser() / name)


def check_spare(out: str, selection: "Selection", *inputs: Path | None) -> None:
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
