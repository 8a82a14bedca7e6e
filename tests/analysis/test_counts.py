from datetime import UTC, datetime

import geopandas
import pandas as pd
import pytest
import shapely

from planespotter.schemas.records import Timing
from tests.kit.results import outline, plane_at, scene, store, unsearched
from tests.kit.scenes import command

ONE_PASS = Timing(strip="one pass")
FLEET = [
    plane_at(-300, 0, 9),
    plane_at(-200, 0, 20),
    plane_at(200, 0, 38),
    plane_at(300, 0, 70),
    plane_at(400, 0, 60, cut=True),
]
CLASSES = ["light", "small", "medium", "large"]


def counts(out, *words):
    assert command("count", out, *words).exit_code == 0
    frame = pd.read_parquet(out / "counts.parquet")
    return frame.astype(object).where(frame.notna(), None)


@pytest.fixture
def field(tmp_path):
    layer = geopandas.GeoDataFrame(
        {"airport": ["=1+1"]}, geometry=[outline((-500, -500, 500, 500))], crs=4326
    )
    layer.to_file(tmp_path / "field.gpkg")
    return tmp_path / "field.gpkg"


def test_a_poor_view_never_reads_as_a_fall(field, tmp_path):
    store(
        tmp_path / "out",
        scene("full.tif", FLEET, 1, cloud_share=0.0),
        scene("empty.tif", [], 2),
        scene("half.tif", FLEET[2:], 3, (0, -900, 900, 900)),
        scene("coarse.tif", FLEET[2:], 4, smallest_m=40.0),
        scene("away.tif", [plane_at(9000, 0)], 5, (8000, -500, 9500, 500)),
        unsearched("broken.tif", "failed", "damaged"),
    )
    table = counts(tmp_path / "out", "--airports", field)
    assert table[["airport", "aircraft", *CLASSES, "found", "cloud_known"]].values.tolist() == [
        ["=1+1", 5, 1, 1, 1, 2, 5, True],
        ["=1+1", 0, 0, 0, 0, 0, 0, False],
        ["=1+1", 3, 0, 0, 1, 2, 3, False],
        ["=1+1", None, None, None, None, 2, 3, False],
        [None, 1, 0, 0, 1, 0, 1, False],
    ]
    assert list(table.view) == ["good", "good", "partial", "partial", "good"]
    assert table.name[4].startswith("Site at 28.2")
    assert list(table.share_searched) == pytest.approx(
        [1, 1, 2.25 / (2.25 + 2 / 3), 1, 1], abs=0.001
    )
    sheet = pd.read_csv(tmp_path / "out/counts.csv")
    assert (sheet.airport[0], sheet.acquired[0], list(sheet.found)) == (
        "'=1+1",
        "2024-05-01T00:00:00Z",
        list(table.found),
    )


def test_overlapping_scenes_count_ground_and_aircraft_once(field, tmp_path):
    store(
        tmp_path / "out",
        scene("a.tif", FLEET[:3], 1, (-500, -500, 300, 500), timing=ONE_PASS),
        scene("b.tif", FLEET[2:], 1, (100, -500, 490, 500), timing=ONE_PASS),
        scene("sliver.tif", [], 1, (400, -500, 900, 500), timing=ONE_PASS, smallest_m=40.0),
    )
    (row,) = counts(tmp_path / "out", "--airports", field).to_dict("records")
    assert (row["aircraft"], row["smallest_m"], row["share_searched"]) == pytest.approx(
        (5, 10, 1), abs=0.001
    )


@pytest.mark.parametrize("name", ["extents.gpkg", "extents.geojson", "extents.parquet"])
def test_the_default_extents_can_be_passed_back(name, tmp_path):
    store(
        out := tmp_path / "out",
        scene("a.tif", [*FLEET, plane_at(900, 0), plane_at(4100, 0)], 1, (-5000, 0, 5000, 5000)),
    )
    default = counts(out)
    assert default[["airport", "aircraft"]].values.tolist() == [["PMDY", 6], [None, 1]]
    assert default.share_searched[0] == 1  # of the parking ground, though it is half of the extent
    assert "1 airport " in command("airports", out, "-o", tmp_path / name).stdout
    assert counts(out, "--airports", tmp_path / name).equals(default)
    assert "your edits" in command("airports", out, "-o", tmp_path / name).stderr


def test_nothing_to_count_is_an_empty_table_and_own_files_are_safe(tmp_path):
    store(tmp_path, scene("a.tif", FLEET))
    assert counts(tmp_path, "--since", "2025-01-01").empty
    assert command("count", tmp_path, "-o", tmp_path / "scenes.parquet").exit_code == 2
    assert command("count", tmp_path, "-o", tmp_path / "counts.xlsx").exit_code == 2


APRON = [plane_at(x, 0, kind="narrow_body") for x in range(-450, 451, 50)]
WHOLE, EAST = (-500, -500, 500, 500), (0, -500, 500, 500)


def test_one_wider_or_sharper_old_view_spoils_no_later_one(tmp_path):
    old = scene(
        "old.tif", [*APRON, plane_at(800, 0), plane_at(0, 90, 9)], -300, (-900, -900, 900, 900)
    )
    store(
        tmp_path,
        old,
        *(scene(f"{day}.tif", APRON[day:], day, smallest_m=15.0) for day in range(1, 5)),
    )
    table = counts(tmp_path)
    assert (set(table.view), list(table.found), list(table.kind_light)) == (
        {"good"},
        [21, 18, 17, 16, 15],
        [0, *[None] * 4],
    )


def test_cloud_and_failed_tiles_make_a_view_partial_and_never_a_zero(tmp_path):
    masked = {"frame": outline(WHOLE), "cloud_share": 0.96}
    store(
        tmp_path,
        scene("f_20240501_1.tif", APRON, 1),
        scene("f_20240502_1.tif", APRON[-1:], 2, (420, -200, 500, 200), **masked),
        scene("f_20240503_1.tif", [], 3, shapely.Polygon(), **masked | {"cloud_share": 1.0}),
        scene("f_20240504_1.tif", APRON[10:], 4, cloud=outline((-500, -500, 10, 500)).wkb),
        scene("f_20240505_1.tif", APRON[10:], 5, EAST),
        unsearched("f_20240505_2.tif", "failed", "damaged", timing=scene("", day=5).timing),
    )
    assert counts(tmp_path)[["found", "why_partial"]].values.tolist() == [
        [19, None],
        [1, "cloud"],
        [9, "cloud"],
        [9, "a scene failed"],
    ]
    assert command("count", tmp_path).stdout.count("at least") == 3


def test_two_passes_in_a_day_and_two_sites_each_have_their_own_rows(tmp_path):
    far = [plane_at(20_000, 0), plane_at(20_100, 0), plane_at(26_000, 0)]
    times = [Timing(datetime(2024, 5, 1, hour, tzinfo=UTC), True, "sat") for hour in (9, 15)]
    store(
        tmp_path,
        *(
            scene(f"{number}.tif", FLEET + far, ground=(-500, -500, 30_000, 500), timing=each)
            for number, each in enumerate(times)
        ),
    )
    assert (
        counts(tmp_path)[["airport", "found"]].values.tolist()
        == [["PMDY", 5]] * 2 + [[None, 1]] * 2 + [[None, 2]] * 2
    )
    assert set(counts(tmp_path, "--airports", "mdy,EGLL").airport) == {"PMDY"}
    said = command("count", tmp_path, "--airports", "mdy,EGLL", "--since", "2024-06-01").stdout
    assert "EGLL: no imagery; never seen" in said
    assert "PMDY: no imagery; last seen 2024-05-01 15:00" in said
