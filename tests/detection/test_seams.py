"""Where the cuts between tiles and blocks fall changes nothing."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter.detection.proposals import propose
from planespotter.detection.verification import glance_at, verify
from planespotter.geo import boxes
from planespotter.geo.nms import suppress
from planespotter.geo.windows import Rect, block_halo
from planespotter.raster.patches import Patch

SIDE, SEAM = 384, 192


def search(detector, pixels, cuts, tile_px):
    """Search as the job does: each block sees only its own window."""
    whole, found = Patch.whole(pixels), []
    for (top, bottom), (left, right) in product(pairwise(cuts), repeat=2):
        core = Rect(left, top, right, bottom)
        window = core.grown(block_halo(detector.description.reach_px)).within(whole.rect)
        patch = Patch(whole.cut(window), window)
        found.append(
            verify(detector, patch, *propose(detector, patch, core, tile_px), glance_at(patch))
        )
    detections = np.concatenate(found)
    return detections[suppress(detections["box"], detections["score"])]


def check_one_aircraft(detector, airport, size, x, y):
    airliner = airport.boxes[-1]  # it stands alone on the runway
    scale = size / boxes.long_sides(airliner)
    centre = boxes.centres(airliner) - np.array([x, y]) / scale
    view = airport.view(centre, SIDE, scale, 0, mirror=False)
    for cuts, tile_px in (([0, SEAM, SIDE], 1024), ([0, SIDE], SEAM + 96)):
        found = search(detector, view.pixels, cuts, tile_px)
        found = found[found["score"] >= detector.description.threshold]
        touching = found["box"][boxes.shared_area(found["box"], view.boxes[-1]) > 0]
        assert len(touching) == 1
        assert boxes.iou(touching[0], view.boxes[-1]) > 0.6


@pytest.mark.parametrize("across_corner", [False, True])
def test_an_aircraft_is_found_once_at_every_offset(detector, airport, across_corner):
    for offset in range(-20, 21):
        check_one_aircraft(detector, airport, 36, offset, offset if across_corner else -70)


@settings(max_examples=40)
@given(st.floats(16, 150), st.floats(-0.55, 0.55), st.floats(-0.55, 0.55))
def test_an_aircraft_of_any_size_near_a_corner_is_found_once(detector, airport, size, x, y):
    check_one_aircraft(detector, airport, size, x * size, y * size)


@settings(max_examples=8)
@given(st.integers(128, 1600), st.integers(1, 12))
def test_any_tiling_gives_the_same_sightings(detector, airport, tile_px, cut):
    pixels = Patch.whole(airport.pixels).coarser(2).pixels
    expected = search(detector, pixels, [0, len(pixels)], 4096)
    found = search(detector, pixels, [0, cut * 48, len(pixels)], tile_px)
    assert len(expected) >= 20
    assert found["box"] == pytest.approx(expected["box"], abs=0.1)
    assert found["score"] == pytest.approx(expected["score"], abs=0.002)


def test_a_cut_aircraft_is_truncated_and_has_no_measurements(detector, airport):
    airliner = airport.boxes[-1]
    view = airport.view(boxes.centres(airliner), SIDE, 0.5, 0, mirror=False)
    whole, cut = (
        search(detector, view.pixels[:, :right], [0, SIDE], 1024) for right in (SIDE, SEAM + 6)
    )
    whole, cut = (each[boxes.iou(each["box"], view.boxes[-1]).argmax()] for each in (whole, cut))
    assert (whole["truncated"], cut["truncated"]) == (False, True)
    assert np.isfinite(whole["pose"]).all()
    assert np.isnan(cut["pose"]).all()
