"""Every backbone and head learns, and survives export."""

from itertools import product
from typing import get_args

import keras
import numpy as np
import pytest
from safetensors.numpy import save_file

from planespotter import UsageError
from planespotter.detection.proposals import propose
from planespotter.detection.pyramid import Pyramid
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.geo.windows import STRIDE_PX
from planespotter.model.encoding import CELL_PX
from planespotter.model.loading import load_detector
from planespotter.model.networks import Net, fold
from planespotter.model.pretrained import load_pretrained
from planespotter.raster.patches import Patch
from planespotter.schemas.architecture import Architecture, Backbone, Head
from planespotter.training.loop import make_batch
from planespotter.training.losses import ssd, yolo
from planespotter.training.losses.crop import CROP_PX, Truth
from planespotter.training.proposer import objective
from planespotter.training.recipe import Recipe, Stage
from planespotter.training.run import running
from tests.kit.labels import pictures, write_coco
from tests.kit.scenes import command, noise, write_scene


def truth_of(labels, box_weight=1):
    return Truth(labels, np.full(len(labels), box_weight), np.ones(len(labels), bool), 0)


def crosses(rng, side=CROP_PX):
    """Return a picture that takes few steps to learn, with a cross in each 64 px square."""
    pixels = rng.integers(40, 90, (side, side, 3), np.uint8)
    centres = np.array(list(product(range(32, side, 64), repeat=2)))
    centres += rng.integers(-12, 13, centres.shape)
    halves = rng.integers(8, 19, (len(centres), 1))
    for (x, y), (half,) in zip(centres, halves, strict=True):
        pixels[y - half : y + half, x - 3 : x + 3] = pixels[y - 3 : y + 3, x - half : x + half] = (
            230
        )
    return pixels, boxes.from_centres(centres, 2.0 * halves)


