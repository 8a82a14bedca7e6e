"""When a scene was taken, as its name, its sidecar or its catalog states it.

A file's creation time and its TIFF DateTime say when it was processed, so neither is ever used.
"""

import re
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from rasterio.io import DatasetReader

from planespotter.schemas.records import Timing
from planespotter.storage import uris

_EARLIEST_YEAR = 1971  # GDAL reports a date that it cannot parse as 1970
_STAMP = re.compile(
    r"(?<![0-9a-zA-Z])(?P<date>(?:19|20)\d\d(?P<gap>[-_.]?)\d\d(?P=gap)\d\d)"
    r"(?:[T_ -]?(?P<time>\d\d(?P<colon>[-:._h]?)\d\d(?:(?P=colon)\d\d)?)(?:\.\d+)?(?:Z|UTC)?)?"
    r"(?![0-9a-zA-Z])"
)


def parse_timing(text: str, source: str = "", strip: str | None = None) -> Timing:
    """Read an ISO 8601 date or time, in UTC unless it says otherwise. Raises ValueError."""
    moment = datetime.fromisoformat(text.strip().removesuffix(" UTC"))
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return Timing(moment, len(text.strip()) > len("2000-01-01"), source, strip)


def timing_from_properties(properties: Mapping[str, Any]) -> Timing:
    """Read the properties of a STAC item, or of Planet's metadata sidecar."""

    def first(*keys: str) -> str:
        return next((str(properties[key]) for key in keys if properties.get(key)), "")

    source = first("platform", "satellite_id", "constellation").lower()
    strip = first("pl:strip_id", "strip_id", "catalog_id") or None
    with suppress(ValueError):
        return parse_timing(first("datetime", "acquired", "start_datetime"), source, strip)
    return Timing(source=source, strip=strip)


def timing_from_imd(text: str) -> Timing:
    """Read Maxar's image metadata sidecar."""
    fields = dict(re.findall(r'^\s*(\w+) = "?([^";]*)', text, re.M))
    names = {
        "platform": "satId",
        "catalog_id": "CatId",
        "datetime": "firstLineTime",
        "start_datetime": "earliestAcqTime",
    }
    return timing_from_properties({ours: fields.get(theirs) for ours, theirs in names.items()})


def timing_from_metadata(raster: DatasetReader) -> Timing:
    """Read GDAL's imagery metadata, which it gathers from vendors' sidecars."""
    imagery = raster.tags(ns="IMAGERY")
    strip = raster.tags(ns="IMD").get("IMAGE_1.CatId", "").strip('"') or None
    with suppress(ValueError):
        timing = parse_timing(
            imagery.get("ACQUISITIONDATETIME", ""), imagery.get("SATELLITEID", "").lower(), strip
        )
        if timing.acquired and timing.acquired.year >= _EARLIEST_YEAR:
            return timing
    return Timing(strip=strip)


def timing_from_name(uri: str, neighbours: Container[str] = ()) -> Timing:
    """Read a name that holds exactly one date, with the year first.

    `neighbours` are the names in its folder, which show whether four digits are a time or a count.
    """
    name = uris.base_name(uri)
    found = {}
    for stamp in _STAMP.finditer(name):
        date, time = (re.sub(r"\D", "", stamp[part] or "") for part in ("date", "time"))
        if len(time) == len("0930") and _is_serial(stamp, neighbours):
            time = ""
        product = name[: stamp.start()].strip("-_. ").lower()
        for text in (f"{date}T{time}", date):
            with suppress(ValueError):
                found[date] = parse_timing(text, product)
                break
    timings = [
        each for each in found.values() if each.acquired and each.acquired <= datetime.now(UTC)
    ]
    return timings[0] if len(timings) == 1 else Timing()


def _is_serial(stamp: re.Match[str], neighbours: Container[str]) -> bool:
    name, (start, end) = stamp.string, stamp.span("time")
    if stamp["colon"] or name[start - 1] == "T" or name[end : end + 1] in ("Z", "U"):
        return False
    number = int(stamp["time"])
    return number < 100 or any(
        f"{name[:start]}{number + step:04}{name[end:]}" in neighbours for step in (-1, 1)
    )
