import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planespotter.catalog import inventory, listing
from planespotter.catalog.listing import list_scenes
from planespotter.schemas.options import DetectOptions
from planespotter.storage import uris


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def names(scenes, folder):
    assert [scene.refusal for scene in scenes if scene.refusal] == []
    return [os.path.relpath(scene.name, folder) for scene in scenes]


def item(name, assets, **properties):
    properties = {"datetime": "2024-05-31T10:42:00Z"} | properties
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "properties": properties,
        "assets": assets,
    }


def catalog(*links):
    return {
        "type": "Catalog",
        "stac_version": "1.0.0",
        "links": [{"rel": rel, "href": href} for rel, href in links],
    }


def save(file, document):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(document))
    return file


def test_a_folder_gives_its_rasters_and_nothing_else(tmp_path):
    touch(
        tmp_path,
        "a.tif",
        "a.tif.ovr",
        "a.tfw",
        "._a.tif",
        "notes.txt",
        "silicon_valley.png",
        "deep/B.TIFF",
        ".trash/c.tif",
    )
    (tmp_path / "deep" / "up").symlink_to(tmp_path)
    assert names(list_scenes([tmp_path, tmp_path / "a.tif"]), tmp_path) == [
        "a.tif",
        "deep/B.TIFF",
        "silicon_valley.png",
    ]


def test_globs_and_filters(tmp_path):
    touch(tmp_path, "x/a.tif", "x/b.tif", "y/a.tif", "y/[c].tif")
    assert names(list_scenes([f"{tmp_path}/**/a.*"]), tmp_path) == ["x/a.tif", "y/a.tif"]
    assert names(list_scenes([f"{tmp_path}/y/[c].tif"]), tmp_path) == ["y/[c].tif"]
    assert names(
        list_scenes([tmp_path], DetectOptions(include=["A.*", "b.tif"], exclude=["y/*"])), tmp_path
    ) == [
        "x/a.tif",
        "x/b.tif",
    ]


def test_a_list_as_windows_saves_it(tmp_path):
    touch(tmp_path, "scenes/a b.tif", "scenes/c.tif")
    (tmp_path / "list.txt").write_bytes(
        b'\xef\xbb\xbf# tonight\r\n"scenes/a b.tif" \r\n\r\nscenes\\c.tif'
    )
    assert names(list_scenes([tmp_path / "list.txt"]), tmp_path) == [
        "scenes/a b.tif",
        "scenes/c.tif",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("self.txt", b"self.txt", "loop"),
        ("wide.txt", "a.tif".encode("utf-16"), "UTF-8"),
        ("empty.txt", b"", "no rasters"),
        ("cut.json", b'{"type": ', "not valid STAC"),
        ("other.json", b'{"a": 1}', "nor a STAC"),
        ("self.json", json.dumps(catalog(("child", "./self.json"))).encode(), "loop"),
    ],
)
def test_a_bad_list_or_catalog_is_a_failed_scene(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    ((status, reason),) = (scene.refusal for scene in list_scenes([tmp_path / name]))
    assert status == "failed"
    assert cause in reason


def test_a_catalog_gives_each_items_best_asset(tmp_path):
    bands = [{"common_name": name} for name in ("nir", "red", "green", "blue")]
    assets = {
        "thumbnail": {"href": "t.png", "roles": ["thumbnail"]},
        "udm2": {"href": "mask.tif", "roles": ["data"]},
        "analytic": {"href": "./ms.tif", "eo:bands": bands},
    }
    save(tmp_path / "c/one/item.json", item("one", assets, **{"pl:strip_id": "77"}))
    save(tmp_path / "c/two/item.json", item("two", assets | {"visual": {"href": "../rgb.tif"}}))
    save(
        tmp_path / "c/collection.json",
        catalog(("item", "one/item.json"), ("item", "two/item.json"), ("root", "../root.json")),
    )
    one, two = scenes = list_scenes(
        [save(tmp_path / "root.json", catalog(("child", "c/collection.json")))]
    )
    assert names(scenes, tmp_path) == ["c/one/ms.tif", "c/rgb.tif"]
    assert one.band_names == ("nir", "red", "green", "blue")
    assert Path(one.cloud_mask).name == "mask.tif"
    assert (one.timing.strip, two.timing.acquired) == (
        "77",
        datetime(2024, 5, 31, 10, 42, tzinfo=UTC),
    )


def test_a_catalog_on_the_web(tmp_path, web):
    save(tmp_path / "i/item.json", item("one", {"image": {"href": "../a.tif?sig=SECRET"}}))
    save(tmp_path / "root.json", catalog(("item", "i/item.json")))
    (scene,) = list_scenes([f"{web.url}/root.json"])
    assert (scene.name, scene.uri) == (f"{web.url}/a.tif", f"{web.url}/a.tif?sig=SECRET")


@given(st.text("abcXYZ019%-_.~+/", min_size=12), st.sampled_from(["a.tif", "download"]))
def test_a_token_is_never_shown(token, file):
    for uri in (
        f"https://host/{file}?id=1&sig={token}",
        f"https://me:{token.replace('/', '_')}@host/{file}",
    ):
        assert token not in uris.public_name(uri)
        assert token not in uris.scrub(f"cannot open '/vsicurl/{uri}': 403")


def test_files_that_differ_only_by_query_stay_apart():
    assert len(list_scenes(["https://host/get?id=1", "https://host/get?id=2"])) == 2


def test_planets_bundle_does_not_make_its_image_a_mask(tmp_path):
    assets = {
        "pansharpened_udm2:ortho_pansharpened": {"href": "a.tif"},
        "pansharpened_udm2:ortho_pansharpened_udm2": {"href": "b.tif"},
    }
    (scene,) = list_scenes([save(tmp_path / "item.json", item("one", assets))])
    assert (Path(scene.name).name, Path(scene.cloud_mask).name) == ("a.tif", "b.tif")


def test_a_list_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_INPUTS", 10)
    monkeypatch.setattr(uris, "join", pytest.fail)
    (tmp_path / "list.txt").write_text("a.tif\n" * 11)
    ((_, reason),) = (scene.refusal for scene in list_scenes([tmp_path / "list.txt"]))
    assert "over the limit" in reason


def test_a_flat_folder_costs_a_few_comparisons_for_each_scene(tmp_path, monkeypatch):
    items = [f"20230207_14{number // 60:02}{number % 60:02}_03_241c" for number in range(300)]
    touch(tmp_path, *(f"{each}_3B_{kind}.tif" for each in items for kind in ("Visual", "udm2")))
    real, calls = inventory.fnmatchcase, []
    monkeypatch.setattr(inventory, "fnmatchcase", lambda *given: calls.append(1) or real(*given))
    assert sum(bool(scene.cloud_mask) for scene in list_scenes([tmp_path])) == 300
    assert len(calls) < 5 * 300
