"""Withdraw scenes from a result folder."""

from collections.abc import Sequence

from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import WITHDRAWN, Manifest
from planespotter.schemas.errors import UsageError
from planespotter.storage import uris


def forget(folder: ResultFolder, scenes: Sequence[str], undo: bool = False) -> list[str]:
    """Withdraw scenes until their files change, and return their names. Their parts stay.

    Undoing drops their rows, so that the next run that is given them brings them back.
    """
    with folder.editing() as manifest:
        names = sorted({_find(manifest, typed) for typed in scenes})
        for name in names:
            if not undo:
                manifest[name] = manifest[name].retired(WITHDRAWN)
            elif manifest[name].status == "done":
                raise UsageError(f"{name}: it is not withdrawn.")
            else:
                del manifest[name]
    return names


def _find(manifest: Manifest, typed: str) -> str:
    if (name := uris.public_name(uris.normalise(typed))) in manifest:
        return name
    matches = [each for each in manifest if each.endswith(f"/{typed}")]
    if len(matches) != 1:
        raise UsageError(
            f"{uris.public_name(typed)}: {len(matches)} stored scenes have that name. "
            "Give it as in scenes.parquet."
        )
    return matches[0]
