"""Read `--airports`: codes, a file of codes, or a layer of polygons."""

import csv
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from planespotter.geo import areas
from planespotter.geo.airports import Airports
from planespotter.geo.known_airports import airports_named
from planespotter.geo.vectors import enclosed, read_shapes
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.storage import stores, uris

_CODE_COLUMNS = ("airport", "icao", "code", "iata", "name")
_CODE_HEADER = re.compile(r"(airport)?(icao|iata|ident|gpscode|code|airports?)(code)?s?")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list", "")
_SHOWN_UNKNOWN = 10
_MOST_TITLE_LINES = 4


def read_watch_list(given: str) -> Airports:
    """With codes, the answers cover those airports alone."""
    file = uris.normalise(given)
    if not given.strip() or (uris.is_local(file) and not os.path.exists(file)):
        if re.search(r"[/\\.]", given):
            raise UsageError(f"--airports {given}: no such file.")
        return _named(re.findall(r"[^\s,;]+", given), "--airports")
    try:
        if uris.suffix(file) in _TEXT_SUFFIXES and not os.path.isdir(file):
            text = stores.read_text(file)
            if not re.search(r"POLYGON\s*Z?\s*\(", text, re.I):
                return _named(_codes_in(text), given)
        return _drawn(Path(file) if uris.is_local(file) else stores.read_bytes(file))
    except (SceneError, ValueError, csv.Error) as error:
        raise UsageError(f"{uris.public_name(given)}: {error}") from None


def _named(codes: list[str], source: str) -> Airports:
    airports, unknown = airports_named(codes)
    if unknown:
        more = f" and {len(unknown) - _SHOWN_UNKNOWN} more" * (len(unknown) > _SHOWN_UNKNOWN)
        raise UsageError(
            f"{source}: no airport has the code {', '.join(unknown[:_SHOWN_UNKNOWN])}{more}. "
            "Give ICAO or IATA codes, or a layer of polygons."
        )
    if not codes:
        raise UsageError(f"{source}: it names no airports.")
    return replace(airports, exclusive=True)


def _is_header(line: str) -> bool:
    """A title may be "Airports" too, so that counts only beside other cells."""
    cells = [re.sub("[^a-z]", "", cell.lower()) for cell in re.split("[,;\t|]", line)]
    named = [cell for cell in cells if _CODE_HEADER.fullmatch(cell)]
    return bool(named) and (sum(map(bool, cells)) > 1 or not named[0].startswith("airport"))


def _codes_in(text: str) -> list[str]:
    """Take a table's column of codes, or every word of a plain list."""
    lines = [line for line in text.splitlines() if not re.match(r"\s*(#|sep=|$)", line)]
    headed = [
        index for index, line in enumerate(lines[: _MOST_TITLE_LINES + 1]) if _is_header(line)
    ]
    if headed and airports_named([re.split(r"[,;\t|]", lines[0])[0].strip('" ')])[1]:
        lines = lines[headed[0] :]  # what lies above is no code, and so a title
    delimiter = max(",;\t|", key="".join(lines[:1]).count)
    rows = [
        [cell.partition("#")[0].strip() for cell in row]
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    ]
    headers = [re.sub("[^a-z]", "", cell.lower()) for cell in rows[0]] if rows else []
    if columns := [index for index, name in enumerate(headers) if _CODE_HEADER.fullmatch(name)]:
        # An `airport` column often holds names, so any other comes first.
        columns.sort(
            key=lambda index: (
                headers[index].startswith("airport") and "code" not in headers[index],
                "icao" not in headers[index],
            )
        )
        cells = (
            [row[index] for index in columns if index < len(row) and row[index]] for row in rows[1:]
        )
        return [each[0] for each in cells if each]
    words = [word for row in rows for cell in row for word in cell.split()]
    if not airports_named(words)[1]:
        return words
    firsts = [row[0].split()[0] for row in rows if row and row[0]]  # the rest are names or notes
    return (
        firsts
        if all(len(word) > 4 or not word.isalnum() for word in airports_named(words)[1][:1])
        and len(rows) > 1
        else words
    )


def _drawn(file: Path | bytes) -> Airports:
    """Polygons of one name are joined. Where two overlap, the smaller takes the ground."""
    shapes, (codes, names) = read_shapes(file, _CODE_COLUMNS, ("name",))
    if not len(shapes):
        raise ValueError("it has no airports.")
    shapes, members = enclosed(shapes), dict[str, list[int]]()
    for index, (shape, code) in enumerate(zip(shapes, codes, strict=True)):
        if areas.merged(np.array([shape])).is_empty:
            raise ValueError(f"feature {index + 1} has no area. Draw each as a polygon.")
        if not code:
            raise ValueError(f"feature {index + 1} has no `airport` or `name`. Give it one.")
        members.setdefault(code, []).append(index)
    drawn = np.array([areas.merged(shapes[group]) for group in members.values()], object)
    return Airports.disjoint(list(members), [names[group[0]] for group in members.values()], drawn)
