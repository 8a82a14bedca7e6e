"""Turn the user's inputs into scenes: files, folders, globs, lists and STAC."""

import glob
import hashlib
import os
import posixpath
import re
import sqlite3
import zipfile
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from planespotter.catalog.deliveries import sort_out
from planespotter.catalog.inventory import Inventory
from planespotter.catalog.stac import read_stac
from planespotter.catalog.stac_api import Client, Query, is_endpoint, may_be_landing_page
from planespotter.schemas.errors import SceneError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene
from planespotter.storage import stores, uris

MAX_DEPTH = 32
MAX_INPUTS = 5_000_000
_TOO_MANY = f"over the limit of {MAX_INPUTS:,} inputs in one run. Split it."
MOST_PLACES_ASKED = 1000
"""With STAC assets in more folders or addresses, only their items tell of a change."""
_NO_ITEMS = "no STAC items found in it. Check any --collection, dates and area."
_DEFAULTS = DetectOptions()
_LIST_SUFFIXES = (".txt", ".lst", ".list")
_STAC_SUFFIXES = (".json", ".geojson")
_CONTAINER_SUFFIXES = (".gpkg", ".mbtiles", ".zip")  # which may or may not hold rasters


class _Input(NamedTuple):
    uri: str
    parents: tuple[str, ...] = ()
    """The lists and catalogs through which it was reached."""
    is_stac: bool = False


def list_scenes(
    inputs: Iterable[str | os.PathLike[str]],
    options: DetectOptions = _DEFAULTS,
    known: Container[str] = (),
    inventory: Inventory | None = None,
) -> list[Scene]:
    """Return each scene once, by name, without reading it or its sidecar.

    An input that gives no scene is itself a failed scene. A scene that has several addresses keeps
    the one by which it is `known`.
    """
    typed, inventory = (
        [uris.normalise(os.fspath(each)) for each in inputs],
        inventory or Inventory(),
    )
    query = Query(options.collection, options.period, options.area)
    found: dict[str, Scene] = {}
    for scene in _Walker(inventory, Client(typed), query).walk(typed):
        included = not options.include or _matches(scene, options.include)
        wanted = included and not _matches(scene, options.exclude)
        if (wanted or scene.refusal) and (scene.name not in found or scene.timing.acquired):
            found[scene.name] = replace(scene, crs=options.crs) if options.crs else scene
    scenes = sorted(_at_readable_addresses(found.values(), known), key=lambda scene: scene.name)
    trust_items = _list_folders(scenes, inventory)
    return [
        replace(scene, listing_digest=_listing_digest(scene, inventory, trust_items))
        for scene in sort_out(scenes, inventory)
    ]


def _at_readable_addresses(scenes: Collection[Scene], known: Container[str]) -> list[Scene]:
    def choose(scene: Scene) -> Scene:
        choices = [(scene.uri, scene.cloud_mask), *scene.alternates]
        choices.sort(key=lambda each: (not uris.is_local(each[0]), not stores.is_set_up(each[0])))
        stored = (each for each in choices if uris.public_name(each[0]) in known)
        readable = (each for each in choices if stores.version_or_none(each[0]))
        uri, mask = next(chain(stored, readable), choices[0])
        return replace(scene, name=uris.public_name(uri), uri=uri, cloud_mask=mask, alternates=())

    with ThreadPoolExecutor(stores.REQUESTS_AT_ONCE) as pool:
        chosen = pool.map(choose, (scene for scene in scenes if scene.alternates))
        return [*chosen, *(scene for scene in scenes if not scene.alternates)]


def _list_folders(scenes: Sequence[Scene], inventory: Inventory) -> bool:
    """Learn remote files' versions. Returns whether STAC items must stand in for theirs."""
    remote = [scene for scene in scenes if not (scene.refusal or uris.is_local(scene.uri))]
    in_items = [
        each
        for scene in remote
        if scene.item_digest
        for each in (scene.uri, scene.cloud_mask)
        if each
    ]
    places = {each if uris.is_web(each) else posixpath.dirname(each) for each in in_items}
    plain = [scene.uri for scene in remote if not (scene.item_digest or uris.is_web(scene.uri))]
    trust_items = len(places) > MOST_PLACES_ASKED
    inventory.prefetch(plain if trust_items else plain + in_items)
    inventory.pass_over(each for each in in_items if not uris.is_local(each))
    return trust_items


def _listing_digest(scene: Scene, inventory: Inventory, trust_items: bool) -> str | None:
    """A VRT's own file says nothing of its sources."""
    files = [
        inventory.digest(each) for each in (scene.uri, scene.cloud_mask, scene.sidecar) if each
    ]
    if None in files and trust_items and scene.item_digest and not uris.is_local(scene.uri):
        files = [scene.item_digest]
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


