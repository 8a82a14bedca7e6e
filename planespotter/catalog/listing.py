"""Turn the user's inputs into scenes: files, folders, globs, lists and STAC."""

import glob
import hashlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from planespotter.catalog.deliveries import sort_out
from planespotter.catalog.inventory import Inventory
from planespotter.catalog.overrides import apply_overrides
from planespotter.catalog.stac import read_stac
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene
from planespotter.storage import uris

MAX_DEPTH = 32
MAX_INPUTS = 5_000_000
_LIST_SUFFIXES = (".txt", ".lst", ".list")
_STAC_SUFFIXES = (".json", ".geojson")
_BROWSE = re.compile(
    r"(browse|preview|thumb|quicklook|icon|layout|logo|\.200\.).*(jpe?g|png)$", re.I
)


def list_scenes(
    inputs: Iterable[str | os.PathLike[str]],
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    dates: Path | None = None,
) -> list[Scene]:
    """Return each scene once, by name. An input that gives none is itself a failed scene.

    `include` and `exclude` are globs that a scene's file name or its whole address must match.
    """
    found: dict[str, Scene] = {}
    inventory = Inventory()
    for scene in _walk((uris.normalise(os.fspath(each)) for each in inputs), inventory):
        wanted = (not include or _matches(scene, include)) and not _matches(scene, exclude)
        if (wanted or scene.verdict) and (scene.name not in found or scene.timing.acquired):
            found[scene.name] = scene
    scenes = sort_out([found[name] for name in sorted(found)], inventory)
    scenes = apply_overrides(scenes, dates) if dates else scenes
    return [replace(scene, stamp=_stamp(scene, inventory)) for scene in scenes]


def _stamp(scene: Scene, inventory: Inventory) -> str | None:
    """A VRT's own file says nothing of its sources."""
    files = [inventory.stamp(each) for each in (scene.uri, scene.cloud_mask) if each]
    if None in files or scene.uri.lower().endswith(".vrt"):
        return None
    timing = scene.timing
    facts = files, timing.acquired, timing.source, timing.strip, scene.band_names, scene.verdict
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def scene_at(uri: str) -> Scene:
    return Scene(uris.public_name(uri), uri)


def _matches(scene: Scene, patterns: Sequence[str]) -> bool:
    return any(fnmatch(f"/{scene.name}".lower(), f"*/{pattern}".lower()) for pattern in patterns)


def _walk(inputs: Iterable[str], inventory: Inventory) -> Iterator[Scene]:
    waiting: deque[tuple[str, tuple[str, ...]]] = deque((uri, ()) for uri in inputs)
    seen: set[str] = set()
    while waiting:
        uri, parents = waiting.popleft()
        try:
            if uri in parents or len(parents) > MAX_DEPTH:
                raise SceneError(f"its lists or catalogs loop, or nest more than {MAX_DEPTH} deep.")
            if uri in seen:
                continue
            seen.add(uri)
            if len(seen) > MAX_INPUTS:
                waiting.clear()
                raise SceneError(f"over the limit of {MAX_INPUTS:,} inputs in one run.")
            entries = list(_expand(uri, inventory))
            if not entries:
                raise SceneError("no rasters found in it.")
        except SceneError as error:
            yield Scene(uris.public_name(uri), uri, verdict=("failed", str(error)))
            continue
        waiting.extend((entry, (*parents, uri)) for entry in entries if isinstance(entry, str))
        yield from (entry for entry in entries if isinstance(entry, Scene))


def _expand(uri: str, inventory: Inventory) -> Iterable[Scene | str]:
    """Return an input's scenes, and the further inputs that it names."""
    files, suffix = uris.filesystem(uri), uris.suffix(uri)
    try:
        if not uris.is_web(uri):
            if glob.has_magic(uri) and not files.exists(uri):
                return _glob(uri, inventory)
            if (uris.is_local(uri) or suffix not in uris.RASTER_SUFFIXES) and files.isdir(uri):
                return [scene_at(each) for each in inventory.files_under(uri) if _is_raster(each)]
    except Exception as error:  # each storage library has errors of its own
        raise SceneError(f"cannot be listed: {uris.scrub(str(error))}") from None
    if suffix in _LIST_SUFFIXES:
        return _read_list(uri)
    return read_stac(uri) if suffix in _STAC_SUFFIXES else [scene_at(uri)]


def _glob(pattern: str, inventory: Inventory) -> list[Scene | str]:
    """A glob that spells out a suffix means those files, whatever they are."""
    if uris.is_local(pattern):
        matches = glob.glob(pattern, recursive=True)
    else:
        matches = [f"gs://{each}" for each in uris.filesystem(pattern).glob(pattern)]
    if uris.suffix(pattern) in (*_LIST_SUFFIXES, *_STAC_SUFFIXES):
        return list(matches)
    folders = [each.rstrip("/") for each in matches if os.path.isdir(each) and "**" not in pattern]
    inside = [file for folder in folders for file in inventory.files_under(folder)]
    return [scene_at(each) for each in (*matches, *inside) if _is_raster(each)]


def _is_raster(uri: str) -> bool:
    name = uris.base_name(uri)
    return uris.suffix(name) in uris.RASTER_SUFFIXES and not (
        name.startswith(".") or _BROWSE.search(name)
    )


def _read_list(uri: str) -> Iterator[str]:
    """A relative path is taken from the list's folder, or else from the working folder."""
    for line in uris.read_text(uri).splitlines():
        entry = line.strip().strip("\"'")
        if entry and not entry.startswith("#"):
            entry = entry if "://" in entry or os.path.exists(entry) else entry.replace("\\", "/")
            beside = uris.join(uri, entry)
            here = uris.is_local(beside) and not os.path.exists(beside) and os.path.exists(entry)
            yield uris.normalise(entry) if here else beside
