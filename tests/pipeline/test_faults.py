"""Kills, full disks, rival runs, and scenes that misbehave."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from affine import Affine

import planespotter
from planespotter.results.folder import ResultFolder
from planespotter.results.parts import Parts
from planespotter.storage import files
from planespotter.training.synthetic.airport import GRID
from planespotter.transforms import detect_blocks
from tests.kit.scenes import COMMAND, command, noise, process, rows, wide_scene, write_scene

pytestmark = pytest.mark.filterwarnings("ignore::planespotter.SceneWarning")


@pytest.fixture
def searched(monkeypatch):
    """The blocks that are really searched."""
    real, cores = Parts.save_block, []
    monkeypatch.setattr(Parts, "save_block", lambda *given: cores.append(given[2]) or real(*given))
    return cores


def assert_files_agree(out):
    ResultFolder.at(str(out))
    scenes, aircraft = rows(out, "scenes"), rows(out)
    assert (
        aircraft.scene.value_counts().to_dict()
        == scenes[scenes.aircraft > 0].set_index("scene").aircraft.to_dict()
    )
    assert (out / "aircraft.geojson").read_text().count('"Feature"') == len(aircraft)


def test_a_killed_run_repeats_only_the_blocks_in_flight(airport, tmp_path, searched):
    scene, out = wide_scene(tmp_path / "wide.tif", airport, blocks=6), tmp_path / "out"
    with subprocess.Popen([*COMMAND, "detect", scene, "-o", out, "--workers", "1"]) as job:
        while len(list(out.glob("parts/*/*.blocks/*.npz"))) < 2 and job.poll() is None:
            time.sleep(0.005)
        job.kill()
    saved = len(list(out.glob("parts/*/*.blocks/*.npz")))
    assert command("status", out).exit_code == 4
    resumed = planespotter.detect(scene, out)
    assert len(searched) == 6 - saved < 5
    assert resumed.equals(planespotter.detect(scene))
    assert command("status", out).exit_code == 0


KILL_AT_RENAME = """
import os, signal, sys
from planespotter.cli.main import main
real, left = os.replace, iter(range(int(sys.argv[1]), -1, -1))
os.replace = lambda *names: real(*names) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[2:])
"""


def test_a_kill_at_any_step_of_the_commit_leaves_the_files_agreeing(airport_file, tmp_path):
    planespotter.detect(airport_file, tmp_path / "out")
    counts = []
    for step in range(20):
        out = shutil.copytree(tmp_path / "out", tmp_path / str(step))
        killed = subprocess.run(
            [sys.executable, "-c", KILL_AT_RENAME, str(step), "forget", out, airport_file],
            capture_output=True,
        )
        assert_files_agree(out)
        counts.append(len(rows(out)))
        if killed.returncode != -signal.SIGKILL:
            break
    assert counts == [22] * 6 + [0] * 6


@pytest.mark.parametrize("where", [".blocks", ".staging/1", "journal"])
def test_a_full_disk_leaves_the_last_good_files(
    airport, airport_file, tmp_path, monkeypatch, where
):
    out, scene = tmp_path / "out", wide_scene(tmp_path / "wide.tif", airport, blocks=2)
    before = planespotter.detect(airport_file, out)

    def full(name, mode):
        doomed = where.replace("/1", "/.1") in name
        return open("/dev/full" if doomed else name, mode, buffering=0)

    with monkeypatch.context() as patch:
        patch.setattr(files, "open", full, raising=False)
        result = command("detect", scene, "-o", out)
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert sorted(rows(out).id) == sorted(before.id)
    assert command("detect", scene, "-o", out).exit_code == 0
    assert_files_agree(out)


def test_retried_bundles_change_nothing(airport, airport_file, tmp_path):
    scenes = [airport_file, wide_scene(tmp_path / "wide.tif", airport)]
    retried = planespotter.detect(scenes, beam_args=["--direct_runner_bundle_repeat", "2"])
    assert retried.equals(planespotter.detect(scenes))


def test_two_runs_on_one_folder_both_land(airport, tmp_path):
    both = wide_scene(tmp_path / "wide.tif", airport)
    # On separate ground: of two copies, only the one that lands first would have rows.
    own = [
        write_scene(
            tmp_path / f"{y}.tif", airport.pixels, transform=GRID @ Affine.translation(0, y)
        )
        for y in (5000, 10_000)
    ]
    jobs = [
        subprocess.Popen([*COMMAND, "detect", both, scene, "-o", tmp_path / "out"]) for scene in own
    ]
    assert [job.wait() for job in jobs] == [0, 0]
    assert sorted(rows(tmp_path / "out").id) == sorted(planespotter.detect([both, *own]).id)
    assert rows(tmp_path / "out").scene.nunique() == 3
    assert_files_agree(tmp_path / "out")


def test_a_scene_replaced_mid_run_fails_and_is_then_taken_whole(airport, tmp_path, monkeypatch):
    scene, real = wide_scene(tmp_path / "wide.tif", airport), detect_blocks.search_block
    other = write_scene(
        tmp_path / "other.tif", airport.pixels[::-1].repeat(9, axis=1)[:480], tiled=True
    )

    def replace_after_one(*given):
        result = real(*given)
        if other.exists():
            other.replace(scene)
        return result

    monkeypatch.setattr(detect_blocks, "search_block", replace_after_one)
    result = command("detect", scene, "-o", tmp_path / "out", "--workers", 1)
    assert (result.exit_code, "replaced while being searched" in result.stderr) == (1, True)
    assert planespotter.detect(scene, tmp_path / "out").equals(planespotter.detect(scene))


def test_three_failures_set_a_scene_aside_until_asked_or_changed(tmp_path):
    write_scene(tmp_path / "in" / "good.tif", noise())
    (tmp_path / "in" / "bad.tif").write_text("no raster")
    words = "detect", tmp_path / "in", "-o", tmp_path / "out"
    assert [command(*words).exit_code for _ in range(4)] == [3, 3, 3, 0]
    assert "1 failed (1 quarantined)" in command(*words).stdout
    assert command(*words, "--retry").exit_code == 3
    write_scene(tmp_path / "in" / "bad.tif", noise())
    assert "2 done" in command(*words).stdout


def test_a_scene_that_hangs_fails_and_the_run_ends(airport_file, tmp_path):
    os.mkfifo(tmp_path / "stuck.tif")
    result = process(
        "detect",
        tmp_path / "stuck.tif",
        airport_file,
        "-o",
        tmp_path / "out",
        "--timeout",
        8,
        capture_output=True,
        timeout=120,
    )
    assert (result.returncode, "stuck.tif: it hung" in result.stderr) == (3, True)


# Every Python process imports this, the watchdog's children too.
SITE_CUSTOMIZE = """
import os, signal, sys
def hook(event, arguments):
    if event == "open" and "poison.tif" in str(arguments[0]):
        os.killpg(0, int(os.environ["STOP"])) if "STOP" in os.environ else os.abort()
