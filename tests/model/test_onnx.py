"""A user's own detector: a tiny real ONNX network that finds red squares, in each export layout."""

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper

import planespotter
from planespotter.detection.tiled import _spans
from tests.kit.scenes import command, nearest_m, on_globe, write_scene

SIDE, CELL, BOX = 256, 8, 24
PLACES = np.array([[12, 12], [188, 100], [252, 260], [644, 596], [5124, 300]])


def export(file, layout, names="{0: 'plane', 1: 'ship'}"):
    """Each cell's anchor is a fixed box. Its two classes' scores are its red and its blue."""
    count, oriented = (SIDE // CELL) ** 2, "obb" in layout
    x, y = (np.indices([SIDE // CELL] * 2)[::-1].reshape(2, -1) + 0.5) * CELL
    geometry = [x, y, np.full(count, BOX), np.full(count, BOX / 2 if oriented else BOX)]
    if layout == "boxes":
        geometry = [x - BOX / 2, y - BOX / 2, x + BOX / 2, y + BOX / 2]
    constants = {
        "geometry": np.float32([geometry]),
        "shape": np.int64([1, 3, count]),
        "angle": np.full((1, 1, count), np.pi / 2, np.float32),
    }
    constants |= {
        "channels": np.int64([0] if "boxes" in layout else [0, 2]),
        "zero": np.zeros((1, 1, count), np.float32),
        "first": np.int64([0]),
        "most": np.int64([300]),
    }
    parts = ["geometry", "scores", *["zero"] * ("boxes" in layout), *["angle"] * oriented]
    nodes = [
        helper.make_node(
            "AveragePool", ["images"], ["cells"], kernel_shape=[CELL] * 2, strides=[CELL] * 2
        ),
        helper.make_node("Reshape", ["cells", "shape"], ["flat"]),
        helper.make_node("Pow", ["flat", "power"], ["sharp"]),
        helper.make_node("Gather", ["sharp", "channels"], ["scores"], axis=1),
        helper.make_node("Concat", parts, ["all" if "boxes" in layout else "output0"], axis=1),
    ]
    if "boxes" in layout:
        constants |= {"row": np.int64([count])}
        nodes += [
            helper.make_node("Reshape", ["scores", "row"], ["ranked"]),
            helper.make_node("TopK", ["ranked", "most"], ["best", "order"]),
            helper.make_node("Gather", ["all", "order"], ["top"], axis=2),
            helper.make_node("Transpose", ["top"], ["output0"], perm=[0, 2, 1]),
        ]
    tensors = [
        numpy_helper.from_array(value, name)
        for name, value in (constants | {"power": np.float32([8])}).items()
    ]
    ends = [
        [helper.make_tensor_value_info(*each)]
        for each in (("images", 1, [1, 3, SIDE, SIDE]), ("output0", 1, None))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "red", *ends, tensors),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=9,
    )
    helper.set_model_props(model, {"names": names, "task": "obb" if oriented else "detect"})
    onnx.save(model, file)
    return file


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    pixels = np.full((704, 5600, 3), 60, np.uint8)
    for (x, y), channel in [*((each, 0) for each in PLACES), ((404, 404), 2)]:
        pixels[y - 8 : y + 8, x - 8 : x + 8, channel] = 250
    return write_scene(tmp_path_factory.mktemp("onnx") / "a.tif", pixels)


@pytest.mark.parametrize("layout", ["anchors", "obb anchors", "boxes", "obb boxes"])
def test_each_layout_gives_each_aircraft_once_across_tiles_and_blocks(scene, tmp_path, layout):
    found = planespotter.detect(scene, model=export(tmp_path / "a.onnx", layout))
    assert (len(found), nearest_m(on_globe(PLACES), found).max() < 3) == (len(PLACES), True)
    sides = np.diff(found.to_crs(32631).bounds.to_numpy().reshape(-1, 2, 2), axis=1)[:, 0]
    assert np.median(sides, axis=0) == pytest.approx([6 if "obb" in layout else 12, 12], abs=0.1)


def test_its_classes_and_its_pixel_size_are_settings_that_a_rerun_respects(scene, tmp_path):
    words = (
        "detect",
        scene,
        "-o",
        tmp_path / "out",
        "--model",
        export(tmp_path / "a.onnx", "anchors", "{0: 'x', 1: 'y'}"),
    )
    assert "--model-classes" in command(*words).stderr
    assert "1 aircraft" in command(*words, "--model-classes", "y=fighter").stdout
    assert "1 done (1 earlier)" in command(*words, "--model-classes", "y=fighter").stdout
    assert "another search" in command(*words, "--model-classes", "0").stderr
    found = planespotter.detect(scene, model=words[-1], model_classes="y=fighter", model_gsd=0.25)
    assert (set(found.kind), found.to_crs(32631).area.max()) == (
        {"fighter"},
        pytest.approx(36, rel=0.01),
    )
    (tmp_path / "a.onnx").write_text("not a model")
    assert "cannot be read as an ONNX model" in command(*words).stderr


@given(
    st.integers(64, 700), st.floats(0.1, 3), st.integers(1, 4000), st.floats(0, 1), st.floats(0, 1)
)
def test_every_pixel_is_answered_for_by_a_tile_that_holds_it(side, gsd_m, length, one, other):
    first, last = sorted(int(each * length) for each in (one, other))
    covered = np.zeros(length, bool)
    for start, low, high in _spans(
        side, gsd_m, (max(0, first - side), min(length, last + side)), (first, last)
    ):
        covered[low:high] = True
        assert low == high or start <= low < high <= start + side
    assert covered[first:last].all()
