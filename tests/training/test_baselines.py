"""Tile classifiers, as sliding windows, and the counter."""

import json
import re

import geopandas
import numpy as np
import pytest

import planespotter
from planespotter.detection.sliding_window import slide
from planespotter.geo import boxes
from planespotter.geo.windows import Rect
from planespotter.model.loading import load_detector
from planespotter.model.networks import Net, fold
from planespotter.raster.patches import Patch
from planespotter.schemas.architecture import Architecture
from planespotter.training.baselines.classifier import held_out
from planespotter.training.chips import Chips, read_chips, write_chips
from tests.kit.labels import pictures, write_coco
from tests.kit.scenes import command, nearest_m, on_globe, shapes_on_globe

KINDS = ["linear", "dense", "conv", "conv-gap"]


@pytest.fixture(scope="module")
def chips(airport, tmp_path_factory):
    """The airport's airliners, and its ground at random."""
    rng, airliners = np.random.default_rng(0), airport.boxes[[0, 1, 2, 3, 4, 21]]
    aircraft = airliners[rng.integers(6, size=300)]
    centres = np.vstack(
        [boxes.centres(aircraft) + rng.normal(0, 2, (300, 2)), rng.uniform(0, 1280, (900, 2))]
    )
    sides = np.append(boxes.long_sides(aircraft) * 1.6, rng.uniform(90, 200, 900))[:, None]
    images = [
        Patch.whole(airport.pixels).resample(square, 24)
        for square in boxes.from_centres(centres, sides)
    ]
    write_chips(
        file := tmp_path_factory.mktemp("chips") / "chips.npz",
        Chips(np.array(images), np.arange(1200) < 300),
    )
    return file


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_large_image_it_answers_for_each_window(kind):
    network = Net("classifier", Architecture(tile=kind))
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 30, 40, 3)).astype(np.float32)
    answers = np.asarray(fold(network, "float32")(pixels))
    assert answers.shape == (1, 6, 11, 2)
    assert answers[0, 3, 7] == pytest.approx(
        np.asarray(network(pixels[:, 6:26, 14:34])).ravel(), abs=1e-4
    )


@pytest.mark.parametrize("kind", ["linear", "dense", "conv-gap"])
def test_a_classifier_learns(kind, chips, tmp_path):
    said = command("train", chips, "-o", tmp_path, "--tile", kind, "--steps", 120).stdout
    assert float(re.search(r"accuracy (\S+)", said)[1]) > 0.88
    assert set(load_detector(tmp_path).networks) == {"classifier"}


def test_detect_slides_a_classifier_and_mine_collects_its_mistakes(
    chips, airport, airport_file, tmp_path
):
    command("train", chips, "-o", model := tmp_path / "model", "--tile", "conv", "--steps", 250)
    found = planespotter.detect(airport_file, model=model)
    assert (nearest_m(on_globe(boxes.centres(airport.boxes[:5])), found) < 12).all()
    assert len(found) < 40

    patch, detector = Patch.whole(airport.pixels), load_detector(model)
    halves = np.concatenate(
        [
            slide(detector, patch, Rect(*core), 0.5)
            for core in ((0, 0, 333, 1280), (333, 0, 1280, 1280))
        ]
    )
    whole = slide(detector, patch, patch.rect, 0.5)
    sure = [
        sorted(map(tuple, each["box"][each["score"] > 0.5].round(3))) for each in (halves, whole)
    ]
    assert sure[0] == sure[1]

    labels = write_coco(tmp_path / "labels", pictures(2))
    assert command("mine", labels, "-o", tmp_path / "hard.npz", "--model", model).exit_code == 0
    assert not read_chips(tmp_path / "hard.npz").is_aircraft.any()
    assert (
        "both with aircraft and without"
        in command("train", tmp_path / "hard.npz", "-o", tmp_path / "m", "--tile", "conv").stderr
    )


def test_no_airport_is_on_both_sides_of_a_split():
    rng = np.random.default_rng(0)
    places = np.array(
        [[-122.375, 37.619], [-118.408, 33.943], [-116.507, 33.83], [-122.221, 37.721]]
    )
    which = rng.choice(4, 2000, p=[0.45, 0.4, 0.1, 0.05])
    chips = Chips(
        np.zeros((2000, 1, 1, 3), np.uint8),
        rng.random(2000) < 0.3,
        places[which] + rng.normal(0, 0.002, (2000, 2)),
    )
    assert np.array_equal(held_out(chips, True, rng), which >= 2)
    assert set(which[held_out(chips, False, rng)]) == {0, 1, 2, 3}


def test_the_counter_learns_and_evaluate_sets_it_beside_the_detections(
    airport, airport_file, tmp_path
):
    (tmp_path / "recipe.toml").write_text(
        "proposer = {steps = 225, batch_size = 12, check_every = 25, optimiser = 'muon'}"
    )
    labels = write_coco(tmp_path / "labels", pictures(2))
    said = command(
        "train",
        labels,
        "-o",
        tmp_path / "m",
        "--tile",
        "count",
        "--recipe",
        tmp_path / "recipe.toml",
    ).stdout
    losses = list(map(float, re.findall(r", loss ([\d.]+)", said)))
    assert np.mean(losses[-3:]) < 0.8 * losses[0]
    planespotter.detect(airport_file, tmp_path / "out")
    geopandas.GeoSeries(shapes_on_globe(airport.boxes), crs=4326).to_file(tmp_path / "truth.gpkg")
    assert (
        command(
            "evaluate", tmp_path / "out", tmp_path / "truth.gpkg", "--counter", tmp_path / "m"
        ).exit_code
        == 0
    )
    counting = json.loads((tmp_path / "out/evaluation/evaluation.json").read_text())["counting"]
    assert (counting["tiles"], counting["aircraft"], counting["detections"]["total"]) == (9, 22, 22)
    assert counting["detections"]["mean_error"] < counting["counter"]["mean_error"]
    assert (
        "places no aircraft"
        in command("detect", airport_file, "-o", tmp_path / "x", "--model", tmp_path / "m").stderr
    )
