"""Listing from a real STAC API."""

import json
from itertools import count
from pathlib import Path

import httpx
import pytest
import shapely

from planespotter import UsageError
from planespotter.catalog import stac_api
from planespotter.catalog.listing import list_scenes
from planespotter.schemas.options import DetectOptions
from tests.kit.buckets import proxying
from tests.kit.stac import item, serving_stac

ITEMS = [
    *(item(str(day), f"/archive/{day}.tif", day) for day in range(1, 6)),
    item("far", "/archive/far.tif", 3, ground=(50, 50, 51, 51)),
    item("radar", "/archive/radar.tif", 3, "radar"),
]


@pytest.fixture(scope="module")
def port():
    with serving_stac(ITEMS) as port:
        yield port


@pytest.fixture
def api(port, monkeypatch):
    monkeypatch.setattr(stac_api, "_BACKOFF_S", 0)
    monkeypatch.setattr(
        "planespotter.catalog.listing._list_folders", lambda *_: False
    )  # of assets, which are not there
    with proxying(port) as proxy:
        yield proxy


def listed(*inputs, **options):
    scenes = list_scenes(inputs, DetectOptions(**options))
    return [scene.refusal[1] if scene.refusal else Path(scene.name).stem for scene in scenes]


@pytest.mark.parametrize(
    "path", ["", "/", "/search", "/collections", "/collections/images", "/collections/images/items"]
)
def test_every_address_gives_every_page_and_takes_the_query(api, path):
    assert listed(api.url + path, collection="images") == [*"12345", "far"]
    api.log.clear()
    assert listed(
        api.url + path,
        collection="images",
        since="2024-05-02",
        until="2024-05-04",
        area=shapely.box(2, 0, 4, 1).wkb,
    ) == [*"234"]
    assert sum("search" in path or "items" in path for _, path, _ in api.log) == 2
    assert ("POST" in {method for method, _, _ in api.log}) == (len(path) < 2)


def test_a_saved_page_and_relative_links_are_followed(api, tmp_path, web):
    (tmp_path / "saved.json").write_bytes(httpx.get(f"{api.url}/search?collections=images").content)
    assert len(listed(tmp_path / "saved.json")) == 6
    for number, following in enumerate(["1.json", "2.json", "0.json"]):
        page = {
            "type": "FeatureCollection",
            "features": [ITEMS[number]],
            "links": [{"rel": "next", "href": following}],
        }
        (tmp_path / f"{number}.json").write_text(json.dumps(page))
    for first in (tmp_path / "0.json", f"{web.url}/0.json"):
        assert sorted(listed(first)) == [*"123", "its `next` links loop."]


def test_a_busy_server_is_asked_again_and_a_lost_page_is_a_failure(api):
    requests = count()
    api.fault = lambda *_: 429 if next(requests) % 2 else None
    assert len(listed(api.url)) == 7
    api.fault = lambda path, _: 503 if "token=4" in path else None
    assert [each[:23] for each in listed(f"{api.url}/search")] == [
        *"1234",
        "the server answered 503",
    ]
    assert "no STAC items" in listed(api.url, collection="imgaes")[0]


def test_the_token_goes_to_the_api_alone(api, port, tmp_path, monkeypatch):
    monkeypatch.setenv(stac_api.TOKEN, "secret")
    with proxying(port) as other:
        page = {
            "type": "FeatureCollection",
            "features": [],
            "links": [{"rel": "next", "href": f"{other.url}/search"}],
        }
        (tmp_path / "page.json").write_text(json.dumps(page))
        listed(api.url, tmp_path / "page.json")
        with pytest.raises(UsageError, match=stac_api.TOKEN_HOST):
            listed(api.url, other.url)
    sent = [{each.get("Authorization") for each in server.headers} for server in (api, other)]
    assert sent == [{"Bearer secret"}, {None}]
