"""One aircraft, one row."""

import json
from itertools import permutations

import apache_beam as beam
import pytest
import shapely
from affine import Affine
from apache_beam.testing.util import assert_that, equal_to
from hypothesis import example, given, settings
from hypothesis import strategies as st

import planespotter
from planespotter.detection.options import load_options
from planespotter.geo.plane import Plane
from planespotter.results import aircraft
from planespotter.results.dicts import as_dicts
from planespotter.schemas.records import Timing
from planespotter.training.synthetic.airport import GRID
from tests.kit.results import MIDWAY, places, plane_at, scene, store
from tests.kit.scenes import command, rows, write_scene

WEST, EAST = (-500, -500, 100, 500), (-100, -500, 500, 500)


def test_the_uncut_view_wins_in_any_order_of_nights(tmp_path, monkeypatch):
    monkeypatch.setattr(aircraft, "PARTITION_ROWS", 2)
    west = scene(
        "w.tif",
        [
            plane_at(-300, 0),
            plane_at(0, 0, score=0.8),
            plane_at(90, 99, 20, 0.99, cut=True, height=38),
        ],
        ground=WEST,
    )
    east = scene("e.tif", [plane_at(2, 1, score=0.9), plane_at(99, 99, score=0.6)], ground=EAST)
    for number, nights in enumerate([[(west, east)], *permutations([(west,), (east,)])]):
        for night in nights:
            store(tmp_path / str(number), *night)
        assert places(rows(tmp_path / str(number))) == [(-300, 0), (2, 1), (99, 99)]
        assert list(rows(tmp_path / str(number), "scenes").aircraft) == [2, 1]
    command("forget", tmp_path / "0", "e.tif")
    assert places(rows(tmp_path / "0")) == [(-300, 0), (0, 0), (90, 99)]


@pytest.mark.parametrize("days", [(1, 2), (None, None)])
def test_other_dates_and_undated_scenes_stay_apart(days, tmp_path):
    both = [
        scene(f"{n}.tif", [plane_at(0, 0)], day, ground)
        for n, day, ground in zip("ab", days, (WEST, EAST), strict=True)
    ]
    assert len(store(tmp_path, *both).table()) == 2


@pytest.mark.parametrize("plane", [MIDWAY, Plane(179.9995, -60)], ids=["midway", "near 180"])
def test_halves_on_abutting_tiles_become_one_box_but_neighbours_do_not(plane, tmp_path):
    def piece(x, y, width):
        return plane_at(x, y, width, cut=True, height=40, plane=plane)

    west = scene(
        "w.tif", [piece(-15, 0, 30), piece(-10, 200, 20)], ground=(-500, -500, 0, 500), plane=plane
    )
    east = scene(
        "e.tif", [piece(5, 0, 10), piece(10, 238, 20)], ground=(0, -500, 500, 500), plane=plane
    )
    table = store(tmp_path, west, east).table()
    assert places(table, plane) == [(-10, 0), (-10, 200), (10, 238)]
    assert sorted(shapely.area(plane.flatten(shapely.from_wkb(table["geometry"]))).round(-2)) == [
        800,
        800,
        1600,
    ]


@settings(max_examples=25)
@example([[], *[[(5, 1.0, True)]] * 2, [(n, 1.0, n == 5) for n in (0, 1, 2, 5)]])
@example([[(1, 1.0, True)], [(2, 1.0, True)]])
@given(
    st.lists(
        st.lists(
            st.tuples(st.integers(0, 5), st.floats(0.5, 1), st.booleans()),
            unique_by=lambda row: row[0],
        ),
        min_size=1,
        max_size=4,
    )
)
def test_each_aircraft_that_any_scene_shows_has_one_row(views):
    scenes = [
        scene(
            f"{n}.tif",
            [plane_at(stand * 39 + n, n, score=score, cut=cut) for stand, score, cut in view],
            timing=Timing(strip="one pass"),
        )
        for n, view in enumerate(views)
    ]
    found = [
        row for each in as_dicts(scenes, load_options(threshold=0.5)) for row in each["aircraft"]
    ]
    parking = [
        round(x / 39)
        for x, _ in places({axis: [row[axis] for row in found] for axis in ("lon", "lat")})
    ]
    assert parking == sorted({stand for view in views for stand, _, _ in view})


@pytest.fixture
def frames(airport, tmp_path):
    """Two frames of one pass, which overlap. Each edge cuts an airliner."""
    for name, left, right in (("a_20240501T101500", 0, 650), ("a_20240501T101503", 384, 1280)):
        write_scene(
            tmp_path / "in" / f"{name}.tif",
            airport.pixels[:, left:right],
            transform=GRID @ Affine.translation(left, 0),
        )
    return tmp_path / "in"


def test_real_searches_count_a_skipped_scene_anew_beside_a_new_neighbour(frames, tmp_path):
    planespotter.detect(min(frames.iterdir()), tmp_path / "out")
    found = planespotter.detect(frames, tmp_path / "out")
    assert (len(found), found.truncated.any()) == (22, False)
    assert json.loads((tmp_path / "out/run.json").read_text())["inputs"]["aircraft"] == 22


def test_the_transform_gives_each_once_too(frames):
    with beam.Pipeline("FnApiRunner") as pipeline:
        scenes = pipeline | beam.Create([str(frames)]) | planespotter.DetectAircraft()
        assert_that(
            scenes | beam.Map(lambda each: len(each["aircraft"])) | beam.CombineGlobally(sum),
            equal_to([22]),
        )


def test_an_airliner_that_both_real_crops_cut(shared, tmp_path):
    (tmp_path / "dates.csv").write_text(
        "scene,acquired\nnaip_2020_north.tif,2020-06-01\nnaip_2020_south.tif,2020-06-01\n"
    )
    crops = [shared / f"scenes/naip_2020_{side}.tif" for side in ("north", "south")]
    found = planespotter.detect(crops, dates=tmp_path / "dates.csv")
    assert list(found.airport) == ["KPSP"]
    assert (found.lon[0], found.lat[0]) == pytest.approx((-116.49607, 33.82257), abs=1e-4)
