import json
import shutil
import tempfile
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import planespotter
from planespotter.evaluation.metrics import Tally, calibrate, match
from planespotter.geo import boxes
from planespotter.model.calibration import sigmoid
from planespotter.model.folder import SHIPPED_MODEL, read_description
from planespotter.schemas.kinds import KINDS
from planespotter.schemas.model import ModelDescription
from planespotter.training.synthetic.airport import CRS, GRID, draw_airport
from tests.kit.labels import write_yolo
from tests.kit.scenes import command, shapes_on_globe, write_scene


def coco_of(xyxy, **columns):
    coco = COCO()
    annotations = [
        {
            "id": index + 1,
            "image_id": 1,
            "category_id": 1,
            "iscrowd": 0,
            "area": 1,
            "bbox": [*box[:2], *boxes.sizes(box)],
        }
        | {name: values[index] for name, values in columns.items()}
        for index, box in enumerate(xyxy)
    ]
    coco.dataset = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": annotations}
    coco.createIndex()
    return coco


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 60))
def test_average_precision_agrees_with_the_coco_reference(seed, aircraft, detections):
    rng = np.random.default_rng(seed)
    truth = boxes.from_centres(
        rng.uniform(0, 150, (aircraft, 2)), rng.uniform(15, 40, (aircraft, 2))
    )
    found, scores = (
        rng.choice(truth, detections) + rng.uniform(-6, 6, (detections, 4)),
        rng.random(detections),
    )
    reference = COCOeval(coco_of(truth), coco_of(found, score=scores), "bbox")
    reference.evaluate()
    reference.accumulate()
    matches = match(found, scores, truth, reference.params.iouThrs)
    ours = [Tally(scores, column >= 0, aircraft).average_precision() for column in matches.T]
    assert ours == pytest.approx(reference.eval["precision"][:, :, 0, 0, -1].mean(axis=1))


def test_calibration_recovers_true_odds():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 3, 20_000)
    hits = rng.random(len(evidence)) < sigmoid(0.7 * evidence - 1)
    model = calibrate(
        Tally(sigmoid(1.2 * evidence + 0.5), hits, hits.sum()),
        ModelDescription(calibration=(1.2, 0.5)),
    )
    assert model.calibration == pytest.approx((0.7, -1), abs=0.05)
    assert 0.3 <= model.threshold <= 0.55


@pytest.fixture
def results(airport_file, tmp_path):
    planespotter.detect(airport_file, tmp_path / "out")
    return tmp_path / "out"


def save_truth(file, boxes_px):
    geopandas.GeoSeries(shapes_on_globe(boxes_px), crs=4326).to_file(file)
    return file


def test_evaluate_counts_each_kind_of_error(airport, results, tmp_path):
    imagined, unsearched = [100, 1150, 220, 1270], [9000, 0, 9050, 50]
    truth = save_truth(tmp_path / "truth.gpkg", [*airport.boxes[2:], imagined, unsearched])
    assert command("evaluate", results, truth).exit_code == 0
    figures = json.loads((results / "evaluation" / "evaluation.json").read_text())
    assert (figures["aircraft"], figures["detections"], figures["false_alarms"]) == (21, 22, 2)
    assert (figures["recall"], figures["false_per_km2"]) == pytest.approx(
        (20 / 21, 2 / 0.41), rel=0.01
    )
    assert (
        figures["by_size"]["over 45 m"]["recall"] < figures["by_size"]["15 to 25 m"]["recall"] == 1
    )
    for row in figures["by_size"].values():
        assert row["aircraft"] - row["missed"] == row["detections"] - row["false_alarms"]
    assert Image.open(results / "evaluation" / "errors.png").width == 3 * 144
    assert (results / "evaluation" / "precision-recall.png").exists()


def test_truth_for_other_ground_is_refused(results, tmp_path):
    result = command(
        "evaluate", results, save_truth(tmp_path / "truth.gpkg", [[9000, 0, 9050, 50]])
    )
    assert (result.exit_code, "none of its aircraft" in result.stderr) == (2, True)


def test_calibrate_lowers_the_scores_of_a_model_that_is_half_wrong(
    airport, airport_file, results, tmp_path
):
    model = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    truth = save_truth(tmp_path / "truth.gpkg", airport.boxes[:11])
    assert command("calibrate", model, "--on", results, truth).exit_code == 0
    assert read_description(model).calibration != read_description(SHIPPED_MODEL).calibration
    assert planespotter.detect(airport_file, model=model, threshold=0).score.head(22).mean() < 0.7
    assert "another model" in command("calibrate", model, "--on", results, truth).stderr


def evaluated(*words):
    with tempfile.TemporaryDirectory() as out:
        result = command("evaluate", *words, "-o", out)
        assert result.exit_code == 0, result.stderr
        return json.loads(Path(out, "evaluation.json").read_text()), result.stdout


def test_outlines_points_and_pixel_labels_all_score_as_boxes_do(airport, tmp_path):
    turned = GRID @ Affine.rotation(30)
    scene = write_scene(tmp_path / "images/0.tif", airport.pixels, transform=turned)
    planespotter.detect(scene, out := tmp_path / "out")
    outlines = geopandas.GeoSeries(shapely.polygons(airport.outlines), crs=CRS).affine_transform(
        turned.to_shapely()
    )
    outlines.to_frame("geometry").assign(kind=np.take(KINDS, airport.kinds)).to_file(
        tmp_path / "outlines.gpkg"
    )
    outlines.centroid.to_file(tmp_path / "points.shp")
    figures = [
        evaluated(out, each)[0]
        for each in (
            tmp_path / "outlines.gpkg",
            tmp_path / "points.shp",
            write_yolo(tmp_path / "yolo", [airport]),
        )
    ]
    assert [(each["aircraft"], each["f1"]) for each in figures] == [(22, 1)] * 3
    assert figures[0]["ap50_95"] == pytest.approx(figures[2]["ap50_95"], abs=0.01)
    assert sum(figures[0]["kinds"]["narrow_body"].values()) == 7
    assert evaluated("shipped", tmp_path / "outlines.gpkg")[0]["f1"] == 1


def test_only_scenes_that_the_truth_covers_are_scored_and_two_results_are_compared(
    airport, tmp_path
):
    for out, absent in (("all", ()), ("fewer", range(10))):
        write_scene(tmp_path / out / "a.tif", draw_airport(absent=absent).pixels)
        write_scene(
            tmp_path / out / "b.tif", airport.pixels, transform=GRID @ Affine.translation(5000, 0)
        )
        planespotter.detect(tmp_path / out, tmp_path / out / "out")
    truth = save_truth(tmp_path / "truth.gpkg", airport.boxes)
    figures, said = evaluated(tmp_path / "all/out", truth, "--against", tmp_path / "fewer/out")
    assert (figures["ap50"], "1 of 2 scenes" in said) == (1, True)
    against = figures["against"]
    assert (against["gained"], against["lost"], against["recall"]["difference"]) == (10, 0, 0.4545)
    assert 0 < against["recall"]["interval"][0] < 0.45 < against["recall"]["interval"][1] < 1
    assert evaluated(tmp_path / "all/out", truth, "--all-scenes")[0]["false_alarms"] == 22


def test_a_model_is_scored_on_a_sets_test_split(airport, tmp_path):
    write_yolo(tmp_path / "train", [draw_airport(absent=range(5))])
    write_yolo(tmp_path / "test", [airport])
    figures, said = evaluated("shipped", tmp_path)
    assert (figures["aircraft"], figures["recall"] > 0.9, "test split" in said) == (22, True, True)
