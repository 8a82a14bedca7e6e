"""Where the cuts between tiles and blocks fall changes nothing."""

from itertools import pairwise, product

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter.detection.block import BlockResult, search_block
from planespotter.detection.merge import merge_blocks
from planespotter.detection.options import load_options
from planespotter.detection.plan import Block
from planespotter.geo import boxes
from planespotter.geo.windows import BLOCK_GRID_PX, Rect
from planespotter.model.loading import LoadedModel
from tests.kit.scenes import planned, write_scene

SIDE, SEAM = 512, 256


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    options, file = load_options(), tmp_path_factory.mktemp("seams") / "a.tif"
    model = LoadedModel(options)

    def run(pixels, cuts, tile_px):
        """Search a scene as the job does, but in these blocks. Boxes come back in its pixels."""
        result, plan = planned(write_scene(file, pixels))
        cores = [
            Rect(left, top, right, bottom)
            for (top, bottom), (left, right) in product(pairwise(cuts), repeat=2)
        ]
        blocks = [
            BlockResult(Block(result, plan, core), search_block(model, plan, core, tile_px)[0])
            for core in cores
        ]
        found = merge_blocks(blocks, options).findings.aircraft.to_pandas()
        shapes = shapely.transform(
            shapely.from_wkb(found.geometry), plan.raster.georeference.to_pixels
        )
        return found[found.score >= options.min_score], shapely.bounds(shapes).reshape(-1, 4)[
            found.score >= options.min_score
        ]

    return run


def check_one_aircraft(search, airport, size, x, y):
    airliner = airport.boxes[-1]  # it stands alone on the runway
    scale = size / boxes.long_sides(airliner)
    centre = boxes.centres(airliner) - np.array([x, y]) / scale
    view = airport.view(centre, SIDE, scale, 0, mirror=False)
    for cuts, tile_px in (([0, SEAM, SIDE], 1024), ([0, SIDE], SEAM + 64)):
        found = search(view.pixels, cuts, tile_px)[1]
        touching = found[boxes.shared_area(found, view.boxes[-1]) > 0]
        assert len(touching) == 1
        assert boxes.iou(touching[0], view.boxes[-1]) > 0.6


@pytest.mark.parametrize("across_corner", [False, True])
def test_an_aircraft_is_found_once_at_every_offset(search, airport, across_corner):
    for offset in range(-20, 21, 3):
        check_one_aircraft(search, airport, 70, offset, offset if across_corner else -70)


@settings(max_examples=40)
@given(st.floats(30, 160), st.floats(-0.55, 0.55), st.floats(-0.55, 0.55))
def test_an_aircraft_of_any_size_near_a_corner_is_found_once(search, airport, size, x, y):
    check_one_aircraft(search, airport, size, x * size, y * size)


@settings(max_examples=8)
@given(st.integers(128, 1600), st.integers(1, 9))
def test_any_tiling_gives_the_same_detections(search, airport, tile_px, cut):
    expected, expected_boxes = search(airport.pixels, [0, 1280], 4096)
    found, found_boxes = search(airport.pixels, [0, cut * BLOCK_GRID_PX, 1280], tile_px)
    assert len(expected) == 22
    order = boxes.iou(expected_boxes[:, None], found_boxes).argmax(axis=1)
    assert (len(found), found_boxes[order]) == (22, pytest.approx(expected_boxes, abs=0.1))
    assert found.score.to_numpy()[order] == pytest.approx(expected.score, abs=0.002)


def test_a_cut_aircraft_is_truncated_and_has_no_measurements(search, airport):
    view = airport.view(boxes.centres(airport.boxes[-1]), SIDE, 1, 0, mirror=False)
    whole, cut = (search(view.pixels[:, :right], [0, SIDE], 1024) for right in (SIDE, SEAM + 12))
    whole, cut = (
        rows.iloc[boxes.iou(found, view.boxes[-1]).argmax()] for rows, found in (whole, cut)
    )
    assert (whole.truncated, cut.truncated) == (False, True)
    assert (np.isfinite(whole.length_m), np.isfinite(cut.length_m)) == (True, False)
