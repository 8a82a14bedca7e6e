"""A striped file's rows are decoded once, however often the search looks again."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import planespotter
from planespotter.geo.windows import Rect
from planespotter.raster import reader, spill
from tests.kit.scenes import write_scene

VALUES = np.random.default_rng(0).integers(0, 2**16, (40, 30, 3), np.uint16)
rects = st.builds(
    lambda left, top, width, height: Rect(left, top, left + width, top + height),
    *[st.integers(0, 15)] * 2,
    *[st.integers(1, 15)] * 2,
)


@given(rects, st.lists(st.tuples(st.integers(-2, 1), st.integers(3, 5)), max_size=2), rects)
def test_it_recalls_exactly_the_rows_that_followed_on(first, further, wanted):
    with closing(spill.Spill()) as kept:
        kept.keep(first, VALUES[first.slices])
        held = first
        for gap, rows in further:
            top = max(held.bottom + gap, held.top)
            rect = held._replace(top=top, bottom=min(top + rows, len(VALUES)))
            kept.keep(rect, VALUES[rect.slices])
            held = held._replace(bottom=rect.bottom) if gap <= 0 else held
        assert np.array_equal(kept.recall(held), VALUES[held.slices])
        if wanted.within(held) == wanted:
            assert np.array_equal(kept.recall(wanted), VALUES[wanted.slices])
        else:
            assert kept.recall(wanted) is None


@pytest.mark.parametrize("quick", [False, True])
def test_each_row_is_decoded_once_unless_the_disk_is_full(airport, tmp_path, monkeypatch, quick):
    pixels = airport.pixels.astype("uint16") * 8
    scene = write_scene(tmp_path / "a.tif", pixels, tiled=False, compress="lzw")
    rows, decode = [], reader._values
    monkeypatch.setattr(
        reader, "_values", lambda *words: rows.append(words[-1].height) or decode(*words)
    )
    found = planespotter.detect(scene, quick=quick)
    assert sum(rows) == len(pixels)

    monkeypatch.setattr(spill, "TemporaryFile", lambda **how: open("/dev/full", "r+b", **how))  # noqa: SIM115
    assert planespotter.detect(scene, quick=quick).equals(found)
    assert sum(rows) > 2 * len(pixels)
