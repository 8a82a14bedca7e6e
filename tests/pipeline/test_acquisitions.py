"""Which scenes show the same moment: each aircraft of each acquisition has one row."""

import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import planespotter
from planespotter.results.folder import ResultFolder
from planespotter.review.selection import Selection
from planespotter.review.session import Choice, ReviewSession
from planespotter.training.synthetic.airport import GRID, draw_airport
from tests.kit.scenes import command, noise, rows, write_scene

pytestmark = pytest.mark.filterwarnings("ignore::planespotter.SceneWarning")
TOP, BOTTOM = 200, 400  # the row of five airliners
WHOLE, WEST, EAST = (64, 896), (64, 560), (416, 896)


@cache
def apron(*absent, seed=1):
    return draw_airport(seed, absent).pixels


def clip(file, pixels, columns=WHOLE, **profile):
    grid = GRID @ Affine.translation(columns[0], TOP)
    return write_scene(file, pixels[TOP:BOTTOM, slice(*columns)], transform=grid, **profile)


def counts(out):
    """Return each acquisition's number of aircraft, sorted."""
    return sorted(Counter(rows(out).acquisition).values())


def search(tmp_path, nights):
    for night in nights:
        planespotter.detect(night, tmp_path / "out")
    return counts(tmp_path / "out")


def add_overviews(file):
    with rasterio.open(file, "r+") as raster:
        raster.build_overviews([2])


@pytest.mark.parametrize("one_night", [True, False])
@pytest.mark.parametrize(
    "names",
    [
        ("lhr_2024-05-01_0930", "lhr_2024-05-01_1545"),
        ("lhr_2024-05-01_am", "lhr_2024-05-01_pm"),
        ("first", "second"),
        ("lhr_2024-05-01", "undated"),
    ],
)
def test_two_moments_stay_apart_even_if_only_one_aircraft_moved(tmp_path, names, one_night):
    files = [
        clip(tmp_path / f"{name}.tif", each)
        for name, each in zip(names, (apron(0), apron()), strict=True)
    ]
    assert search(tmp_path, [files] if one_night else files) == [4, 5]


def test_a_scene_that_abuts_two_moments_does_not_join_them(tmp_path):
    am, pm = (
        clip(tmp_path / f"x_20240501_{name}.tif", each, (64, 570))
        for name, each in (("am", apron(0)), ("pm", apron()))
    )
    third = clip(tmp_path / "x_20240501_east.tif", apron(), (400, 896))
    assert search(tmp_path, [am, pm, third]) in ([2, 5], [3, 4])


@pytest.mark.parametrize(
    "form", ["tile{}_20240501T103000", "tile{}_20240501", "x_20240501_{}", "part{}"]
)
def test_overlapping_tiles_are_one_acquisition(tmp_path, form):
    tiles = [
        clip(tmp_path / f"{form.format(n)}.tif", apron(), each)
        for n, each in enumerate((WEST, EAST))
    ]
    assert search(tmp_path, tiles) == [5]


def test_blank_shared_ground_proves_nothing(tmp_path):
    pixels = apron().copy()
    pixels[:, 380:600] = 150
    assert search(
        tmp_path, [clip(tmp_path / f"{n}.tif", pixels, each) for n, each in enumerate((WEST, EAST))]
    ) == [2, 2]


def reprocessed(source, file):
    with rasterio.open(source) as raster:
        pixels, grid = raster.read().transpose(1, 2, 0), raster.transform
    coarser = cv2.resize(
        255 * (pixels / 255) ** 1.3, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA
    )
    grid @= Affine.translation(2, -1) @ Affine.scale(4 / 3)
    write_scene(file, coarser.astype(np.uint8), transform=grid, compress="jpeg", jpeg_quality=60)


@pytest.mark.parametrize("one_night", [True, False])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("b.tif", shutil.copy),
        ("b.tif", os.symlink),
        ("b.vrt", lambda source, file: rasterio.shutil.copy(source, file, driver="VRT")),
        ("b_20240501.tif", reprocessed),
    ],
    ids=["copy", "link", "vrt", "reprocessed"],
)
def test_copies_and_products_of_one_image_count_once(tmp_path, name, make, one_night):
    make(source := clip(tmp_path / "a.tif", apron()), other := tmp_path / name)
    assert search(tmp_path, [[source, other]] if one_night else [source, other]) == [5]


def test_a_renamed_scene_keeps_its_ids_and_one_row(tmp_path):
    before = planespotter.detect(clip(tmp_path / "a.tif", apron()), tmp_path / "out")
    after = planespotter.detect((tmp_path / "a.tif").rename(tmp_path / "b.tif"), tmp_path / "out")
    assert (list(after.id), len(rows(tmp_path / "out", "scenes"))) == (list(before.id), 1)


