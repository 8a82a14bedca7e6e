"""What the released version stored still opens whole."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import planespotter
from tests.kit.labels import pictures, write_coco
from tests.kit.scenes import command, rows, write_scene

RELEASE = "c654603"
REVIEW = """
import sys
from planespotter.results.folder import ResultFolder
from planespotter.results.imagery import Imagery
from planespotter.results.selection import Selection
from planespotter.web.desk import Desk
selection = Selection.of(ResultFolder.at(sys.argv[1]))
desk, (first, second, *_) = Desk(selection, Imagery.of(selection)), selection.table().to_pylist()
desk.decide(first["id"], True, None)
desk.decide(second["id"], False, None)
on_grass = [(3.0027, 0.4935), (3.0029, 0.4935), (3.0029, 0.4937), (3.0027, 0.4937)]
desk.add(first["acquisition"], on_grass)
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The released source, from this repository's history."""
    folder = tmp_path_factory.mktemp("release")
    root = Path(__file__).parents[1]
    archive = subprocess.run(
        ["git", "archive", RELEASE, "planespotter"], cwd=root, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs commit {RELEASE} in the repository's history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def stored(release, airport, tmp_path_factory):
    """A reviewed result folder, with its export and its counts, all made by the release."""
    folder = tmp_path_factory.mktemp("stored")
    write_scene(folder / "in/a_20240501.tif", airport.pixels, crs=None)

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(release)}
        subprocess.run([sys.executable, "-P", *words], cwd=folder, env=environment, check=True)

    run("-m", "planespotter", "detect", "in", "-o", "out", "--crs", "EPSG:32631")
    run("-c", REVIEW, "out")
    run("-m", "planespotter", "export", "out", "-o", "export.parquet")
    run("-m", "planespotter", "labels", "out", "-o", "labels")
    return folder


def exported(out, tmp_path):
    assert command("export", out, "-o", tmp_path / "now.parquet").exit_code == 0
    return pd.read_parquet(tmp_path / "now.parquet").sort_values("id", ignore_index=True)


def test_a_reviewed_folder_reads_as_it_did(stored, tmp_path):
    before = pd.read_parquet(stored / "export.parquet").sort_values("id", ignore_index=True)
    assert sorted(before.review.dropna()) == ["accepted", "added"]
    assert exported(stored / "out", tmp_path)[before.columns].equals(before)
    for words in (["count"], ["report"], ["status"], ["labels", "-o", tmp_path / "labels"]):
        assert command(words[0], stored / "out", *words[1:]).exit_code == 0


@pytest.mark.parametrize("choice", ["keep", "reprocess"])
def test_a_rerun_stops_until_told_and_then_keeps_the_review(stored, tmp_path, choice):
    out = shutil.copytree(stored / "out", tmp_path / "out")
    assert command("detect", stored / "in", "-o", out).exit_code == 2
    assert command("detect", stored / "in", "-o", out, "--on-change", choice).exit_code == 0
    assert list(rows(out, "scenes").aircraft) == [len(rows(out))]
    assert rows(out).model.equals(rows(stored / "out").model) == (choice == "keep")
    now = exported(out, tmp_path)
    assert (sorted(now.review.dropna()), len(now)) == (["accepted", "added"], len(rows(out)))


def test_the_released_model_still_detects_and_fine_tunes(release, stored, airport_file, tmp_path):
    model = release / "planespotter/model/shipped"
    assert len(planespotter.detect(airport_file, model=model)) >= 21
    labels = write_coco(tmp_path / "labels", pictures(2))
    result = command(
        "train", labels, stored / "labels", "-o", tmp_path / "tuned", "--from", model, "--steps", 2
    )
    assert result.exit_code == 0
    assert len(planespotter.detect(airport_file, model=tmp_path / "tuned")) >= 20
