"""Inputs, outputs and models in a bucket."""

import asyncio
import io
import json
import time
from itertools import count
from types import SimpleNamespace

import pandas as pd
import pytest

import planespotter
from planespotter.detection.options import load_options
from planespotter.model.folder import SHIPPED_MODEL, model_folder, read_description
from planespotter.storage import files, locks, stores
from tests.kit.buckets import STALL_S, upload
from tests.kit.scenes import command, write_scene


@pytest.fixture
def scene(gcs, airport_file):
    upload(gcs, airport_file.parent, "in")
    return "gs://bucket/in/airport.tif"


@pytest.mark.usefixtures("scene")
def test_everything_can_live_in_a_bucket(gcs, airport, airport_file, tmp_path):
    write_scene(
        tmp_path / "deep" / "world & 100%.png", airport.pixels, driver="PNG", worldfile="yes"
    )
    upload(gcs, tmp_path, "in")
    upload(gcs, SHIPPED_MODEL, "model")
    words = (
        "detect",
        "gs://bucket/in",
        "gs://bucket/in/gone.tif",
        "-o",
        "gs://bucket/out",
        "--model",
        "gs://bucket/model",
    )
    result = command(*words)
    assert (result.exit_code, result.stderr) == (3, "gs://bucket/in/gone.tif: no such file.\n")
    found = pd.read_parquet(io.BytesIO(gcs.files.cat_file("bucket/out/aircraft.parquet")))
    assert list(found.id) == list(planespotter.detect(airport_file).id)
    assert len(found) == 22  # the two are copies of one image

    gcs.log.clear()
    assert "2 done (2 earlier)" in command(*words[:2], *words[3:]).stdout
    assert not [path for _, path, _ in gcs.log if "airport.tif" in path]
    assert command("status", "gs://bucket/out").exit_code == 0


@pytest.mark.parametrize(("quick", "requests", "share"), [(False, 100, 1.1), (True, 50, 0.4)])
def test_a_cog_costs_few_requests_and_is_fetched_once(
    gcs, airport, tmp_path, quick, requests, share
):
    file = write_scene(
        tmp_path / "big.tif",
        airport.pixels.repeat(3, axis=0).repeat(3, axis=1),
        driver="COG",
        compress="none",
    )
    upload(gcs, tmp_path, "in")
    gcs.log.clear()
    planespotter.detect("gs://bucket/in/*.tif", quick=quick)
    assert len(gcs.log) < requests
    assert sum(size for _, _, size in gcs.log) < share * file.stat().st_size


@pytest.mark.parametrize("fault", [429, 503, "stall", "cut"])
def test_a_passing_fault_is_ridden_out(gcs, scene, airport_file, monkeypatch, fault):
    monkeypatch.setattr(stores, "TIMEOUT_S", STALL_S / 2)
    reads, struck = count(), []
    gcs.fault = lambda _, span: (
        (struck.append(fault) or fault) if span and next(reads) == 3 else None
    )
    assert list(planespotter.detect(scene).id) == list(planespotter.detect(airport_file).id)
    assert struck == [fault]


def spans(header, offset):
    first, last = map(int, header.removeprefix("bytes=").split("-"))
    return first <= offset <= last


@pytest.mark.parametrize("fault", [403, 503, "cut"])
def test_a_lasting_fault_fails_the_scene(gcs, scene, tmp_path, monkeypatch, fault):
    monkeypatch.setattr("gcsfs.retry.asyncio.sleep", lambda _, real=asyncio.sleep: real(0))
    in_pixels = gcs.files.size(scene) * 3 // 4  # a COG's overviews come first
    gcs.fault = lambda _, span: fault if span and spans(span, in_pixels) else None
    result = command("detect", scene, "-o", tmp_path)
    assert (result.exit_code, "cannot be read from storage" in result.stderr) == (1, True)
    gcs.fault = lambda *_: None
    assert "22 aircraft" in command("detect", scene, "-o", tmp_path).stdout


LOCK = "gs://bucket/.lock"


@pytest.mark.parametrize(("renewed", "waits"), [(True, 1), (0, 0)], ids=["alive", "dead"])
def test_a_lock_is_waited_for_unless_its_holder_is_long_dead(gcs, monkeypatch, renewed, waits):
    gcs.files.pipe_file(LOCK, json.dumps(["another", renewed and time.time()]).encode())
    waited = []
    sleep = lambda _: waited.append(files.remove(LOCK))  # noqa: E731
    monkeypatch.setattr(locks, "time", SimpleNamespace(time=time.time, sleep=sleep))
    with locks.lock(LOCK):
        assert len(waited) == waits
    assert not files.is_file(LOCK)


def test_a_create_whose_answer_was_lost_does_not_wait_on_itself(gcs, monkeypatch):
    uploads = count()
    gcs.fault = lambda path, _: "lost" if "upload" in path and next(uploads) == 0 else None
    monkeypatch.setattr(locks, "time", SimpleNamespace(time=time.time, sleep=pytest.fail))
    with locks.lock(LOCK):
        assert next(uploads) == 2


def test_a_lease_is_renewed_and_another_holders_lock_is_left_alone(gcs, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_S", 0.5)
    with locks.lock(LOCK):
        first = files.read(LOCK)
        while files.read(LOCK) == first:
            time.sleep(0.05)
    monkeypatch.setattr(locks, "LEASE_S", 300)
    with locks.lock(LOCK) as check_held:
        gcs.files.pipe_file(LOCK, json.dumps(["thief", time.time()]).encode())
        with pytest.raises(planespotter.PlanespotterError, match="another run took"):
            check_held()
    assert b"thief" in files.read(LOCK)


def test_answers_can_be_written_to_a_bucket(gcs, airport_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planespotter.detect(airport_file, "out")
    for words in (("count", "c.csv"), ("export", "e.gpkg"), ("report", "r.html")):
        assert command(words[0], "out", "-o", f"gs://bucket/{words[1]}").exit_code == 0
        assert gcs.files.size(f"bucket/{words[1]}") > 100
    assert command("labels", "out", "-o", "gs://bucket/labels").exit_code == 2
    assert [each.name for each in tmp_path.iterdir()] == ["out"]


def test_a_model_recalibrated_in_place_is_fetched_again(gcs):
    upload(gcs, SHIPPED_MODEL, "model")
    for slope in (1.0, 2.0):
        changed = read_description(SHIPPED_MODEL).model_copy(update={"calibration": (slope, 0.0)})
        gcs.files.pipe_file("bucket/model/model.json", changed.model_dump_json().encode())
        assert (
            read_description(
                model_folder(
                    "gs://bucket/model",
                    load_options(model="gs://bucket/model").description.identity,
                )
            ).calibration[0]
            == slope
        )
