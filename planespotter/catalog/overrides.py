"""The user's own table of dates and acquisitions, which overrules every other source."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from planespotter.catalog.dates import parse_timing
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.records import Scene, Timing
from planespotter.storage import uris

_HEADER = re.compile(
    r"^.*?\bscene\b.*\b(acquired|acquisition)\b|^.*?\b(acquired|acquisition)\b.*\bscene\b",
    re.I | re.M,
)
_YEAR_FIRST = re.compile(r"^(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?:[ T](\d\d?)(?=:))?")


def apply_overrides(scenes: Sequence[Scene], file: Path) -> list[Scene]:
    """A row names its scene by path, by address, or by a file name that only one scene has."""
    known = defaultdict(set)
    for scene in scenes:
        base = uris.base_name(scene.name)
        for alias in (scene.name, base, os.path.splitext(base)[0]):
            known[alias].add(scene.name)
    chosen: dict[str, Timing] = {}
    for line, name, timing in _rows(file):
        aliases = name, uris.join(str(file.absolute()), name), uris.normalise(name)
        matches = next(
            (known[key] for alias in aliases if (key := uris.public_name(alias)) in known),
            set(),
        )
        if len(matches) > 1:
            raise UsageError(
                f"{file}: line {line}: {len(matches)} scenes are called {name}. Give its path."
            )
        if any(chosen.setdefault(match, timing) != timing for match in matches):
            raise UsageError(
                f"{file}: line {line}: an earlier line gives this scene another date or "
                "acquisition."
            )
    if not chosen:
        raise UsageError(f"{file}: none of its rows names one of the input scenes.")
    return [
        replace(scene, timing=chosen.get(scene.name, Timing()).completed_by(scene.timing))
        for scene in scenes
    ]


def _rows(file: Path) -> Iterator[tuple[int, str, Timing]]:
    try:
        text = io.StringIO(uris.read_text(str(file)), newline=None).read()
    except SceneError as error:
        raise UsageError(f"{file}: {error}") from None
    if not (header := _HEADER.search(text)):
        raise UsageError(f"{file}: it needs a `scene` column, and `acquired` or `acquisition`.")
    skipped, lines = text.count("\n", 0, header.start()), text[header.start() :].splitlines()
    reader = csv.reader(lines, delimiter=max(",;\t|", key=lines[0].count), skipinitialspace=True)
    columns = [cell.strip().lower() for cell in next(reader)]
    for cells in reader:
        row, line = (
            dict(zip(columns, map(str.strip, cells), strict=False)),
            skipped + reader.line_num,
        )
        strip, acquired = row.get("acquisition") or None, row.get("acquired", "")
        if not row.get("scene"):
            continue
        try:
            timing = (
                parse_timing(_YEAR_FIRST.sub(_padded, acquired), strip=strip)
                if acquired
                else Timing(strip=strip)
            )
        except ValueError:
            raise UsageError(
                f"{file}: line {line}: {acquired!r} is not a date with the year first. "
                "Write it as 2024-05-31 or 2024-05-31T10:42:00Z."
            ) from None
        yield line, row["scene"].replace("\\", "/"), timing


def _padded(date: re.Match[str]) -> str:
    year, month, day, hour = date.groups()
    return f"{year}-{month:0>2}-{day:0>2}" + (f"T{hour:0>2}" if hour else "")