@pytest.mark.parametrize(
    ("network", "stage"),
    [
        ({"backbone": "squeezenet", "head": "yolo"}, {}),
        ({"backbone": "darknet", "head": "ssd", "activation": "leaky_relu"}, {"schedule": "step"}),
        (
            {"backbone": "inception", "activation": "maxout", "dropout": 0.05},
            {"optimiser": "rmsprop"},
        ),
        ({"backbone": "resnet", "width": 0.25}, {"optimiser": "sgd", "learning_rate": 0.02}),
        (
            {"head": "yolo", "assign_neighbours": False, "batch_norm": False, "depth": 2},
            {"learning_rate": 0.002},
        ),
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_a_design_learns_and_its_saved_model_finds_what_it_learned(network, stage, tmp_path):
    design, rng = Architecture(**network), np.random.default_rng(0)
    stage = Stage(**{"steps": 220, "batch_size": 4, "learning_rate": 0.005} | stage)

    def sample():
        pixels, labels = crosses(rng)
        return pixels, objective(design).encode(truth_of(labels), design)

    with running(Recipe(network=design, pretrained="none"), tmp_path, None, "") as run:
        run.trainer("proposer", objective(design).loss, stage).run(
            lambda: make_batch(sample, stage.batch_size), [], stage.steps, lambda *_: None
        )
        run.export(run.description)

    pixels, truth = crosses(rng, 3 * CROP_PX)
    patch, detector = Patch.whole(pixels), load_detector(tmp_path)
    pyramid = Pyramid((patch,), np.nan)
    found, logits, _ = propose(detector, pyramid, patch.rect, 1536)
    best = found[suppress(found, logits)][: len(truth)]
    assert (boxes.iou(truth[:, None], best).max(axis=1, initial=0) > 0.5).mean() >= 0.8
    assert propose(detector, pyramid, patch.rect, 400)[0] == pytest.approx(found, abs=0.01)


@pytest.mark.parametrize(("backbone", "head"), list(product(get_args(Backbone), get_args(Head))))
def test_any_backbone_takes_any_head_folds_exactly_and_knows_its_reach(backbone, head):
    keras.utils.set_random_seed(0)
    network = Net("proposer", Architecture(backbone=backbone, head=head, width=0.25))
    rng, halo = np.random.default_rng(0), network.reach_px
    network.set_weights(
        [
            each + rng.uniform(0, 0.3, each.shape) * (each.ndim == 1)
            for each in network.get_weights()
        ]
    )
    side = 2 * (halo + STRIDE_PX) + STRIDE_PX
    pixels = rng.uniform(0, 255, (2, side, side, 3)).astype(np.float32)
    pixels[1, STRIDE_PX:-STRIDE_PX, STRIDE_PX:-STRIDE_PX] = pixels[
        0, STRIDE_PX:-STRIDE_PX, STRIDE_PX:-STRIDE_PX
    ]
    raw = network(pixels)
    assert np.asarray(fold(network, "float32")(pixels)) == pytest.approx(np.asarray(raw), abs=1e-3)
    answers, edge = np.asarray(network.for_search(raw)), (halo + STRIDE_PX) // CELL_PX
    assert answers.shape == (2, side // CELL_PX, side // CELL_PX, 5 + (head == "subpixel"))
    assert np.array_equal(*answers[:, edge:-edge, edge:-edge])
    assert not np.array_equal(*answers)


def test_yolo_gives_a_crowded_cell_a_box_for_each_aircraft_and_neighbours_on_request():
    crowd = boxes.from_centres(np.array([[35.0, 35], [45, 45]]), np.array([9.0]))
    for neighbours, boxes_taken in ((False, 2), (True, 6)):
        target = yolo.encode(truth_of(crowd), Architecture(assign_neighbours=neighbours))
        assert (target[2, 2, :, 0].sum(), target[..., 0].sum()) == (2, boxes_taken)


def test_ssd_learns_from_the_three_hardest_negatives_for_each_positive():
    target = ssd.encode(truth_of(np.array([[40.0, 40, 70, 70]]), 0), Architecture())[None]
    positives, answer = int(target[..., 0].sum()), np.zeros((*target.shape[:-1], 5), np.float32)
    logits = np.where(target[..., 0], 30.0, -30).ravel()
    negatives = np.random.default_rng(0).permutation(np.flatnonzero(target[..., 6]))
    logits[negatives[: 9 * positives]] = np.repeat([60, 40, 40, *[20] * 6], positives)
    answer[..., 0] = logits.reshape(answer.shape[:-1])
    assert float(ssd.loss(target, answer.reshape(1, 8, 8, -1))) == pytest.approx(60 + 40 + 40)


def test_resnet_takes_pytorchs_weights(tmp_path):
    rng, weights = np.random.default_rng(0), {}
    layers = [("conv1", "bn1", 64, 3, 7)]
    for stage, before, width in ((1, 64, 64), (2, 64, 128), (3, 128, 256)):
        name = f"layer{stage}.0"
        layers += [
            (f"{name}.conv1", f"{name}.bn1", width, before, 3),
            (f"{name}.conv2", f"{name}.bn2", width, width, 3),
        ]
        layers += [(f"{name}.downsample.0", f"{name}.downsample.1", width, before, 1)]
    for conv, norm, width, before, kernel in layers:
        weights[f"{conv}.weight"] = rng.standard_normal((width, before, kernel, kernel), np.float32)
        weights |= {
            f"{norm}.{kind}": rng.random(width, np.float32)
            for kind in ("weight", "bias", "running_mean", "running_var")
        }
    save_file(weights, file := tmp_path / "model.safetensors")
    network = Net("proposer", Architecture(backbone="resnet"))
    load_pretrained(network, str(file))
    kernel, _ = fold(network, "float32").get_layer("resnet.layer2.0.conv1").get_weights()
    gain = weights["layer2.0.bn1.weight"][5] / np.sqrt(
        weights["layer2.0.bn1.running_var"][5] + 1e-5
    )
    assert kernel[0, 2, 7, 5] == pytest.approx(
        weights["layer2.0.conv1.weight"][5, 7, 0, 2] * gain, rel=1e-4
    )
    with pytest.raises(UsageError, match="not the weights"):
        load_pretrained(Net("proposer", Architecture(backbone="resnet", depth=2)), str(file))
    with pytest.raises(UsageError, match="width of 1"):
        load_pretrained(Net("proposer", Architecture(backbone="resnet", width=0.5)), str(file))


def test_the_command_trains_a_design_that_detect_runs_and_from_keeps(tmp_path):
    labels = write_coco(tmp_path, pictures(2))
    assert (
        command(
            "train",
            labels,
            "-o",
            tmp_path / "m",
            "--backbone",
            "darknet",
            "--head",
            "yolo",
            "--steps",
            2,
        ).exit_code
        == 0
    )
    assert load_detector(tmp_path / "m").description.architecture == Architecture(
        backbone="darknet", head="yolo"
    )
    assert (
        command(
            "detect",
            write_scene(tmp_path / "a.tif", noise()),
            "-o",
            tmp_path / "out",
            "--model",
            tmp_path / "m",
        ).exit_code
        == 0
    )
    assert "another design" in command("train", labels, "-o", tmp_path / "m", "--steps", 2).stderr
    assert (
        "keeps its model's design"
        in command(
            "train", labels, "-o", tmp_path / "n", "--from", tmp_path / "m", "--head", "ssd"
        ).stderr
    )
