"""Decisions are saved at once, and outlive crashes, reruns and models."""

import json
import shutil

import pandas as pd
import pytest

from planespotter import UsageError
from planespotter.results.folder import ResultFolder
from planespotter.results.imagery import Imagery
from planespotter.review.selection import Selection
from planespotter.review.session import ReviewSession
from planespotter.schemas.records import Timing
from tests.kit.results import corners, places, plane_at, scene, store
from tests.kit.scenes import command

FLEET = [
    plane_at(0, 0, score=0.99),
    plane_at(100, 0, score=0.55),
    plane_at(200, 0, score=0.3),
    plane_at(300, 0, score=0.8),
]
CORRECTED = [(0, 0), (200, 0), (310, 0), (400, 0)]


def now(out):
    return Selection.of(ResultFolder.at(str(out)))


def desk_at(out):
    return ReviewSession(now(out), Imagery(now(out).scenes))


def queue(session):
    return session.undecided(session.queue(None, None)[0])


def review(out):
    """Reject one, accept one from under the threshold, move one, and add one."""
    session = desk_at(out)
    doubtful, low, likely, _ = queue(session)
    session.decide(doubtful["id"], False, None)
    session.decide(low["id"], True, None)
    session.decide(likely["id"], True, corners((291, -19, 329, 19)))
    session.add(low["acquisition"], corners((380, -20, 420, 20)))
    return session


def test_the_least_certain_come_first_and_every_answer_applies_the_decisions(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    assert [each["score"] for each in queue(desk_at(tmp_path))] == [0.55, 0.3, 0.8, 0.99]
    review(tmp_path)
    assert [each["score"] for each in queue(desk_at(tmp_path))] == [0.99]
    table = now(tmp_path).table().sort_by("lon")
    assert places(table) == CORRECTED
    assert table["review"].to_pylist() == [None, "accepted", "edited", "added"]
    assert set(table["airport"].to_pylist()) == {"PMDY"}
    for flag, expected in (("--review", [4, 3]), ("--no-review", [3, 0])):
        command("count", tmp_path, flag)
        assert pd.read_csv(tmp_path / "counts.csv")[["aircraft", "reviewed"]].values.tolist() == [
            expected
        ]


def test_decisions_outlive_a_new_model_a_new_folder_and_a_new_date(tmp_path):
    store(out := tmp_path / "out", scene("a.tif", FLEET), scene("next.tif", [], 2))
    review(out)
    # It repeats the false alarm, misses the accepted one, and finds the added one.
    second = [plane_at(x + 3, 2, 35, 0.9) for x in (0, 100, 300, 400)]
    expected = [(3, 2), *CORRECTED[1:]]
    assert places(store(out, scene("a.tif", second), model="second").table()) == expected
    assert len(queue(desk_at(out))) == 1

    shutil.copytree(out / "review", tmp_path / "fresh/review")
    assert places(store(tmp_path / "fresh", scene("copy.tif", second)).table()) == expected

    redated = store(
        out, scene("a.tif", second, timing=Timing(strip="renamed")), model="second"
    ).table()
    assert (places(redated), set(redated["acquisition"].to_pylist())) == (expected, {"renamed"})
    command("forget", out, "a.tif")
    assert not now(out).table()


def test_an_added_aircraft_never_swallows_its_neighbour_in_a_tight_row(tmp_path):
    store(tmp_path, scene("a.tif", [plane_at(0, 0), plane_at(200, 0, 12)]))
    session = desk_at(tmp_path)
    session.add("sat-20240501", corners((-2, -19, 36, 19)))
    session.add("sat-20240501", corners((190, -10, 210, 10)))  # loosely, round one that was found
    assert places(now(tmp_path).table()) == [(0, 0), (17, 0), (200, 0)]


def test_a_decision_stays_with_its_own_day(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    review(tmp_path)
    replaced = scene("a.tif", FLEET, 2, fingerprint="another file")
    assert places(store(tmp_path, replaced).table()) == [(0, 0), (100, 0), (300, 0)]


def test_undo_goes_back_step_by_step_even_after_a_restart(tmp_path):
    before = places(store(tmp_path, scene("a.tif", FLEET)).table())
    session = review(tmp_path)
    added, _ = session._history[-1]
    session.decide(added.subject, False, None)
    assert places(now(tmp_path).table()) == CORRECTED[:3]
    session = desk_at(tmp_path)
    assert session.undo()[1]["review"] == "added"
    assert places(now(tmp_path).table()) == CORRECTED
    for _ in range(4):
        session.undo()
    assert (places(now(tmp_path).table()), len(queue(session))) == (before, 4)
    with pytest.raises(UsageError, match="nothing to undo"):
        session.undo()


def test_two_reviewers_lose_nothing_in_a_bucket(gcs):
    assert not gcs.files.find("gs://bucket/out")
    store("gs://bucket/out", scene("a.tif", FLEET))
    one, other = desk_at("gs://bucket/out"), desk_at("gs://bucket/out")
    one.decide(queue(one)[0]["id"], False, None)
    other.decide(queue(other)[-1]["id"], False, None)
    assert places(now("gs://bucket/out").table()) == [(300, 0)]


def test_an_unsaved_decision_changes_nothing(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    session = desk_at(tmp_path)
    (tmp_path / "review").write_text("in the way")
    with pytest.raises(OSError, match="review"):
        session.decide(queue(session)[0]["id"], False, None)
    assert len(queue(session)) == 4


def test_a_damaged_or_newer_file_of_decisions_is_never_passed_over(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    review(tmp_path)
    (file,) = (tmp_path / "review").iterdir()
    file.write_text(json.dumps([json.loads(file.read_text())[0] | {"format_version": 2}]))
    assert "newer planespotter" in command("count", tmp_path).stderr
    file.write_text("[{")
    assert "Restore it" in command("count", tmp_path).stderr
