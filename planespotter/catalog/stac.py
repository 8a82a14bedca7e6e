"""The scenes of a STAC item, item collection, collection, static catalog or API."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

import shapely

from planespotter.catalog.dates import timing_from_properties
from planespotter.catalog.stac_api import Client, Json, Link, Query, is_search, links, resolved
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import Scene
from planespotter.storage import uris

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


def read_stac(uri: str, client: Client, query: Query) -> Iterator[Scene | str]:
    """Yield the document's own scenes, and the addresses of the documents under it."""
    try:
        if is_search(uri):
            yield from _searched(query.sent_to(uri), client, query)
            return
        for address, document in client.pages(Link(uri)):
            yield from _contents(address, document, client, query)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SceneError(f"not valid STAC: {uris.scrub(repr(error)[:200])}.") from None


def _contents(uri: str, document: Json, client: Client, query: Query) -> Iterator[Scene | str]:
    items = document.get("features", [document])
    if all("assets" in item and item.get("type") == "Feature" for item in items):
        yield from (_scene(uri, item) for item in items if _in_collections(item, query))
    elif isinstance(document.get("collections"), list):
        for collection in document["collections"]:
            yield from _contents(uri, collection, client, query)
    elif "stac_version" not in document:
        raise SceneError("not a raster, nor a STAC item, collection or catalog.")
    elif (
        document.get("type") == "Collection"
        and query.collections
        and document["id"] not in query.collections
    ):
        yield from (resolved(uri, link["href"]) for link in links(document, "child"))
    elif searches := links(document, "search", "items") if uris.is_web(uri) else []:
        # A collection's own items come first. Only a POST can carry the area's shape.
        best = min(
            searches, key=lambda link: (link["rel"] != "items", link.get("method") != "POST")
        )
        search = query.sent_to(resolved(uri, best["href"]), best.get("method", "GET"))
        yield from _searched(search, client, query)
    else:
        below = links(document, "child", "item") or links(document, "data")
        yield from (resolved(uri, link["href"]) for link in below)


def _searched(search: Link, client: Client, query: Query) -> Iterator[Scene]:
    """A server may have been sent only one box round the whole area, so items are checked here."""
    for address, page in client.pages(search):
        for item in page["features"]:
            ground = (
                query.boxes and item.get("geometry") and shapely.geometry.shape(item["geometry"])
            )
            if _in_collections(item, query) and (not ground or ground.intersects(query.boxes)):
                yield _scene(address, item)


def _in_collections(item: Json, query: Query) -> bool:
    return (
        not query.collections or item.get("collection", query.collections[0]) in query.collections
    )


def _scene(uri: str, item: Json) -> Scene:
    """Take the one asset that shows aircraft best, since an item's assets share their ground."""
    properties, assets = item["properties"], item["assets"]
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
    masks.sort(key=lambda each: not _is_raster(assets[each]))
    image = images[key]
    # A saved or searched item's relative links start from where the item itself is kept.
    base = next((link["href"] for link in links(item, "self") if uris.is_web(uri)), uri)
    base = resolved(uri, base) if base != uri else uri
    hrefs, mask_hrefs = _hrefs(base, image), _hrefs(base, assets[masks[0]]) if masks else {}
    (href, mask), *alternates = (
        (each, mask_hrefs.get(name, mask_hrefs.get(""))) for name, each in hrefs.items()
    )
    cover = properties.get("eo:cloud_cover", image.get("eo:cloud_cover"))
    stated = [properties.get("updated"), *map(image.get, ("updated", "file:size", "file:checksum"))]
    return Scene(
        uris.public_name(href),
        href,
        timing,
        band_names=_band_names(image) or _band_names(properties),
        cloud_mask=mask,
        cloud_cover=float(cover) if isinstance(cover, int | float) else None,
        item_digest=hashlib.sha256(
            repr([stated, mask and uris.public_name(mask)]).encode()
        ).hexdigest()[:16],
        alternates=tuple(alternates),
    )


def _hrefs(base: str, asset: Json) -> dict[str, str]:
    """Return an asset's own address under "", and then its alternates."""
    places = {"": asset, **(asset.get("alternate") or {})}
    return {
        name: uris.join(base, place["href"]) for name, place in places.items() if place.get("href")
    }


def _asset_type(key: str) -> str:
    """Planet keys an asset by bundle and type, as in `analytic_udm2:ortho_analytic`."""
    return key.rpartition(":")[2]


def _is_raster(asset: Json) -> bool:
    named = uris.suffix(asset["href"].partition("?")[0]) in uris.RASTER_SUFFIXES
    return named or bool(re.search("tiff|jp2", asset.get("type") or ""))


def _is_imagery(key: str, asset: Json) -> bool:
    roles = set(asset.get("roles", []))
    return _is_raster(asset) and (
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
