import tomllib

import pandas as pd
import pytest

from planespotter.model.folder import SHIPPED_MODEL, read_description
from planespotter.training.recipe import make_recipe
from planespotter.training.space import Space
from tests.kit.labels import pictures, write_coco
from tests.kit.scenes import command


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("labels"), pictures(5))


def test_a_study_resumes_and_train_takes_its_recipe(labels, tmp_path):
    (tmp_path / "base.toml").write_text(
        "mining_rounds = 1\nproposer.batch_size = 4\nproposer.drawn_share = 0"
    )
    words = [
        "tune",
        labels,
        "-o",
        tmp_path,
        "--from",
        "shipped",
        "--steps",
        4,
        "--recipe",
        tmp_path / "base.toml",
        "--max-ms-per-km2",
        1e5,
    ]
    assert "no trial finished" in command(*words, "--minutes", 0.005).stderr
    assert command(*words, "--trials", 1).exit_code == 0
    assert "best of 3 trials" in command(*words, "--trials", 3).stdout
    trials = pd.read_csv(tmp_path / "trials.csv").query("state == 'COMPLETE'")
    assert (
        len(trials),
        trials.params_learning_rate.nunique(),
        trials.params_learning_rate.iloc[0],
    ) == (3, 3, 0.0003)
    recipe = tomllib.loads((tmp_path / "recipe.toml").read_text())["proposer"]
    assert recipe["learning_rate"] == pytest.approx(
        trials.params_learning_rate[trials.value.idxmax()]
    )
    assert (recipe["steps"], recipe["batch_size"]) == (500, 4)
    assert (tmp_path / "importance.png").stat().st_size
    assert (
        command(
            "train",
            labels,
            "-o",
            tmp_path / "m",
            "--from",
            "shipped",
            "--recipe",
            tmp_path / "recipe.toml",
            "--steps",
            1,
        ).exit_code
        == 0
    )
    assert "other labels or settings" in command(*words, "--steps", 5).stderr


def test_a_design_over_the_speed_limit_is_never_trained(labels, tmp_path):
    result = command("tune", labels, "-o", tmp_path, "--trials", 2, "--max-ms-per-km2", 0.001)
    assert (result.exit_code, result.stdout.count("too slow")) == (1, 2)


def test_what_the_user_set_stays_fixed(tmp_path):
    def free(start=None, file=None, **network):
        return set(Space(make_recipe(file, start, None, network), 10).free)

    (tmp_path / "recipe.toml").write_text("network.depth = 2\nproposer.optimiser = 'sgd'")
    assert free() - free(file=tmp_path / "recipe.toml", head="ssd") == {
        "depth",
        "optimiser",
        "head",
    }
    assert free() - free(backbone="resnet") == {"backbone", "width", "batch_norm", "activation"}
    assert free(read_description(SHIPPED_MODEL)) == {
        "learning_rate",
        "weight_decay",
        "optimiser",
        "schedule",
        "drawn_share",
    }
