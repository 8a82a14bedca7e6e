"""Tie each file of a vendor's delivery to its sidecar, its cloud mask and its better renditions."""

import glob
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from planespotter.catalog.dates import timing_from_imd, timing_from_name, timing_from_properties
from planespotter.catalog.inventory import Inventory
from planespotter.catalog.vendors import Rendition, recognise
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene, Timing
from planespotter.storage import stores, uris

_MOST_BETTER_RENDITIONS = 64
_BROWSE = re.compile(
    r"(?<![a-z])(browse|preview|thumb(nail)?|quicklook|icon|layout|200(?=\.))(?![a-z]).*(jpe?g|png)$",
    re.I,
)


def sort_out(scenes: Sequence[Scene], folders: Inventory) -> list[Scene]:
    """Add what each scene's name and neighbours say. Nothing is read."""
    renditions = [None if scene.refusal else recognise(scene.uri) for scene in scenes]
    products, tiles = defaultdict(list), defaultdict(list)
    for scene, rendition in zip(scenes, renditions, strict=True):
        if rendition and rendition.rank is not None:
            products[rendition.product].append((rendition.rank, scene.uri))
            tiles[rendition.product, _tile(scene)].append((rendition.rank, scene.uri))
    for members in products.values():
        members.sort()

    def rivals(scene: Scene, rendition: Rendition) -> list[tuple[tuple[int | str, ...], str]]:
        """The same tile of another rendition is the likeliest to cover it."""
        twins, others = tiles[rendition.product, _tile(scene)], products[rendition.product]
        return list(
            dict.fromkeys(twins[:_MOST_BETTER_RENDITIONS] + others[:_MOST_BETTER_RENDITIONS])
        )

    images = defaultdict(list)
    for scene in scenes:
        if not _BROWSE.search(uris.base_name(scene.name)):
            images[posixpath.dirname(scene.name)].append(scene.uri)
    return [
        replace(
            scene,
            better_renditions=tuple(
                images[posixpath.dirname(scene.name)][:_MOST_BETTER_RENDITIONS]
            ),
        )
        if _BROWSE.search(uris.base_name(scene.name))
        else _in_delivery(scene, rendition, rivals(scene, rendition), folders)
        if rendition
        else _alone(scene, folders)
        for scene, rendition in zip(scenes, renditions, strict=True)
    ]


def _tile(scene: Scene) -> str | None:
    found = re.search(r"_R\d+C\d+", uris.base_name(scene.uri))
    return found[0] if found else None


def _in_delivery(
    scene: Scene,
    rendition: Rendition,
    product: Sequence[tuple[tuple[int | str, ...], str]],
    folders: Inventory,
) -> Scene:
    if rendition.rank is None:
        return replace(
            scene, refusal=("unsuitable", "not imagery: it is one of a delivery's masks.")
        )
    better = [uri for rank, uri in product if rank < rendition.rank]
    masks = (folders.find(scene.uri, pattern) for pattern in rendition.cloud_masks)
    return replace(
        scene,
        named_timing=rendition.timing.completed_by(timing_from_name(scene.name)),
        sidecar=rendition.sidecar and folders.find(scene.uri, rendition.sidecar),
        band_names=scene.band_names or rendition.band_names,
        cloud_mask=scene.cloud_mask or next(filter(None, masks), None),
        better_renditions=tuple(better),
    )


def _alone(scene: Scene, folders: Inventory) -> Scene:
    """A STAC item of the same name may lie beside any scene."""
    scene = replace(scene, named_timing=timing_from_name(scene.name, folders.beside(scene.uri)))
    if scene.refusal or scene.timing.acquired:
        return scene
    return replace(
        scene, sidecar=folders.find(scene.uri, f"{glob.escape(uris.stem(scene.uri))}.json")
    )


def read_sidecars(scenes: Sequence[Scene]) -> list[Scene]:
    """Complete each scene's timing from its sidecar. Each is read once, in parallel."""
    sidecars = list({scene.sidecar for scene in scenes if scene.sidecar})
    with ThreadPoolExecutor(stores.REQUESTS_AT_ONCE) as pool:
        timings = dict(zip(sidecars, pool.map(_timing_in, sidecars), strict=True))
    return [
        replace(scene, timing=scene.timing.completed_by(timings[scene.sidecar]), sidecar=None)
        if scene.sidecar
        else scene
        for scene in scenes
    ]


def _timing_in(sidecar: str) -> Timing:
    with suppress(SceneError, ValueError, KeyError, TypeError, AttributeError):
        if uris.suffix(sidecar) == ".imd":
            return timing_from_imd(stores.read_text(sidecar))
        return timing_from_properties(json.loads(stores.read_text(sidecar))["properties"])
    return Timing()