@dataclass(frozen=True)
class _Walker:
    """Follows inputs down to their scenes."""

    inventory: Inventory
    client: Client
    query: Query

    def walk(self, typed: Iterable[str]) -> Iterator[Scene]:
        level, seen = list(map(_Input, typed)), set[str]()
        with ThreadPoolExecutor(stores.REQUESTS_AT_ONCE) as pool:
            while level:
                # One that is its own parent is visited again, to be refused as a loop.
                fresh = {
                    each.uri: each
                    for each in level
                    if each.uri not in seen or each.uri in each.parents
                }
                seen |= set(fresh)
                slow = [each for each in fresh.values() if _takes_requests(each)]
                quick = (each for each in fresh.values() if not _takes_requests(each))
                level = []
                for entries in chain(pool.map(self._visit, slow), map(self._visit, quick)):
                    level += (entry for entry in entries if isinstance(entry, _Input))
                    yield from (entry for entry in entries if isinstance(entry, Scene))

    def _visit(self, given: _Input) -> list[Scene | _Input]:
        """A failure part of the way, as on a later page, keeps the scenes that came before it."""
        uri, parents, _ = given
        entries: list[Scene | _Input] = []
        try:
            if uri in parents or len(parents) > MAX_DEPTH:
                raise SceneError(f"its lists or catalogs loop, or nest more than {MAX_DEPTH} deep.")
            is_stac = self._is_stac(given)
            found = (
                read_stac(uri, self.client, self.query) if is_stac else _expand(uri, self.inventory)
            )
            for each in found:
                entries.append(
                    _Input(each, (*parents, uri), is_stac) if isinstance(each, str) else each
                )
                if len(entries) > MAX_INPUTS:
                    entries.clear()
                    raise SceneError(_TOO_MANY)
            if not entries and not given.is_stac:
                raise SceneError(_NO_ITEMS if is_stac else "no rasters found in it.")
        except SceneError as error:
            entries.append(Scene(uris.public_name(uri), uri, refusal=("failed", str(error))))
        return entries

    def _is_stac(self, given: _Input) -> bool:
        uri = given.uri
        if given.is_stac or is_endpoint(uri):
            return True
        if uris.suffix(uri) in _STAC_SUFFIXES:
            return not _is_glob(uri)
        return not given.parents and may_be_landing_page(uri) and self.client.serves_json(uri)


def _takes_requests(given: _Input) -> bool:
    return not uris.is_local(given.uri) and uris.suffix(given.uri) not in uris.RASTER_SUFFIXES


def _is_glob(uri: str) -> bool:
    return not uris.is_web(uri) and glob.has_magic(uri) and not stores.version_or_none(uri)


def _expand(uri: str, inventory: Inventory) -> Iterable[Scene | str]:
    """Return the scenes of an input that is not STAC, and the further inputs that it names."""
    files, suffix = stores.filesystem(uri), uris.suffix(uri)
    try:
        if _is_glob(uri):
            return _glob(uri, inventory)
        may_be_folder = uris.is_local(uri) or not (
            uris.is_web(uri) or suffix in uris.RASTER_SUFFIXES
        )
        if may_be_folder and files.isdir(uri):
            return [scene_at(each) for each in inventory.files_under(uri) if _is_raster(each)]
    except Exception as error:  # each storage library has errors of its own
        raise SceneError(f"cannot be listed: {uris.scrub(str(error))}") from None
    return _read_list(uri) if suffix in _LIST_SUFFIXES else [scene_at(uri)]


def _glob(pattern: str, inventory: Inventory) -> list[Scene | str]:
    """A glob that spells out a suffix means those files, whatever they are."""
    if uris.is_local(pattern):
        matches = glob.glob(pattern, recursive=True)
    else:
        matches = [uris.like(pattern, each) for each in stores.filesystem(pattern).glob(pattern)]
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
    text = stores.read_text(uri)
    if text.count("\n") > MAX_INPUTS and len(re.findall(r"^[ \t]*[^#\s]", text, re.M)) > MAX_INPUTS:
        raise SceneError(_TOO_MANY)
    for line in text.splitlines():
        entry = line.strip().strip("\"'")
        if entry and not entry.startswith("#"):
            entry = entry if "://" in entry or os.path.exists(entry) else entry.replace("\\", "/")
            beside = uris.join(uri, entry)
            here = uris.is_local(beside) and not os.path.exists(beside) and os.path.exists(entry)
            yield uris.normalise(entry) if here else beside
