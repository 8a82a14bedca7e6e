"""Train every design under one budget, and print the tables of docs/designs.md.

A model that is already in the work folder is kept, so a second run only measures.
"""

import json
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import planespotter
from benchmarks.bench import Bench
from benchmarks.measure import COMMAND, measure
from benchmarks.sections import parser_of, run_sections
from planespotter.model.folder import SHIPPED_MODEL, read_description, weights_file
from planespotter.model.loading import load_detector

STEPS, LONG_STEPS = 1000, 15_000
DETECTORS = (
    ("plain", "subpixel"),
    ("default", "default"),
    ("default", "yolo"),
    ("default", "ssd"),
    ("squeezenet", "yolo"),
    ("darknet", "ssd"),
    ("inception", "default"),
    ("resnet", "default"),
)
CLASSIFIERS = ("linear", "dense", "conv", "conv-gap")
PHOTOS = "data/train/aerial-airport/annotations.json"
COUNTER_RECIPE = Path(__file__).parents[1] / "recipes/counter.toml"
CHIPS = "data/train/planesnet/planesnet.npz"


def trained(bench: Bench, name: str, *words: object) -> Path:
    model = bench.work.parent / "designs" / name
    if not (model / "output.txt").exists():
        cost = measure(*COMMAND, "train", *words, "-o", model)
        (model / "output.txt").write_text(f"{cost.output}{cost}\n")
    return model


def backgrounds(bench: Bench) -> list[str]:
    return [f"--background={each}" for each in sorted(bench.shared.glob("data/train/*-background"))]


def weights(model: Path) -> str:
    design = load_detector(model).description.architecture  # TensorFlow starts as in a search
    from planespotter.model.networks import Net

    return f"{Net(design.networks[0], design).count_params():,}"


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def on_scenes(bench: Bench) -> list[str]:
    """Return AP50 on NWPU and Airbus, false alarms on aircraft-free ground, and CPU ms per km2."""
    cells = []
    for dataset in ("nwpu", "airbus"):
        scenes, started = bench.scenes(dataset), time.process_time()
        figures, found = bench.score(scenes, scenes / "truth.geojson")
        cells.append(f"{figures['ap50']:.3f}")
        if dataset == "nwpu":
            alarms = found.scene.isin(bench.empty_scenes(dataset)).sum()
    cpu_ms = (time.process_time() - started) * 1000 / figures["searched_km2"]
    alarms += len(planespotter.detect(bench.scenes("naip-background", "val"), model=bench.model))
    return [*cells, str(alarms), f"{cpu_ms:.0f}"]


def detectors(bench: Bench) -> Iterator[str]:
    """Only the proposer is trained, since a briefly trained verifier would hide its design."""
    recipe = bench.work / "proposer.toml"
    recipe.write_text(f"proposer.steps = {STEPS}\nverifier.steps = 0")
    yield row("Backbone", "Head", "Weights", "NWPU", "Airbus", "False alarms", "CPU ms/km2")
    for backbone, head in DETECTORS:
        words = ["--backbone", backbone, "--head", head, "--recipe", recipe]
        model = trained(bench, f"{backbone}-{head}", bench.shared / PHOTOS, *words)
        with tempfile.TemporaryDirectory() as mixed:
            put_before_shipped_verifier(model, Path(mixed))
            yield row(backbone, head, weights(model), *on_scenes(replace(bench, model=Path(mixed))))
    yield row("shipped", "", weights(SHIPPED_MODEL), *on_scenes(bench))


def put_before_shipped_verifier(model: Path, out: Path) -> None:
    """Write the shipped model, with another's proposer in place of its own."""
    from planespotter.model.export import write_model
    from planespotter.model.networks import Net

    own, shipped = read_description(model), read_description(SHIPPED_MODEL)
    on_crops = shipped.architecture.model_dump(include={"verifier", "refiner"})
    design = own.architecture.model_copy(update=on_crops)
    kept = {
        "architecture": design,
        "reach_px": own.reach_px,
        "candidate_score": own.candidate_score,
    }
    networks = [Net(name, design) for name in design.networks]
    for network in networks:
        folder = model if network.name == "proposer" else SHIPPED_MODEL
        network.load_weights(weights_file(folder, network.name))
    write_model(out, networks, shipped.model_copy(update=kept), {})


def classifiers(bench: Bench) -> Iterator[str]:
    (recipe := bench.work / "random.toml").write_text('hold_out = "random"')
    yield row("Classifier", "Weights", "Random split", "Split by airport")
    for kind in CLASSIFIERS:
        words = [bench.shared / CHIPS, "--tile", kind]
        models = (
            trained(bench, f"{kind}-random", *words, "--recipe", recipe),
            trained(bench, kind, *words),
        )
        yield row(kind, weights(models[0]), *map(accuracy, models))
    words = [bench.shared / CHIPS, "--tile", "conv", "--steps", LONG_STEPS, "--recipe", recipe]
    longer = trained(bench, "conv-random-long", *words)
    yield row(f"conv, {LONG_STEPS:,} steps", weights(longer), accuracy(longer), "")


def accuracy(model: Path) -> str:
    return re.findall(r"accuracy (.*)", (model / "output.txt").read_text())[0]


def windows(bench: Bench) -> Iterator[str]:
    before = trained(bench, "conv", bench.shared / CHIPS, "--tile", "conv")
    if not (hard := before / "hard.npz").exists():
        words = ["--model", before, "--limit", 4000, "--images", 300, "-o", hard]
        measure(*COMMAND, "mine", bench.shared / PHOTOS, *backgrounds(bench), *words)
    after = trained(
        bench, "conv-mined", bench.shared / CHIPS, hard, "--from", before, "--steps", 2000
    )
    yield row("Mining", "NWPU", "Airbus", "False alarms", "CPU ms/km2")
    for name, model in (("before", before), ("after", after)):
        yield row(name, *on_scenes(replace(bench, model=model)))


def counter(bench: Bench) -> Iterator[str]:
    words = [*backgrounds(bench), "--tile", "count", "--recipe", COUNTER_RECIPE]
    baseline = trained(bench, "count", bench.shared / PHOTOS, *words)
    scenes = bench.scenes("airbus")
    with tempfile.TemporaryDirectory() as out:
        planespotter.detect(scenes, out)
        measure(*COMMAND, "evaluate", out, scenes / "truth.geojson", "--counter", baseline)
        yield str(json.loads(Path(out, "evaluation/evaluation.json").read_text())["counting"])


SECTIONS = {
    "detectors": detectors,
    "classifiers": classifiers,
    "windows": windows,
    "counter": counter,
}

if __name__ == "__main__":
    parser = parser_of(__doc__, SECTIONS)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    options = parser.parse_args()
    run_sections(
        SECTIONS,
        options,
        Bench(options.shared, options.work.absolute(), options.split, SHIPPED_MODEL),
    )
