"""What the commands that read a result folder have in common."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from planespotter.schemas.errors import UsageError

if TYPE_CHECKING:
    from planespotter.geo.airports import Airports
    from planespotter.review.selection import Selection


def select(
    results: str,
    since: date | None = None,
    until: date | None = None,
    aoi: Path | None = None,
    review: bool = True,
) -> "Selection":
    from planespotter.geo.vectors import read_aoi
    from planespotter.results.folder import ResultFolder
    from planespotter.review.selection import Selection
    from planespotter.schemas.run import Period

    period = Period(since=since, until=until)
    period.check()
    return Selection.of(ResultFolder.at(results), period, read_aoi(aoi) if aoi else None, review)


def extents(selection: "Selection", file: Path | None) -> "Airports":
    from planespotter.geo.airports import default_airports, read_airports
    from planespotter.results.manifest import reaches

    return read_airports(file) if file else default_airports(reaches(selection.scenes))


def beside(results: str, name: str) -> Path:
    """Return the default place for an answer: in the result folder, if that is on this machine."""
    from planespotter.storage import uris

    return Path(results if uris.is_local(results) else ".").expanduser() / name


def check_spare(out: Path, selection: "Selection", *inputs: Path | None) -> None:
    """Refuse to write over one of the folder's own files, or over an input."""
    from planespotter.results.folder import OWN_NAMES

    folder, target = Path(selection.folder.uri).resolve(), out.resolve()
    taken = [*(folder / name for name in OWN_NAMES), *(each.resolve() for each in inputs if each)]
    if any(target.is_relative_to(each) for each in taken):
        raise UsageError(
            f"{out} is an input, or one of the result folder's own files. Choose another name."
        )
