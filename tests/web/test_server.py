import io
import socket

import httpx
import jsonschema
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from PIL import Image

import planespotter
from planespotter.geo import boxes
from planespotter.training.synthetic.airport import GRID
from tests.kit.scenes import noise, write_scene
from tests.kit.servers import browsing, serving


@pytest.fixture(scope="module")
def found(airport_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("served")
    return out, planespotter.detect(airport_file, out)


@pytest.fixture(scope="module")
def client(found):
    with serving(found[0]) as uri, httpx.Client(base_url=uri, timeout=120) as client:
        yield client


def encoded(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def upload(client, content, **query):
    return client.post("/detect", files={"file": ("../any name", content)}, params=query)


def test_a_geotiff_gives_what_detect_gives(client, found, airport_file):
    features = upload(client, airport_file.read_bytes()).json()["features"]
    columns = ["score", "lon", "lat", "length_m"]
    assert [[each["properties"][name] for name in columns] for each in features] == found[1][
        columns
    ].values.tolist()
    assert features[0]["geometry"] == {
        "type": "Polygon",
        "coordinates": [list(map(list, found[1].geometry[0].exterior.coords))],
    }


@pytest.mark.parametrize(("kind", "query"), [("PNG", {"gsd_m": 0.5}), ("JPEG", {}), ("TIFF", {})])
def test_a_picture_gives_pixels_and_no_invented_place(client, airport, kind, query):
    features = upload(
        client,
        encoded(airport.pixels, kind, quality=95)
        if kind == "JPEG"
        else encoded(airport.pixels, kind),
        **query,
    ).json()["features"]
    found = np.array([each["properties"]["box_px"] for each in features])
    assert (
        (boxes.iou(airport.boxes[:, None], found).max(axis=1) > 0.5).sum() >= 21 >= len(found) - 2
    )
    first = features[0]
    assert (first["geometry"], first["properties"]["lon"]) == (None, None)
    assert (first["properties"]["length_m"] is None) == (not query)


def test_bad_uploads_name_their_cause(client, airport_file, tmp_path):
    pointing = write_scene(
        tmp_path / "pointing.tif",
        noise(),
        edit=lambda raster: raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(airport_file)),
    )
    with rasterio.open(
        tmp_path / "vast.tif",
        "w",
        "GTiff",
        40_000,
        40_000,
        1,
        "EPSG:32631",
        GRID,
        "uint8",
        tiled=True,
        sparse_ok=True,
    ):
        pass
    rasterio.shutil.copy(airport_file, tmp_path / "a.vrt", driver="VRT")
    for content, query, cause in (
        (b"", {}, "not a JPEG"),
        ((tmp_path / "a.vrt").read_bytes(), {}, "not a JPEG"),
        (pointing.read_bytes(), {}, "names another file"),
        ((tmp_path / "vast.tif").read_bytes(), {}, "over the limit"),
        (airport_file.read_bytes()[:300_000], {}, "truncated"),
        (encoded(noise(), "PNG")[:900], {}, "truncated"),
        (encoded(noise(), "PNG"), {"gsd_m": 10}, "too coarse"),
    ):
        answer = upload(client, content, **query)
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text


def test_an_oversized_upload_is_refused_before_it_is_sent(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as line:
        line.sendall(
            b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000000\r\n\r\n"
        )
        assert line.recv(100).startswith(b"HTTP/1.1 413")
    assert client.post("/detect", content=iter([b"no length"])).status_code == 411


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_sites_are_refused(client, headers):
    assert client.post("/api/undo", headers=headers).status_code == 403
    assert client.get("/api/queue", headers=headers).status_code == 403
    assert client.post("/api/undo").json() == {"detail": "You have nothing to undo."}


def test_it_serves_only_its_own_files_and_scenes(client, airport_file):
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert client.get("/api/export/..%2frun.json").status_code in (404, 422)
    (acquisition,) = client.get("/api/dates").json()
    for name, brightest in ((acquisition["name"], range(100, 256)), (str(airport_file), [0])):
        tile = client.get("/api/tiles/14/8328/8169", params={"acquisition": name})
        assert np.asarray(Image.open(io.BytesIO(tile.content))).max() in brightest


def test_a_box_must_be_one(client):
    aircraft = client.get("/api/queue", params={"everything": True}).json()["next"][0]
    a, b, c, d = aircraft["corners"]
    for corners in ([a, c, b, d], [a] * 4, [a, b, c], [a, b, [4, 1], d]):
        assert (
            client.post(
                "/api/decide", json=[{"id": aircraft["id"], "accept": True, "corners": corners}]
            ).status_code
            == 422
        )
    elsewhere = (np.array(aircraft["corners"]) + 1).tolist()
    assert (
        "outside"
        in client.post(
            "/api/add", json={"acquisition": aircraft["acquisition"], "corners": elsewhere}
        ).text
    )


def test_the_openapi_page_works_offline(client):
    with browsing() as page:
        page.goto(f"{client.base_url}/docs")
        page.get_by_text("Find the aircraft in an image", exact=True).click()
        page.get_by_text("Metres a pixel").first.wait_for()


def test_settings_and_refusals_are_as_the_schema_says(client, airport, tmp_path):
    photo = {"file": ("a.jpg", encoded(airport.pixels, "JPEG"))}
    answer = client.post("/detect/", files=photo, data={"threshold": 0.97, "gsd_m": 0.5}).json()
    assert (answer["threshold"], answer["features"][0]["properties"]["length_m"] > 0) == (
        0.97,
        True,
    )
    schema = client.get("/openapi.json").json()
    declared = schema["paths"]["/detect"]["post"]["responses"]
    coarse = write_scene(tmp_path / "a.tif", noise(), crs=None, transform=GRID @ Affine.scale(20))
    for request, cause in (
        ({"files": {"file": coarse.read_bytes()}}, "too coarse"),
        ({"files": photo, "params": {"threshold": 2}}, "threshold"),
        ({"files": photo, "params": {"threshold": 0.2}, "data": {"threshold": 0.3}}, "different"),
        ({"data": {"threshold": 0.3}}, "file"),
    ):
        answer = client.post("/detect", **request)
        stated = declared[str(answer.status_code)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json(), schema | stated)
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True)
    assert "413" in declared