def test_a_superseded_scene_waits_behind_its_replacement(tmp_path):
    old = clip(tmp_path / "x_20240501T103000_v1.tif", apron(0))
    new = clip(tmp_path / "x_20240501T103000_v2.tif", apron())
    assert search(tmp_path, [old, new]) == [5]
    add_overviews(old)
    assert search(tmp_path, [[old, new]]) == [5]
    command("forget", tmp_path / "out", new)
    assert counts(tmp_path / "out") == [4]


def reviewed(out):
    return Selection.of(ResultFolder.at(str(out))).table()["review"].to_pylist()


def test_decisions_follow_their_image_and_no_other(tmp_path):
    scene, out = clip(tmp_path / "latest.tif", apron()), tmp_path / "out"
    found = planespotter.detect(scene, out)
    selection = Selection.of(ResultFolder.at(str(out)))
    ReviewSession(selection).decide([Choice(each, True) for each in found.id], "me")
    add_overviews(scene)
    planespotter.detect(scene, out)
    (tmp_path / "dates.csv").write_text("scene,acquired\nlatest.tif,2024-05-01")
    planespotter.detect(scene, out, dates=tmp_path / "dates.csv")
    assert reviewed(out) == ["accepted"] * 5
    planespotter.detect(
        clip(scene, np.tile(noise(), (20, 20, 1))), out, dates=tmp_path / "dates.csv"
    )
    assert reviewed(out) == []


MOMENTS = {
    "a_20240501T093000": (0,),
    "a_20240501T154500": (),
    "b_20240502_am": (1, 4),
    "b_20240502_pm": (4,),
    "c": (0, 3),
}
STEPS = st.one_of(
    st.tuples(st.just("add"), st.sampled_from(list(MOMENTS)), st.sampled_from([WHOLE, WEST, EAST])),
    st.tuples(
        st.sampled_from(["copy", "rename", "touch", "overviews", "hide", "kill"]),
        st.integers(0, 11),
    ),
)


@settings(max_examples=12, phases=[Phase.generate])
@given(st.lists(st.lists(STEPS, min_size=1, max_size=3), min_size=2, max_size=5))
def test_each_aircraft_of_each_acquisition_has_one_row_whatever_happens(nights):
    with tempfile.TemporaryDirectory() as scratch:
        archive, out, numbers = Path(scratch, "in"), Path(scratch, "out"), count()
        clip(archive / "c+start.tif", moment_of("c"))
        seen = set()
        for night in nights:
            for step, *details in night:
                files = sorted(archive.glob("*.tif"))
                file = files[details[0] % len(files)] if step != "add" else None
                fresh = (
                    archive
                    / f"{file.stem.partition('+')[0] if file else details[0]}+{next(numbers)}.tif"
                )
                if step == "add":
                    clip(fresh, moment_of(details[0]), details[1])
                elif step == "kill":
                    seen |= shown_in(archive)
                    die_at_rename(archive, out, details[0])
                    planespotter.detect(archive, out)
                elif step != "hide" or len(files) > 1:
                    {
                        "copy": shutil.copy,
                        "rename": os.rename,
                        "touch": lambda file, _: file.touch(),
                        "overviews": lambda file, _: add_overviews(file),
                        "hide": lambda file, _: file.unlink(),
                    }[step](file, fresh)
            planespotter.detect(archive, out)
            seen |= shown_in(archive)
            found = rows(out)
            moments = [Path(scene).stem.partition("+")[0] for scene in found.scene]
            stands = stand_of(found).round().astype(int)
            assert sorted(zip(moments, stands, strict=True)) == sorted(seen)


def moment_of(name):
    """Each has its own sun and its own airliners, on the same stands."""
    return apron(*MOMENTS[name], seed=1 + list(MOMENTS).index(name))


def die_at_rename(archive, out, number):
    real, left = os.replace, iter(range(number, -1, -1))

    def replace(*names):
        if not next(left, 0):
            raise OSError("killed")
        real(*names)

    with mock.patch("os.replace", replace), suppress(planespotter.PlanespotterError):
        planespotter.detect(archive, out)


def stand_of(found):
    east_m = (found.lon - 3) * 111_275
    return (east_m / GRID.a - 170) / 160


def shown_in(archive):
    """Return each moment's aircraft that some file shows whole."""
    shown = set()
    for file in archive.glob("*.tif"):
        with rasterio.open(file) as raster:
            left, right = (np.array(raster.bounds[::2]) - GRID.c) / GRID.a
        moment = file.stem.partition("+")[0]
        shown |= {
            (moment, n)
            for n in range(5)
            if n not in MOMENTS[moment] and left < 170 + 160 * n < right
        }
    return shown
