import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from planespotter import UsageError
from planespotter.geo.windows import STRIDE_PX
from planespotter.model import encoding, networks
from planespotter.model.folder import SAVED_MODEL, SHIPPED_MODEL, read_description, weights_file
from planespotter.model.saved import load_detector
from planespotter.raster.patches import Patch
from planespotter.schemas.architecture import Architecture


@pytest.fixture(scope="module")
def crops(airport):
    squares = encoding.crop_squares(airport.boxes[:4])
    return np.stack(
        [Patch.whole(airport.pixels).resample(each, encoding.CROP_PX) for each in squares]
    )


def test_the_shipped_model_is_small():
    assert sum(file.stat().st_size for file in SHIPPED_MODEL.rglob("*") if file.is_file()) <= 10**7


@pytest.mark.parametrize("name", Architecture().networks)
def test_the_saved_model_answers_as_its_weights_do_in_both_precisions(name, crops):
    network = networks.Net(name, Architecture())
    network.load_weights(weights_file(SHIPPED_MODEL, name))
    expected = np.asarray(network(crops.astype(np.float32)))
    saved = tf.saved_model.load(str(SHIPPED_MODEL / SAVED_MODEL))
    for precision, tolerance in (("float32", 1e-3), ("bfloat16", 0.35)):
        answer = saved.signatures[f"{name}_{precision}"](pixels=crops)["answer"].numpy()
        assert answer == pytest.approx(expected, abs=tolerance)


def test_nothing_beyond_the_halo_reaches_a_tiles_core(detector):
    rng, halo = np.random.default_rng(0), detector.description.reach_px
    one, other = rng.integers(
        0, 255, (2, 1, 4 * halo + STRIDE_PX, 4 * halo + STRIDE_PX, 3), np.uint8
    )
    other[:, halo:-halo, halo:-halo] = one[:, halo:-halo, halo:-halo]
    core = np.s_[0, 2 * halo // 8 : -2 * halo // 8, 2 * halo // 8 : -2 * halo // 8]
    assert np.array_equal(
        detector.networks["proposer"](one)[core], detector.networks["proposer"](other)[core]
    )
    assert not np.array_equal(
        detector.networks["proposer"](one), detector.networks["proposer"](other)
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
        load_detector(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UsageError, match="newer"):
        read_description(folder)


def test_threads_may_run_different_shapes_at_once(detector):
    """With one instance of a oneDNN kernel between them, this corrupts memory within seconds."""
    rng = np.random.default_rng(0)
    tiles = [
        rng.integers(0, 255, (1, 16 * rows, 16 * columns, 3), np.uint8)
        for rows in range(1, 7)
        for columns in range(1, 7)
    ]
    expected = list(map(detector.networks["proposer"], tiles))
    order = rng.integers(len(tiles), size=4000)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            pool.map(
                lambda index: np.array_equal(
                    detector.networks["proposer"](tiles[index]), expected[index]
                ),
                order,
            )
        )
