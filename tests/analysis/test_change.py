from collections import Counter

import geopandas
import numpy as np
import pytest
from affine import Affine

import planespotter
from planespotter.analysis.alignment import offset_of_pictures
from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp, View
from planespotter.schemas.records import Timing
from planespotter.training.synthetic.airport import GRID, draw_airport
from tests.kit.results import outline, plane_at, scene, store
from tests.kit.scenes import command, noise, plan_of, write_scene


def changes(out, *words):
    result = command("change", out, *words)
    assert result.exit_code == 0
    return geopandas.read_file(out / "change.gpkg", layer="change"), result.stdout


def test_displaced_scenes_are_matched_through_their_imagery(tmp_path):
    """Fourteen metres is over half the way to the next light aircraft in the row."""
    write_scene(tmp_path / "in/a_20240501.tif", draw_airport(absent=[0, 16]).pixels)
    later = (255 * (draw_airport(absent=[1, 2, 20]).pixels / 255) ** 0.8).astype(np.uint8)
    write_scene(tmp_path / "in/a_20240502.tif", later, transform=GRID @ Affine.translation(26, -12))
    planespotter.detect(tmp_path / "in", tmp_path / "out")
    rows, said = changes(tmp_path / "out")
    assert Counter(rows.change) == {"stayed": 17, "left": 3, "arrived": 2}
    assert (rows.offset_east_m[0], rows.offset_north_m[0]) == pytest.approx((13, 6), abs=0.5)
    assert "2 arrived, 3 left, 17 stayed" in said
    assert set(rows.offset_from) == {"imagery"}


def test_without_imagery_the_aircraft_give_the_offset_and_size_and_heading_tell_them_apart(
    tmp_path,
):
    parking = [(0, 0), (70, 10), (130, -40), (-90, 55), (-200, 0), (-300, 0)]
    later = [plane_at(x + 12, y - 7) for x, y in parking[:4]]
    later += [plane_at(-188, -7, heading=200.0), plane_at(-288, -7, size=62)]
    store(
        tmp_path, scene("a.tif", [plane_at(*each) for each in parking], 1), scene("b.tif", later, 2)
    )
    rows, _ = changes(tmp_path, "2024-05-01", "sat-20240502")
    assert Counter(rows.change) == {"stayed": 4, "left": 2, "arrived": 2}
    assert rows[["offset_east_m", "offset_north_m", "offset_from"]].values.tolist()[0] == [
        12,
        -7,
        "aircraft",
    ]


def test_only_ground_and_classes_seen_both_times_are_compared(tmp_path):
    fleet = [
        plane_at(-300, 0, 60),
        plane_at(-5, 200, 60),
        plane_at(100, 0, 9),
        plane_at(200, 0, 60),
        plane_at(300, 0, 60),
    ]
    later = scene(
        "b.tif",
        [plane_at(308, 4, 58), plane_at(700, 0, 60)],
        2,
        (-20, -500, 900, 500),
        smallest_m=40.0,
    )
    store(tmp_path, scene("a.tif", fleet, 1), later)
    rows, said = changes(tmp_path)
    assert Counter(rows.change) == {"left": 1, "stayed": 1}
    assert "offset unknown" in said
    assert "4 left out" in said


def test_two_looks_on_one_day_count_once(tmp_path):
    first = scene("a.tif", [plane_at(0, 0)], 1)
    again = scene("b.tif", [plane_at(0, 0)], timing=Timing(first.timing.acquired, source="other"))
    store(tmp_path, first, again, scene("c.tif", [], 2))
    assert list(changes(tmp_path, "2024-05-01", "2024-05-02")[0].change) == ["left"]


def test_looks_that_cannot_be_compared_are_refused(tmp_path):
    store(
        tmp_path,
        scene("a.tif", [], 1),
        scene("b.tif", [], 2),
        scene("c.tif", [], 3, (900, 900, 999, 999)),
    )
    for looks, cause in (
        ("1 1", "share"),
        ("2 1", "later than"),
        ("1 3", "no ground"),
        ("1 9", "latest days: 2024-05-01"),
    ):
        assert (
            cause
            in command("change", tmp_path, *(f"2024-05-0{day}" for day in looks.split())).stderr
        )
    assert changes(tmp_path, "2024-05-01", "2024-05-02")[0].empty


def test_unrelated_pictures_give_no_offset():
    assert offset_of_pictures(noise(400, seed=1), noise(400, seed=2), 1) is None


def test_the_offset_of_real_imagery_two_years_apart_follows_a_known_shift(shared):
    old, new = (
        View(plan_of(shared / f"scenes/naip_{name}.tif").raster)
        for name in ("2018_south_nir_tagged_alpha", "2020_south")
    )
    here = Plane(-116.49607, 33.8220)
    moved = Plane(*here.to_lonlat(np.array([[-9.0, 12.0]]))[0])
    earlier = old.draw(NorthUp(here, 768, 768, 1).grid)
    offsets = [
        offset_of_pictures(earlier, new.draw(NorthUp(each, 768, 768, 1).grid), 1)
        for each in (here, moved)
    ]
    assert np.hypot(*offsets[0]) < 4
    assert offsets[1] - offsets[0] == pytest.approx([9, -12], abs=0.7)


def test_each_airport_is_compared_over_its_own_latest_usable_views(tmp_path):
    heathrow, row = Plane(-0.4543, 51.47), [(x, 0) for x in range(-400, 400, 100)]
    cloud = outline((-500, -500, 250, 500)).wkb
    store(
        tmp_path,
        scene("a1.tif", [plane_at(*each) for each in row], 1),
        scene("a3.tif", [plane_at(*each) for each in row[1:]], 3),
        scene("a9.tif", [plane_at(*row[-1])], 9, cloud=cloud),
        *(
            scene(
                f"b{day}.tif",
                [plane_at(*each, plane=heathrow) for each in row[:day]],
                day,
                plane=heathrow,
            )
            for day in (2, 5)
        ),
    )
    rows, _ = changes(tmp_path)
    moved = rows[rows.change != "stayed"]
    assert Counter(
        zip(
            moved.airport,
            moved.change,
            moved.acquired_before.dt.day,
            moved.acquired_after.dt.day,
            strict=True,
        )
    ) == {
        ("EGLL", "arrived", 2, 5): 3,
        ("PMDY", "left", 1, 3): 1,
    }
    rows, said = changes(tmp_path, "2024-05-03", "2024-05-09")
    assert (list(rows.change), "6 left out" in said) == (["stayed"], True)


def test_paint_and_kind_tell_a_swap_and_a_colour_cast_does_not(tmp_path):
    white = {"colour": "#f0f0f0", "ground_colour": "#808080", "kind": "narrow_body"}
    later = [
        white | {"colour": "#3050d0"},
        white | {"kind": "military_large"},
        white | {"colour": "#a0c0f0", "ground_colour": "#506480"},
        white | {"kind": "wide_body"},
    ]
    days = ([white] * 4, later)
    store(
        tmp_path,
        *(
            scene(f"{day}.tif", [plane_at(100 * x, 0, **each) for x, each in enumerate(fleet)], day)
            for day, fleet in enumerate(days, 1)
        ),
    )
    assert Counter(changes(tmp_path)[0].change) == {"stayed": 2, "left": 2, "arrived": 2}
