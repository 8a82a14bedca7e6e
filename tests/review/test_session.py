"""Decisions are saved at once, and outlive crashes, reruns and models."""

import json
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st

import planespotter
from planespotter import UsageError
from planespotter.results.folder import ResultFolder
from planespotter.review.selection import Selection
from planespotter.review.session import Choice, ConflictError, ReviewSession, decided_item
from planespotter.schemas.records import Timing
from planespotter.training.synthetic.airport import GRID
from tests.kit.results import corners, places, plane_at, scene, store
from tests.kit.scenes import command, write_scene

FLEET = [
    plane_at(0, 0, score=0.99),
    plane_at(100, 0, score=0.55),
    plane_at(200, 0, score=0.3),
    plane_at(300, 0, score=0.8),
]
DAY = "sat-20240501"
CORRECTED = [(0, 0), (200, 0), (310, 0), (400, 0)]


def now(out):
    return Selection.of(ResultFolder.at(str(out)))


def session_at(out):
    return ReviewSession(now(out))


def queue(session, everything=True):
    return session.items(session.queue(np.ones(len(session.waiting), bool), everything).rows)


def decide(session, aircraft, accept, reviewer="one", **changes):
    session.decide([Choice(aircraft["id"], accept, aircraft["decision"], changes)], reviewer)


def review(out):
    """Reject one, accept one from under the threshold, move one, and add one."""
    session = session_at(out)
    doubtful, low, likely = queue(session, everything=False)
    decide(session, doubtful, False)
    decide(session, low, True)
    decide(session, likely, True, corners=corners((291, -19, 329, 19)))
    return session, session.add(DAY, corners((380, -20, 420, 20)), "one")