sys.addaudithook(hook)
"""


def run_with_poison(tmp_path, workers=2, **environment):
    (tmp_path / "sitecustomize.py").write_text(SITE_CUSTOMIZE)
    return process(
        *("detect", tmp_path / "in", "-o", tmp_path / "out", "--workers", workers),
        env=os.environ | {"PYTHONPATH": str(tmp_path)} | environment,
        capture_output=True,
        start_new_session=True,
    )


@pytest.fixture
def poisoned(tmp_path):
    for seed, name in enumerate(("bystander", "poison")):
        write_scene(tmp_path / "in" / f"{name}.tif", noise(seed=seed))
    return tmp_path


def test_a_scene_that_crashes_its_worker_does_so_once_and_fails_alone(poisoned):
    assert [run_with_poison(poisoned).returncode for _ in range(2)] == [-signal.SIGABRT, 3]
    assert list(rows(poisoned / "out", "scenes").status) == ["done", "failed"]
    assert "crashed" in rows(poisoned / "out", "scenes").reason[1]


def test_interruptions_are_not_held_against_a_scene(poisoned):
    first = run_with_poison(poisoned, workers=1, STOP=str(int(signal.SIGINT)))
    assert (first.returncode, "Traceback" in first.stderr) == (130, False)
    for stop in (signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
        assert run_with_poison(poisoned, STOP=str(int(stop))).returncode != 0
    assert "2 scenes: 2 done" in command("detect", poisoned / "in", "-o", poisoned / "out").stdout


def test_a_missing_gpu_is_a_clear_failure(airport_file, tmp_path):
    result = process(
        "detect",
        airport_file,
        "-o",
        tmp_path,
        "--gpu",
        "nvidia-l4",
        capture_output=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert (result.returncode, result.stderr.count("\n"), "sees no GPU" in result.stderr) == (
        2,
        1,
        True,
    )
