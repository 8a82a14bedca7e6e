"""The scenes of a STAC item, item collection, collection or static catalog."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from planespotter.catalog.dates import timing_from_properties
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene
from planespotter.storage import uris

Json = Mapping[str, Any]

_NOT_IMAGERY_ROLES = {
    "thumbnail",
    "overview",
    "metadata",
    "data-mask",
    "cloud",
    "cloud-shadow",
    "mask",
    "snow-ice",
    "water-mask",
}
_NOT_IMAGERY_KEY = re.compile(
    r"thumb|preview|browse|(?<![a-z])((cloud|data)?masks?|udm2?|clouds?|dem|dsm|dtm|qa|scl)(?![a-z])(?![-_]?free)",
    re.I,
)
_CLOUD_KEY = re.compile(r"udm2|^cloud([-_]?mask([-_]raster)?|s)?$", re.I)


def read_stac(uri: str) -> Iterator[Scene | str]:
    """Yield the document's own scenes, and the addresses of the documents under it."""
    try:
        document = json.loads(uris.read_text(uri))
        if document.get("type") == "Feature" and "assets" in document:
            yield _scene(uri, document)
        elif document.get("type") == "FeatureCollection" and all(
            "assets" in each for each in document["features"]
        ):
            yield from (_scene(uri, item) for item in document["features"])
        elif "stac_version" not in document:
            raise SceneError("not a raster, nor a STAC item, collection or catalog.")
        for link in document.get("links", []):
            if link["rel"] in ("child", "item"):
                yield uris.join(uri, link["href"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SceneError(f"not valid STAC: {uris.scrub(repr(error)[:200])}.") from None


def _scene(uri: str, item: Json) -> Scene:
    """Take the one asset that shows aircraft best, since an item's assets share their ground."""
    properties = item["properties"]
    assets = {
        key: {**asset, "href": uris.join(uri, asset["href"])}
        for key, asset in item["assets"].items()
    }
    timing = timing_from_properties(properties)
    timing = replace(timing, source=timing.source or str(item.get("collection", "")))
    images = {key: asset for key, asset in assets.items() if _is_imagery(key, asset)}
    if not images:
        name = f"{uris.public_name(uri)}#{item.get('id')}"
        return Scene(
            name,
            uri,
            timing,
            refusal=("unsuitable", "not imagery: the item has no raster image."),
        )
    key = min(images, key=lambda each: _rank(each, images[each]))
    masks = [
        each
        for each, asset in assets.items()
        if _CLOUD_KEY.search(_asset_type(each)) or "cloud" in asset.get("roles", [])
    ]
    masks.sort(key=lambda each: uris.suffix(assets[each]["href"]) not in uris.RASTER_SUFFIXES)
    href = images[key]["href"]
    return Scene(
        uris.public_name(href),
        href,
        timing,
        band_names=_band_names(images[key]) or _band_names(properties),
        cloud_mask=assets[masks[0]]["href"] if masks else None,
    )


def _asset_type(key: str) -> str:
    """Planet keys an asset by its bundle and then its type, as in `analytic_udm2:ortho_analytic`."""
    return key.rpartition(":")[2]


def _is_imagery(key: str, asset: Json) -> bool:
    raster = (
        re.search("tiff|jp2", asset.get("type") or "")
        or uris.suffix(asset["href"]) in uris.RASTER_SUFFIXES
    )
    roles = set(asset.get("roles", []))
    return bool(raster) and (
        "visual" in roles
        or not (roles & _NOT_IMAGERY_ROLES or _NOT_IMAGERY_KEY.search(_asset_type(key)))
    )


def _rank(key: str, asset: Json) -> tuple[float, ...]:
    """True colour first; then the sharpest, if stated; then panchromatic, colour, red alone."""
    names = {name.lower() for name in (*_band_names(asset), key)}
    visual = "visual" in (*asset.get("roles", []), key)
    grid = asset.get("proj:transform") or [0]
    gsd = asset.get("gsd") or abs(grid[0])
    preferences = (
        visual,
        bool(names & {"pan", "panchromatic"}),
        {"red", "green"} <= names,
        "red" in names,
    )
    return not visual, gsd or float("inf"), *(not each for each in preferences)


def _band_names(holder: Json) -> tuple[str, ...]:
    bands = holder.get("eo:bands") or holder.get("bands") or []
    return tuple(
        band.get("common_name") or band.get("eo:common_name") or band.get("name") or ""
        for band in bands
    )