def test_the_least_certain_come_first_and_every_answer_applies_the_decisions(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    assert [each["score"] for each in queue(session_at(tmp_path))] == [0.55, 0.3, 0.8, 0.99]
    review(tmp_path)
    assert [each["score"] for each in queue(session_at(tmp_path))] == [0.99]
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
    assert len(queue(session_at(out))) == 1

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
    session = session_at(tmp_path)
    session.add(DAY, corners((-2, -19, 36, 19)), "one")
    session.add(DAY, corners((190, -10, 210, 10)), "one")  # loosely, round one that was found
    assert places(now(tmp_path).table()) == [(0, 0), (17, 0), (200, 0)]


def test_a_decision_stays_with_its_own_day(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    review(tmp_path)
    replaced = scene("a.tif", FLEET, 2, fingerprint="another file")
    assert places(store(tmp_path, replaced).table()) == [(0, 0), (100, 0), (300, 0)]


def test_undo_goes_back_step_by_step_even_after_a_restart(tmp_path):
    before = places(store(tmp_path, scene("a.tif", FLEET)).table())
    session, added = review(tmp_path)
    decide(session, session.item(added), False)
    assert places(now(tmp_path).table()) == CORRECTED[:3]
    session = session_at(tmp_path)
    with pytest.raises(UsageError, match="nothing to undo"):
        session.undo("another")
    assert session.undo("one")[0].verdict == "rejected"
    assert places(now(tmp_path).table()) == CORRECTED
    for _ in range(4):
        session.undo("one")
    assert (places(now(tmp_path).table()), len(queue(session))) == (before, 4)
    with pytest.raises(UsageError, match="nothing to undo"):
        session.undo("one")
    for _ in range(4):
        session.undo("one", again=True)
    assert places(now(tmp_path).table()) == CORRECTED


def test_two_reviewers_lose_nothing_in_a_bucket(gcs):
    assert not gcs.files.find("gs://bucket/out")
    store("gs://bucket/out", scene("a.tif", FLEET))
    one, other = session_at("gs://bucket/out"), session_at("gs://bucket/out")
    stale = queue(other)
    decide(one, queue(one)[0], False)
    with pytest.raises(ConflictError, match="elsewhere as rejected"):
        decide(other, stale[0], True, "other")
    decide(other, stale[-1], False, "other")
    assert places(now("gs://bucket/out").table()) == [(300, 0)]


def test_an_unsaved_decision_changes_nothing(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    session = session_at(tmp_path)
    (tmp_path / "review").write_text("in the way")
    with pytest.raises(OSError, match="review"):
        decide(session, queue(session)[0], False)
    assert len(queue(session)) == 4


def test_a_damaged_or_newer_file_of_decisions_is_never_passed_over(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    review(tmp_path)
    (file,) = (tmp_path / "review").iterdir()
    file.write_text(json.dumps([json.loads(file.read_text())[0] | {"format_version": 3}]))
    assert "newer planespotter" in command("count", tmp_path).stderr
    file.write_text("[{")
    assert "Restore it" in command("count", tmp_path).stderr


@pytest.mark.parametrize("boxes", [[(-19, -19, 19, 19)], [(-25, -25, 25, 25)] * 2])
def test_drawing_over_an_aircraft_neither_doubles_it_nor_loses_it(tmp_path, boxes):
    store(tmp_path, scene("a.tif", FLEET))
    session = session_at(tmp_path)
    added = [session.add(DAY, corners(box), "one") for box in boxes]
    assert (len(now(tmp_path).table()), len(queue(session))) == (3, 3)
    for subject in added:
        decide(session, session.item(subject), False)
    assert (len(now(tmp_path).table()), len(queue(session_at(tmp_path)))) == (3, 4)


ACTIONS = st.tuples(
    st.sampled_from(["accept", "reject", "move", "add", "undo", "redo", "restart"]),
    st.integers(0, 1),
    st.integers(0, 20),
    st.sampled_from([0, 8, 25, 100]),
)


@settings(max_examples=40)
@given(st.lists(ACTIONS, max_size=14))
def test_the_map_and_the_counts_agree_after_any_review(tmp_path_factory, actions):
    store(
        out := tmp_path_factory.mktemp("review"),
        scene("a.tif", [*FLEET, plane_at(22, 0, score=0.2)]),
    )
    sessions = [session_at(out), session_at(out)]

    def shown(session):
        session.refresh()
        return session.items(np.flatnonzero(~session.claimed)) + [
            decided_item(*each) for each in session.decided_in(DAY, None)
        ]

    for action, who, which, by in actions:
        aircraft, session = (every := shown(sessions[who]))[which % len(every)], sessions[who]
        box = corners(np.array([-19, -19, 19, 19]) + [100 * (which % 4) + by, 0] * 2)
        if action == "restart":
            sessions[who] = session_at(out)
        elif action == "add":
            session.add(DAY, box, str(who))
        elif action in ("undo", "redo"):
            with suppress(UsageError):
                session.undo(str(who), action == "redo")
        else:
            decide(
                session,
                aircraft,
                action != "reject",
                str(who),
                **{"corners": box} if action == "move" else {},
            )
    exported = sorted(now(out).table()["id"].to_pylist())
    for session in (*sessions, session_at(out)):
        counted = [
            each["id"]
            for each in shown(session)
            if (each["review"] != "rejected" if each["review"] else each["score"] >= 0.5)
        ]
        assert sorted(counted) == exported
        assert session.counted(np.ones(5, bool), session.decided_in(DAY, None)) == len(exported)


def test_never_an_aircraft_holds_on_later_dates_until_something_else_parks_there(airport, tmp_path):
    other = airport.pixels.copy()
    other[240:360, 110:230] = airport.pixels[240:360, 430:550][::-1]
    days = {
        1: airport.pixels,
        2: airport.pixels,
        3: (airport.pixels * 0.8).astype(np.uint8),
        4: other,
    }
    for day, pixels in days.items():
        write_scene(
            tmp_path / f"in/a_2024050{day}.tif",
            pixels,
            transform=GRID @ Affine.translation(6 * day, 0),
        )
    found = planespotter.detect(tmp_path / "in", out := tmp_path / "out")
    second = found[found.acquired.dt.day == 2]
    first_in_row = second[second.lat > second.lat.median()].sort_values("lon").id.iloc[0]
    session_at(out).decide([Choice(first_in_row, False, never=True)], "one")

    def lost():
        return (
            found.groupby("acquired").size()
            - now(out).table().to_pandas().groupby("acquired").size()
        ).tolist()

    assert lost() == [0, 1, 1, 0]
    assert session_at(out).recurring.sum() == 1
    shutil.rmtree(tmp_path / "in")
    assert lost() == [0, 1, 1, 0]
