import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planespotter import UsageError
from planespotter.geo.windows import STRIDE_PX
from planespotter.model import encoding, machine, networks
from planespotter.model.folder import SAVED_MODEL, SHIPPED_MODEL, read_description, weights_file
from planespotter.model.loading import load_detector
from planespotter.raster.patches import Patch
from tests.kit.scenes import process

DESIGN = read_description(SHIPPED_MODEL).architecture


def test_the_shipped_model_is_small():
    assert sum(file.stat().st_size for file in SHIPPED_MODEL.rglob("*") if file.is_file()) <= 25e6


@pytest.mark.parametrize("name", DESIGN.networks)
def test_every_exported_form_answers_as_the_weights_do(name, airport, monkeypatch):
    side = 64 if name == "proposer" else DESIGN.crop_px(name)
    crops = np.stack(
        [
            Patch.whole(airport.pixels).resample(each, side)
            for each in encoding.crop_squares(airport.boxes[:8])
        ]
    )
    network = networks.Net(name, DESIGN)
    network.load_weights(weights_file(SHIPPED_MODEL, name))
    expected = np.asarray(network(crops.astype(np.float32)))
    for runtime, precision, share in (
        ("tensorflow", "float32", 0.003),
        ("tensorflow", "float16", 0.01),
        ("litert", "float32", 0.003),
        ("litert", "int8", 0.06),
    ):
        monkeypatch.setenv(machine.PRECISION, precision)
        outputs = np.array(list(load_detector(SHIPPED_MODEL, runtime).infer(name, crops)))
        assert np.abs(outputs - expected).mean() < share * np.abs(expected).mean()


def test_nothing_beyond_the_halo_reaches_a_tiles_core(detector):
    rng, halo = np.random.default_rng(0), detector.description.reach_px
    one, other = rng.integers(0, 255, (2, 4 * halo + STRIDE_PX, 4 * halo + STRIDE_PX, 3), np.uint8)
    other[halo:-halo, halo:-halo] = one[halo:-halo, halo:-halo]
    core = np.s_[2 * halo // 8 : -2 * halo // 8, 2 * halo // 8 : -2 * halo // 8]
    first, second = detector.infer("proposer", [one, other])
    assert (np.array_equal(first[core], second[core]), np.array_equal(first, second)) == (
        True,
        False,
    )


def test_a_search_on_the_cpu_does_not_import_tensorflow(airport_file):
    program = (
        f"import sys, planespotter; planespotter.detect('{airport_file}'); "
        "assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_a_gpu_tensorflows_own_reason_is_shown(airport_file, tmp_path):
    result = process(
        "detect",
        airport_file,
        "-o",
        tmp_path,
        "--gpu",
        "any",
        capture_output=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1", "TF_CPP_MIN_LOG_LEVEL": "0"},
    )
    assert (result.returncode, "sees no GPU" in result.stderr, "It says:" in result.stderr) == (
        2,
        True,
        True,
    )


@given(st.floats(-3.1, 3.1), st.floats(-20, 20), st.floats(3, 90), st.floats(3, 90))
def test_answers_decode_to_what_was_encoded(angle, shift, width, height):
    box, origin = np.array([shift, 0, shift + width, height]), np.array([4.0, 9.0])
    answer = np.concatenate(
        [
            [0],
            encoding.encode_boxes(box, origin, 20),
            encoding.encode_pose(angle, width, height, 20),
        ]
    )
    assert encoding.decode_boxes(answer[encoding.BOX], origin, 20) == pytest.approx(box, abs=1e-9)
    (decoded,), (confidence,) = encoding.decode_angles(answer[None])
    assert (np.cos(decoded - angle), confidence) == pytest.approx((1, 1))


def test_a_bad_model_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="not a model folder"):
        read_description(tmp_path)
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    (folder / SAVED_MODEL / "saved_model.pb").write_bytes(b"cut short")
    with pytest.raises(UsageError, match="damaged"):
        load_detector(folder, "tensorflow")
    next((folder / "litert").glob("verifier*")).write_bytes(b"cut short")
    with pytest.raises(UsageError, match="damaged"):
        load_detector(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(UsageError, match="newer"):
        read_description(folder)


def test_threads_may_run_different_shapes_at_once(detector):
    rng = np.random.default_rng(0)
    tiles = [
        rng.integers(0, 255, (16 * rows, 16 * columns, 3), np.uint8)
        for rows in range(1, 7)
        for columns in range(1, 7)
    ]

    def infer(tile):
        return next(detector.infer("proposer", [tile]))

    expected = list(map(infer, tiles))
    order = rng.integers(len(tiles), size=600)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            pool.map(
                lambda index: np.array_equal(infer(tiles[index]), expected[index]),
                order,
            )
        )
