"""Search a delivery's ground once, with its dates, bands and cloud mask."""

import glob
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from planespotter.catalog.dates import timing_from_imd, timing_from_properties
from planespotter.catalog.inventory import Inventory
from planespotter.catalog.vendors import Rendition, recognise
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene, Timing
from planespotter.storage import uris


def sort_out(scenes: Sequence[Scene], folders: Inventory) -> list[Scene]:
    """Give masks and lesser renditions their verdicts, and the rest what their sidecars say."""
    renditions = [None if scene.verdict else recognise(scene.uri) for scene in scenes]
    best: dict[str, tuple[tuple[int | str, ...], str]] = {}
    for scene, rendition in zip(scenes, renditions, strict=True):
        if rendition and rendition.rank is not None:
            entry = rendition.rank, uris.base_name(scene.name)
            best[rendition.ground] = min(best.get(rendition.ground, entry), entry)

    return [
        _in_delivery(scene, rendition, best, folders) if rendition else _alone(scene, folders)
        for scene, rendition in zip(scenes, renditions, strict=True)
    ]


def _in_delivery(
    scene: Scene,
    rendition: Rendition,
    best: dict[str, tuple[tuple[int | str, ...], str]],
    folders: Inventory,
) -> Scene:
    if rendition.rank is None:
        return replace(
            scene, verdict=("unsuitable", "not imagery: it is one of a delivery's masks.")
        )
    sidecar = _sidecar(rendition.sidecar and folders.find(scene.uri, rendition.sidecar))
    scene = replace(scene, timing=scene.timing.completed_by(sidecar), named_timing=rendition.timing)
    rank, name = best[rendition.ground]
    if rendition.rank > rank:
        return replace(
            scene, verdict=("unsuitable", f"the same ground as {name}, which is searched instead.")
        )
    masks = (folders.find(scene.uri, pattern) for pattern in rendition.cloud_masks)
    cloud_mask = scene.cloud_mask or next(filter(None, masks), None)
    return replace(
        scene, band_names=scene.band_names or rendition.band_names, cloud_mask=cloud_mask
    )


def _alone(scene: Scene, folders: Inventory) -> Scene:
    """A STAC item of the same name may lie beside any scene."""
    if scene.verdict or scene.timing.acquired:
        return scene
    stem = os.path.splitext(uris.base_name(scene.uri))[0]
    return replace(scene, timing=_sidecar(folders.find(scene.uri, f"{glob.escape(stem)}.json")))


def _sidecar(uri: str | None) -> Timing:
    with suppress(SceneError, ValueError, KeyError, TypeError, AttributeError):
        if uri and uris.suffix(uri) == ".imd":
            return timing_from_imd(uris.read_text(uri))
        if uri:
            return timing_from_properties(json.loads(uris.read_text(uri))["properties"])
    return Timing()
