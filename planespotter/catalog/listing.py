"""Turn the user's inputs into scenes: files, folders, globs, lists and STAC."""

import glob
import hashlib
import os
import re
import sqlite3
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from planespotter.catalog.deliveries import sort_out
from planespotter.catalog.inventory import Inventory
from planespotter.catalog.stac import read_stac
from planespotter.schemas.errors import SceneError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene
from planespotter.storage import uris

MAX_DEPTH = 32
MAX_INPUTS = 5_000_000
_TOO_MANY = f"over the limit of {MAX_INPUTS:,} inputs in one run. Split it."
_LIST_SUFFIXES = (".txt", ".lst", ".list")
_STAC_SUFFIXES = (".json", ".geojson")
_CONTAINER_SUFFIXES = (".gpkg", ".mbtiles", ".zip")  # which may or may not hold rasters


def list_scenes(
    inputs: Iterable[str | os.PathLike[str]],
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    inventory: Inventory | None = None,
) -> list[Scene]:
    """Return each scene once, by name, without reading it or its sidecar.

    An input that gives no scene is itself a failed scene. `include` and `exclude` are globs that a
    scene's file name or the end of its path must match.
    """
    found: dict[str, Scene] = {}
    inventory = inventory or Inventory()
    for scene in _walk((uris.normalise(os.fspath(each)) for each in inputs), inventory):
        wanted = (not include or _matches(scene, include)) and not _matches(scene, exclude)
        if (wanted or scene.refusal) and (scene.name not in found or scene.timing.acquired):
            found[scene.name] = scene
    scenes = sort_out([found[name] for name in sorted(found)], inventory)
    return [replace(scene, listing_digest=_listing_digest(scene, inventory)) for scene in scenes]


def scenes_for(inputs: Iterable[str | os.PathLike[str]], options: DetectOptions) -> list[Scene]:
    """Return the scenes of a run."""
    scenes = list_scenes(inputs, options.include, options.exclude)
    return [replace(scene, crs=options.crs) for scene in scenes] if options.crs else scenes


def _listing_digest(scene: Scene, inventory: Inventory) -> str | None:
    """A VRT's own file says nothing of its sources."""
    files = [
        inventory.digest(each) for each in (scene.uri, scene.cloud_mask, scene.sidecar) if each
    ]
    if None in files or uris.suffix(scene.uri) == ".vrt":
        return None
    rivals = [inventory.digest(each) for each in scene.better_renditions]
    facts = files, rivals, scene.timing, scene.band_names, scene.cloud_cover, scene.refusal
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def scene_at(uri: str) -> Scene:
    scene = Scene(uris.public_name(uri), uri)
    if uris.suffix(uri) == ".zip":
        return replace(
            scene, refusal=("unsuitable", "it is an archive. Unpack it to have it searched.")
        )
    return scene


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
            entries = list(islice(_expand(uri, inventory), MAX_INPUTS + 1))
            if len(entries) + len(waiting) > MAX_INPUTS:
                raise SceneError(_TOO_MANY)
            if not entries:
                raise SceneError("no rasters found in it.")
        except SceneError as error:
            yield Scene(uris.public_name(uri), uri, refusal=("failed", str(error)))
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
        matches = [uris.like(pattern, each) for each in uris.filesystem(pattern).glob(pattern)]
    if uris.suffix(pattern) in (*_LIST_SUFFIXES, *_STAC_SUFFIXES):
        return list(matches)
    folders = [each.rstrip("/") for each in matches if os.path.isdir(each) and "**" not in pattern]
    inside = [file for folder in folders for file in inventory.files_under(folder)]
    return [scene_at(each) for each in (*matches, *inside) if _is_raster(each)]


def _is_raster(uri: str) -> bool:
    suffix = uris.suffix(uri)
    if uris.base_name(uri).startswith("."):
        return False
    if suffix in _CONTAINER_SUFFIXES and os.path.isfile(uri):
        with suppress(sqlite3.Error, zipfile.BadZipFile, OSError):  # opening it will say why
            return _holds_rasters(uri)
    return suffix in uris.RASTER_SUFFIXES


def _holds_rasters(file: str) -> bool:
    if uris.suffix(file) == ".zip":
        with zipfile.ZipFile(file) as archive:
            return any(
                uris.suffix(name) in (".tif", ".tiff", ".jp2", ".ntf")
                for name in archive.namelist()
            )
    query = {
        ".gpkg": "SELECT 1 FROM gpkg_contents WHERE data_type = 'tiles'",
        ".mbtiles": "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM metadata WHERE value = 'pbf')",
    }
    with closing(sqlite3.connect(f"{Path(file).as_uri()}?immutable=1", uri=True)) as database:
        return bool(database.execute(query[uris.suffix(file)]).fetchone())


def _read_list(uri: str) -> Iterator[str]:
    """A relative path is taken from the list's folder, or else from the working folder."""
    text = uris.read_text(uri)
    if text.count("\n") > MAX_INPUTS and len(re.findall(r"^[ \t]*[^#\s]", text, re.M)) > MAX_INPUTS:
        raise SceneError(_TOO_MANY)
    for line in text.splitlines():
        entry = line.strip().strip("\"'")
        if entry and not entry.startswith("#"):
            entry = entry if "://" in entry or os.path.exists(entry) else entry.replace("\\", "/")
            beside = uris.join(uri, entry)
            here = uris.is_local(beside) and not os.path.exists(beside) and os.path.exists(entry)
            yield uris.normalise(entry) if here else beside
