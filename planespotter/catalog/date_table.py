"""The user's own table of dates and acquisitions, which overrules every other source."""

import csv
import io
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from planespotter.catalog.dates import parse_timing
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.records import Scene, Timing
from planespotter.storage import stores, uris

# What a header may say, once its case, its punctuation and any unit in brackets are dropped.
_HEADERS = {
    "scene": r"(scene|file|image)( ?(name|path|id))?|path|ur[il]",
    "acquired": r"(date )?acquired( (at|on|date|time|utc))*"
    r"|(acquisition |acq |capture )?date( ?time)?( utc)?|timestamp",
    "time": r"(acquisition |acq |capture )?time( utc)?",
    "acquisition": r"(acquisition|strip)( (id|name))?",
}
_YEAR_FIRST = re.compile(r"^(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?:[ T](\d\d?)(?=:))?")
_NAMED_ROWS = 10


@dataclass(frozen=True)
class DateRow:
    """One row of the table. An empty timing withdraws an earlier table's."""

    table: str
    line: int
    scene: str
    timing: Timing


def read_date_table(file: str) -> list[DateRow]:
    try:
        lines = io.StringIO(stores.read_text(file), newline=None).read().splitlines()
    except SceneError as error:
        raise UsageError(f"{file}: {error}") from None
    for skipped, line in enumerate(lines[:100]):
        reader = csv.reader(
            lines[skipped:], delimiter=max(",;\t|", key=line.count), skipinitialspace=True
        )
        columns = _columns(next(reader))
        if "scene" in columns and len(columns) > 1:
            rows = (_row(file, skipped + reader.line_num, columns, cells) for cells in reader)
            return [row for row in rows if row.scene]
    raise UsageError(f"{file}: it needs a `scene` column, and `acquired` or `acquisition`.")


def _columns(header: Sequence[str]) -> dict[str, int]:
    """Return where each column is. The documented names win over their likenesses."""
    words = [
        " ".join(re.findall(r"[a-z]+", re.sub(r"[(\[].*", "", cell.lower()))) for cell in header
    ]
    found = {
        name: [index for index, word in enumerate(words) if word == name]
        or [index for index, word in enumerate(words) if re.fullmatch(pattern, word)]
        for name, pattern in _HEADERS.items()
    }
    return {name: places[0] for name, places in found.items() if places}


def _row(file: str, line: int, columns: dict[str, int], cells: Sequence[str]) -> DateRow:
    row = defaultdict(
        str, {name: cells[index].strip() for name, index in columns.items() if index < len(cells)}
    )
    strip, acquired = row["acquisition"] or None, row["acquired"]
    if len(acquired) <= len("2000-01-01"):
        acquired = f"{acquired} {row['time']}".strip()
    timing = Timing(strip=strip)
    if acquired and row["scene"]:
        try:
            timing = parse_timing(_YEAR_FIRST.sub(_padded, acquired), strip=strip)
        except ValueError:
            raise UsageError(
                f"{file}: line {line}: {acquired!r} is not a date with the year first. "
                "Write it as 2024-05-31 or 2024-05-31T10:42:00Z."
            ) from None
    return DateRow(uris.normalise(file), line, row["scene"].replace("\\", "/"), timing)


def _padded(date: re.Match[str]) -> str:
    year, month, day, hour = date.groups()
    return f"{year}-{month:0>2}-{day:0>2}" + (f"T{hour:0>2}" if hour else "")


def apply_dates(
    scenes: Sequence[Scene], rows: Sequence[DateRow], strict: bool = True
) -> tuple[list[Scene], list[DateRow]]:
    """Return the scenes with their rows' timings, and the rows that name none of them.

    A row names its scene by its path or URI, or by any end of that which only one scene has. Unless
    `strict`, an ambiguous row counts as naming none.
    """
    if not rows:
        return list(scenes), []
    names = {scene.name for scene in scenes}
    by_ending = defaultdict(set)
    for name in names:
        for ending in _endings(_folded(name)):
            by_ending[ending].add(name)
    chosen: dict[str, Timing] = {}
    unused = []
    for row in rows:
        paths = [
            uris.public_name(each)
            for each in (uris.join(row.table, row.scene), uris.normalise(row.scene))
        ]
        keys = [*paths, uris.public_name(row.scene).removeprefix("./")]
        alike = next((by_ending[key] for key in map(_folded, keys) if key in by_ending), set())
        matches = {name for name in alike if name.endswith(tuple(keys))} or alike
        if len(matches) > 1 and strict:
            raise UsageError(
                f"{row.table}: line {row.line}: {len(matches)} scenes are called {row.scene}. "
                "Give its path."
            )
        if len(matches) != 1:
            unused.append(row)
        elif chosen.setdefault(min(matches), row.timing) != row.timing and strict:
            raise UsageError(
                f"{row.table}: line {row.line}: "
                "an earlier line gives this scene another date or acquisition."
            )
    if strict and not chosen:
        raise UsageError(f"{rows[0].table}: none of its rows names one of the input scenes.")
    return [
        replace(scene, user_timing=chosen[scene.name]) if scene.name in chosen else scene
        for scene in scenes
    ], unused


def describe_unused(rows: Sequence[DateRow]) -> tuple[str, ...]:
    if not rows:
        return ()
    named = ", ".join(
        f"{uris.public_name(row.scene)} (line {row.line})" for row in rows[:_NAMED_ROWS]
    )
    more = f", and {len(rows) - _NAMED_ROWS:,} more" if len(rows) > _NAMED_ROWS else ""
    return (f"{rows[0].table}: these rows name none of the input scenes: {named}{more}.",)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _endings(name: str) -> Iterator[str]:
    parts = name.split("/")
    for start in range(len(parts)):
        yield (ending := "/".join(parts[start:]))
        yield os.path.splitext(ending)[0]
