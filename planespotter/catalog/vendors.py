"""What the name of a file in a vendor's delivery says about it."""

import glob
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from planespotter.schemas.records import Timing
from planespotter.storage import uris

SUPERDOVE_BANDS = ("coastal", "blue", "green i", "green", "yellow", "red", "red edge", "nir")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")

_ARD_MASKS = (
    *("cloud", "data-mask", "healthy-vegetation", "ms-saturated", "pan-flare", "terrain-shadow"),
    "water",
)
_MAXAR = re.compile(
    r"(?P<year>\d\d)(?P<month>[A-Z]{3})(?P<rest>\d{8})-(?P<kind>[PMSAC])\d\w\w(?:_R\d+C\d+)?-(?P<order>\d+_\d+_P\d+)",
    re.I,
)
_MAXAR_ARD = re.compile(r"(?P<strip>[0-9A-F]{16})-(?P<kind>[\w-]+)\.tif$", re.I)
_AIRBUS = re.compile(
    r"IMG_(?P<platform>PHR1[AB]|SPOT[67]|PNEO\d)_(?=.*?(?P<time>\d{14}))"
    r"(?:(?:[A-Z]{3}_)?\d+_)?(?P<kind>PMS|PAN|P|MS)(?![a-z])",
    re.I,
)
_PLANET = re.compile(
    r"(?P<id>(?P<time>\d{8}_\d{6})_(?:\d{1,2}_)?(?P<platform>[0-9a-f]{4}|ss\w+?(?=(?:d\d)?_))(?:(?:d\d)?_u?\d{4})?)"
    r"_(?P<kind>(?:[13][AB]_|basic_)?(?:visual|analytic|pansharpened|panchromatic|udm).*)",
    re.I,
)
_PLANET_COMPOSITE = re.compile(
    r"^(?P<id>(?:.*strip_(?P<strip>\w+?)_)?composite)(?P<kind>(?:_[a-z][a-z0-9]*)*)\.tiff?$", re.I
)
_PLANET_MASK = re.compile(r"(?<![a-z])udm2?(?![a-z])")
_NAIP = re.compile(r"m_(?P<quad>\d{7}_[ns][ew])_\d\d_\w{1,3}_(?P<date>\d{8})", re.I)


@dataclass(frozen=True)
class Rendition:
    """One file's place in a delivery."""

    product: str
    """Shared by the renditions of one product. Clips of it may still show different ground."""
    rank: tuple[int | str, ...] | None
    """The lowest is searched, with any tiles that tie with it. None for a mask."""
    timing: Timing
    band_names: tuple[str, ...] = ()
    sidecar: str | None = None
    """A glob for the file beside it that gives its time and strip."""
    cloud_masks: tuple[str, ...] = ()
    """Globs, from its folder, for its cloud mask, best first."""


def recognise(uri: str) -> Rendition | None:
    name, folder = uris.base_name(uri), posixpath.dirname(uris.public_name(uri))
    for pattern, read in (
        (_MAXAR, _maxar),
        (_MAXAR_ARD, _maxar_ard),
        (_AIRBUS, _airbus),
        (_PLANET, _planet),
        (_PLANET_COMPOSITE, _planet_composite),
        (_NAIP, _naip),
    ):
        if found := pattern.search(name):
            with suppress(ValueError):  # digits that are no date: the likeness was chance
                return read(found, folder)
    return None


def _timing(digits: str, source: str) -> Timing:
    has_time = len(digits) > len("20000101")
    moment = datetime.strptime(digits, "%Y%m%d%H%M%S" if has_time else "%Y%m%d").replace(tzinfo=UTC)
    return Timing(moment, has_time, source.lower())


def _preference(kind: str, order: Sequence[str]) -> int:
    return next((index for index, word in enumerate(order) if word in kind.lower()), len(order))


def _maxar(found: re.Match[str], _folder: str) -> Rendition:
    """Pan-sharpened beats panchromatic, which is four times sharper than multispectral."""
    digits = f"20{found['year']}{_MONTHS.index(found['month'].upper()) + 1:02}{found['rest']}"
    ground, rank = f"{digits[:8]}/{found['order']}", (_preference(found["kind"], "spm"),)
    # The tiles of a product share one sidecar, which GDAL does not find for them.
    sidecar = re.sub(r"_R\d+C\d+", "", found[0]) + ".[Ii][Mm][Dd]"
    return Rendition(ground, rank, _timing(digits, "maxar"), sidecar=sidecar)


def _maxar_ard(found: re.Match[str], folder: str) -> Rendition:
    strip, kind, images = found["strip"], found["kind"].lower(), ("visual", "pan", "ms")
    timing = Timing(strip=strip)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", day := posixpath.basename(folder)):
        timing = timing.completed_by(_timing(day.replace("-", ""), "maxar"))
    rank = None if kind.startswith(_ARD_MASKS) else (_preference(kind, images),)
    return Rendition(
        f"{folder}/{strip}",
        rank,
        timing,
        sidecar=f"{strip}.json",
        cloud_masks=(f"{strip}-clouds.tif",),
    )


def _airbus(found: re.Match[str], folder: str) -> Rendition:
    """A bundle keeps each rendition in its own folder. Neo's NED files hold no true colour."""
    platform, time = found["platform"], found["time"]
    rank = _preference(found["kind"], ("pms", "p")), "_NED_" in found.string.upper()
    root = (
        posixpath.dirname(folder)
        if posixpath.basename(folder).upper().startswith("IMG_")
        else folder
    )
    ground, bands = f"{root}/{platform}/{time[:12]}", ("red", "green", "blue", "nir")
    return Rendition(
        ground, rank, _timing(time, platform), bands, cloud_masks=("MASKS/CLD_*.[Gg][Mm][Ll]",)
    )


def _planet(found: re.Match[str], folder: str) -> Rendition:
    """An order may give each bundle a folder, under one named for the item."""
    item, kind = found["id"], found["kind"].lower()
    unrectified = kind.startswith(("1", "basic"))
    preference = _preference(kind, ("visual", "pansharpened", "panchromatic", "_sr"))
    rank = None if _PLANET_MASK.search(kind) else (unrectified, "clip" in kind, preference, kind)
    masks = (f"{item}_*udm2*.tif", f"../*/{item}_*udm2*.tif", f"{item}_*udm*.tif")
    return Rendition(
        f"{folder.partition(f'/{item}/')[0]}/{item}",
        rank,
        _timing(found["time"].replace("_", ""), found["platform"]),
        SUPERDOVE_BANDS,
        f"{item}_metadata.json",
        masks if f"/{item}/" in folder else masks[::2],
    )


def _planet_composite(found: re.Match[str], folder: str) -> Rendition:
    """The order's items, joined into one image or one for each strip."""
    item = glob.escape(found["id"])
    return Rendition(
        f"{folder}/{found['id']}",
        None if _PLANET_MASK.search(found["kind"].lower()) else (0,),
        Timing(strip=found["strip"]),
        SUPERDOVE_BANDS,
        f"{item}_metadata.json",
        (f"{item}_udm2*.tif", f"{item}_udm*.tif"),
    )


def _naip(found: re.Match[str], folder: str) -> Rendition:
    """Mirrors keep each quarter quad several times. A second date in a name is the product's."""
    rank = _preference(found.string, (".tif", ".jp2")), "cog" not in folder.lower(), folder
    bands = ("red", "green", "blue", "nir")
    return Rendition(
        f"{found['quad']}/{found['date']}", rank, _timing(found["date"], "naip"), bands
    )
