"""A real STAC API on loopback: stac-fastapi over a list of items, two to a page."""

import threading
import time
from contextlib import contextmanager

import attr
import shapely
import uvicorn
from stac_fastapi.api.app import StacApi
from stac_fastapi.api.models import (
    ItemCollectionUri,
    create_get_request_model,
    create_post_request_model,
    create_request_model,
)
from stac_fastapi.extensions import TokenPaginationExtension
from stac_fastapi.types.config import ApiSettings
from stac_fastapi.types.core import BaseCoreClient

from tests.kit.buckets import free_port


def item(name, href, day=1, collection="images", ground=(2.99, 0.49, 3.01, 0.5), **asset):
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "geometry": shapely.geometry.mapping(shapely.box(*ground)),
        "bbox": ground,
        "properties": {"datetime": f"2024-05-{day:02}T10:00:00Z", "eo:cloud_cover": 12.5},
        "assets": {"visual": {"href": href, "type": "image/tiff"} | asset},
        "links": [],
    }


@attr.s
class _Catalogue(BaseCoreClient):
    items = attr.ib(factory=list)
    page_items = attr.ib(default=2)

    def page(self, request, collections, datetime, area, token, limit):
        start, end = ("" if each == ".." else each for each in (datetime or "/").split("/"))
        chosen = [
            each
            for each in self.items
            if (not collections or each["collection"] in collections)
            and start <= each["properties"]["datetime"] <= (end or "9")
            and (not area or area.intersects(shapely.box(*each["bbox"])))
        ]
        first = int(token or 0)
        last = first + min(limit, self.page_items)
        following = {"href": str(request.url.include_query_params(token=last))}
        if request.method == "POST":
            following = {
                "href": str(request.url),
                "method": "POST",
                "merge": True,
                "body": {"token": str(last)},
            }
        links = [{"rel": "next"} | following] * (last < len(chosen))
        return {"type": "FeatureCollection", "features": chosen[first:last], "links": links}

    def post_search(self, search, request):
        area = search.intersects and shapely.geometry.shape(search.intersects)
        return self.page(
            request, search.collections, search.datetime, area, search.token, search.limit
        )

    def get_search(
        self, request, collections=None, datetime=None, bbox=None, token=None, limit=10, **_
    ):
        return self.page(request, collections, datetime, bbox and shapely.box(*bbox), token, limit)

    def item_collection(self, collection_id, **query):
        return self.get_search(collections=[collection_id], **query)

    def get_collection(self, collection_id, request):
        link = {"rel": "items", "href": f"{request.base_url}collections/{collection_id}/items"}
        return {"type": "Collection", "stac_version": "1.0.0", "id": collection_id, "links": [link]}

    def all_collections(self, request, **_):
        names = sorted({each["collection"] for each in self.items})
        return {"collections": [self.get_collection(name, request) for name in names], "links": []}

    def get_item(self, item_id, **_):
        return next(each for each in self.items if each["id"] == item_id)


@contextmanager
def serving_stac(items, page_items=2):
    """Yield the port. `items` may change while it is served."""
    paging = [TokenPaginationExtension()]
    api = StacApi(
        ApiSettings(),
        _Catalogue(items=items, page_items=page_items),
        paging,
        search_get_request_model=create_get_request_model(paging),
        search_post_request_model=create_post_request_model(paging),
        items_get_request_model=create_request_model("Items", ItemCollectionUri, paging),
        middlewares=[],
    )
    server = uvicorn.Server(
        uvicorn.Config(api.app, "127.0.0.1", port := free_port(), log_level="error")
    )
    threading.Thread(target=server.run, daemon=True).start()
    while not server.started:
        time.sleep(0.02)
    try:
        yield port
    finally:
        server.should_exit = True
