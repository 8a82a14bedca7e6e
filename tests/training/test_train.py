import json
import subprocess
import sys

import keras
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import planespotter
from planespotter.model import networks
from planespotter.model.encoding import LOGIT, NOSE, decode_angles
from planespotter.model.folder import SHIPPED_MODEL, read_description
from planespotter.training import proposer, verifier
from planespotter.training.chips import read_chips
from planespotter.training.loader import Loader, loading
from planespotter.training.loop import Trainer, make_batch
from planespotter.training.losses.verifier import loss
from planespotter.training.recipe import Recipe, Stage
from planespotter.training.sampling import PictureSampler
from tests.kit.labels import dataset, pictures, write_coco
from tests.kit.scenes import command

DEFAULT = read_description(SHIPPED_MODEL).architecture
RECIPE = """
mining_rounds = 2
proposer = {steps = 30, batch_size = 8, check_every = 10, learning_rate = 0.0001}
screener = {steps = 10, batch_size = 32, check_every = 10, learning_rate = 0.0001}
verifier = {steps = 20, batch_size = 32, check_every = 10, learning_rate = 0.0001}
refiner = {steps = 10, batch_size = 32, check_every = 10, learning_rate = 0.0001}
"""


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("labels"), pictures(6))


def sampler(name, labels):
    rng = np.random.default_rng(0)
    sampler = PictureSampler(dataset(labels).train, 0.3, rng)
    if name == "proposer":
        return (lambda: proposer.sample(sampler, DEFAULT, rng)), proposer.objective(DEFAULT).loss
    return verifier.CropSampler(sampler, [], [], name, DEFAULT, rng), loss


@pytest.mark.parametrize("name", DEFAULT.networks)
def test_a_network_learns_from_scratch(name, labels, tmp_path):
    keras.utils.set_random_seed(0)
    (sample, loss), seen = sampler(name, labels), []
    trainer = Trainer(
        networks.Net(name, DEFAULT), loss, Stage(steps=150, batch_size=12, check_every=25), tmp_path
    )
    trainer.run(
        lambda: make_batch(sample, 12), [], 150, lambda _, figures: seen.append(figures["loss"])
    )
    assert seen[-1] < 0.85 * seen[0]


@pytest.mark.parametrize("drawn_share", [0, 0.99], ids=["boxes", "synthetic"])
def test_the_refiners_aircraft_point_along_x(drawn_share, labels, detector):
    rng = np.random.default_rng(0)
    photos = PictureSampler(dataset(labels).train, drawn_share, rng)
    sample = verifier.CropSampler(photos, [], [], "refiner", DEFAULT, rng, detector)
    crops, targets = make_batch(sample, 150)
    answers = np.array(list(detector.infer("verifier", crops[targets[:, LOGIT] > 0])))
    angles, confidence = decode_angles(answers)
    assert np.mean(np.cos(angles[confidence > 0.7]) > 0.95) > 0.8
    noses = targets[:, NOSE][targets[:, NOSE].any(axis=1)]
    assert np.mean(noses[:, 0] > 0.95) > 0.8 if drawn_share else not len(noses)


def test_training_stops_early_and_keeps_the_best(labels, tmp_path):
    sample, loss = sampler("screener", labels)
    crops, targets = make_batch(sample, 16)
    opposite = targets * np.where(np.arange(targets.shape[1]) < 11, -1, 1).astype(np.float32)
    opposite[:, 0] += 1
    stage, seen = Stage(steps=500, batch_size=16, check_every=5, patience=2), []
    trainer = Trainer(networks.Net("screener", DEFAULT), loss, stage, tmp_path)
    trainer.run(
        lambda: (crops, targets),
        [(crops, opposite)],
        500,
        lambda _, figures: seen.append(figures["val_loss"]),
    )
    assert trainer.progress.step < 100
    assert float(loss(opposite, trainer.network(crops))) == pytest.approx(min(seen), rel=1e-3)


def test_each_worker_makes_crops_of_its_own_and_a_run_can_be_repeated(labels):
    recipe = Recipe(network=DEFAULT, screener=Stage(steps=1, batch_size=4), workers=2)
    photos = dataset(labels).train
    with loading(recipe, "screener", photos, (), 0) as loader:
        crops = [loader.batch()[0] for _ in range(4)]
    alone = [Loader(recipe, "screener", photos, (), 0, index) for index in range(2)]
    np.testing.assert_array_equal(crops, [each.batch()[0] for each in alone * 2])
    assert not np.array_equal(crops[0], crops[1])


def test_a_killed_fine_tuning_resumes_and_its_model_runs(labels, airport_file, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    model = tmp_path / "model"
    words = [
        sys.executable,
        "-m",
        "planespotter",
        "train",
        labels,
        "-o",
        model,
        "--recipe",
        tmp_path / "recipe.toml",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as first:
        next(line for line in first.stdout if "step 10 of 30" in line)
        first.kill()
    second = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "proposer: resuming from step" in second.stdout
    assert "step 10 of 30" not in second.stdout
    assert second.stdout.count("mined") == 6
    assert "the starting model has AP50" in second.stdout
    assert second.stderr == ""

    assert read_description(model).weights != read_description(SHIPPED_MODEL).weights
    assert 20 <= len(planespotter.detect(airport_file, model=model)) <= 24
    tags = EventAccumulator(str(model / "logs")).Reload().Tags()
    assert {"proposer/val_loss", "verifier/loss", "validation/ap50"} <= set(tags["scalars"])
    assert tags["images"] == ["validation/boxes"]

    other = write_coco(tmp_path / "other", pictures(3))
    assert "other labels" in command("train", other, "-o", model).stderr


def test_a_finished_model_is_never_overwritten(labels, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    result = command("train", labels, "-o", tmp_path, "--steps", 1)
    assert (result.exit_code, (tmp_path / "model.json").read_text()) == (2, "{}")


def test_a_bad_recipe_names_the_setting(labels, tmp_path):
    (tmp_path / "recipe.toml").write_text("sead = 1")
    assert (
        "recipe.toml: sead"
        in command("train", labels, "-o", tmp_path, "--recipe", tmp_path / "recipe.toml").stderr
    )


def test_mining_finds_what_the_labels_leave_out(tmp_path):
    file = write_coco(tmp_path, pictures(2))
    coco = json.loads(file.read_text())
    file.write_text(json.dumps(coco | {"annotations": coco["annotations"][:1]}))
    assert (
        command("mine", file, "-o", tmp_path / "hard.npz", "--limit", 10, "--images", 2).exit_code
        == 0
    )
    chips = read_chips(tmp_path / "hard.npz")
    assert (chips.images.shape, chips.is_aircraft.any()) == ((10, 48, 48, 3), False)
    assert (tmp_path / "hard.png").exists()
