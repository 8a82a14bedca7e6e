"""Scenes on S3 and behind a signing service, named directly or by a STAC API."""

import json
import re
import threading
from http.server import ThreadingHTTPServer

import pandas as pd
import pytest
from RangeHTTPServer import RangeRequestHandler

import planespotter
from planespotter.catalog import listing
from planespotter.storage import stores
from tests.kit.buckets import upload
from tests.kit.scenes import command, write_scene
from tests.kit.stac import item, serving_stac


@pytest.mark.parametrize("most_places", [1000, 1], ids=["folders listed", "items trusted"])
def test_from_a_stac_api_over_s3_to_cloud_storage(s3, gcs, airport_file, monkeypatch, most_places):
    monkeypatch.setattr(listing, "MOST_PLACES_ASKED", most_places)
    items = []

    def deliver(day):
        name = f"bucket/{day}/24MAY0{day}100000-S2AS_R1C1-01_01_P001"
        s3.files.pipe_file(f"{name}.TIF", airport_file.read_bytes())
        s3.files.pipe_file(f"{name.replace('_R1C1', '')}.IMD", f'CatId = "strip{day}";'.encode())
        items.append(item(str(day), f"s3://{name}.TIF", day))

    def fetched():
        paths = {
            path.split("/")[2] for method, path, _ in s3.log if method == "GET" and "?" not in path
        }
        s3.log.clear()
        return paths

    with serving_stac(items) as port:
        words = (
            "detect",
            f"http://127.0.0.1:{port}",
            "--collection",
            "images",
            "-o",
            "gs://bucket/out",
        )
        for day in (1, 2, 3):
            deliver(day)
        assert "66 aircraft" in command(*words).stdout
        assert fetched() == {*"123"}
        assert "3 done (3 earlier)" in command(*words).stdout
        assert fetched() == set()
        deliver(4)
        assert "88 aircraft" in command(*words, "--report").stdout
        assert {path.split("/")[2] for _, path, _ in s3.log if path.endswith("IMD")} <= {"4"}
    with gcs.files.open("bucket/out/scenes.parquet") as file:
        assert list(pd.read_parquet(file).cloud_cover) == [12.5] * 4
    assert gcs.files.cat_file("bucket/out/counts.csv").count(b"good") == 4


@pytest.mark.parametrize("store", ["s3", "gcs"])
def test_a_named_scene_and_its_world_file_need_no_right_to_list(store, request, airport, tmp_path):
    server = request.getfixturevalue(store)
    write_scene(tmp_path / "a.png", airport.pixels, driver="PNG", worldfile="yes")
    upload(server, tmp_path, "in")
    server.fault = lambda path, _: 403 if re.search(r"list-type|/o/?\?", path) else None
    assert len(planespotter.detect(f"{store.replace('c', '')}://bucket/in/a.png")) == 22


@pytest.mark.parametrize(
    ("setting", "value", "header", "sent"),
    [
        ("AWS_NO_SIGN_REQUEST", "YES", "authorization", False),
        ("AWS_REQUEST_PAYER", "requester", "x-amz-request-payer", True),
    ],
)
def test_anonymous_and_requester_pays_access(
    s3, airport_file, monkeypatch, setting, value, header, sent
):
    s3.files.pipe_file("bucket/in/a.tif", airport_file.read_bytes(), ACL="public-read")
    s3.headers.clear()
    monkeypatch.setenv(setting, value)
    assert len(planespotter.detect("s3://bucket/in")) == 22
    assert {header in map(str.lower, each) for each in s3.headers} == {sent}


def test_an_asset_falls_back_to_its_alternate_and_keeps_to_it(s3, web, airport_file, tmp_path):
    (tmp_path / "a.tif").write_bytes(airport_file.read_bytes())
    document = item(
        "a", "s3://bucket/a.tif", alternate={"https": {"href": f"{web.url}/a.tif?sig=1"}}
    )
    (tmp_path / "item.json").write_text(json.dumps(document))
    for _ in range(2):
        assert set(planespotter.detect(tmp_path / "item.json", tmp_path / "out").scene) == {
            f"{web.url}/a.tif"
        }
        s3.files.pipe_file("bucket/a.tif", airport_file.read_bytes())
    assert set(planespotter.detect(tmp_path / "item.json").scene) == {"s3://bucket/a.tif"}


def test_a_planetary_computer_asset_is_signed_when_it_is_read(
    web, airport_file, tmp_path, monkeypatch
):
    """The blob's host is reached through a proxy on loopback, which serves only signed requests."""

    class Blobs(RangeRequestHandler):
        def translate_path(self, path):
            return str(airport_file) if path.endswith("/naip/a.tif?sig=SECRET") else "/refused"

        def log_message(self, *_):
            pass

    (tmp_path / "token/account").mkdir(parents=True)
    (tmp_path / "token/account/naip").write_text(
        json.dumps({"token": "sig=SECRET", "msft:expiry": "2999-01-01T00:00:00Z"})
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Blobs) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("PC_SDK_SAS_URL", f"{web.url}/token")
        monkeypatch.setattr(stores, "TIMEOUT_S", 10)
        assert (
            len(
                planespotter.detect(
                    "http://account.blob.core.windows.net/naip/a.tif", tmp_path / "out"
                )
            )
            == 22
        )
        proxy.shutdown()
    assert not any(
        b"SECRET" in file.read_bytes() for file in (tmp_path / "out").rglob("*.*") if file.is_file()
    )
