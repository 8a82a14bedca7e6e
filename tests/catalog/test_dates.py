from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planespotter import UsageError
from planespotter.catalog.date_table import apply_dates, read_date_table
from planespotter.catalog.dates import timing_from_name
from planespotter.catalog.listing import list_scenes
from planespotter.schemas.records import Timing
from tests.kit.scenes import noise, result_of, write_scene

NOON = datetime(2024, 5, 31, 12, tzinfo=UTC)


@given(
    st.datetimes(datetime(1975, 1, 1), datetime(2026, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(["%Y%m%d_%H%M%S", "%Y%m%dT%H%M%SZ", "%Y-%m-%dT%H-%M-%S", "%Y%m%d%H%M%S"]),
)
def test_a_time_in_a_name_is_read(moment, form):
    assert timing_from_name(f"/2001-01-01/apron_{moment:{form}}_v2.tif").acquired == moment.replace(
        microsecond=0
    )


@pytest.mark.parametrize(
    "name",
    [
        "01-02-2024.tif",
        "20240101_20240301.tif",
        "tile_20241340.tif",
        "a20240101b.tif",
        "naip_2020.tif",
        "20990101.tif",
    ],
)
def test_an_ambiguous_name_gives_no_date(name):
    assert timing_from_name(name).acquired is None


def test_tiff_datetime_is_not_a_date_of_acquisition(tmp_path):
    file = write_scene(
        tmp_path / "a.tif",
        noise(),
        edit=lambda raster: raster.update_tags(TIFFTAG_DATETIME="2020:01:01 00:00:00"),
    )
    assert result_of(file).timing.acquired is None


def test_imagery_metadata_outranks_the_name(tmp_path):
    def edit(raster):
        raster.update_tags(
            ns="IMAGERY", ACQUISITIONDATETIME="2024-05-31 12:00:00", SATELLITEID="WV03"
        )

    assert result_of(
        write_scene(tmp_path / "made_20250101.tif", noise(), edit=edit)
    ).timing == Timing(NOON, True, "wv03")


@pytest.mark.parametrize(
    ("name", "neighbours", "time"),
    [
        ("lhr_2024-05-01_0930.tif", (), "09:30"),
        ("lhr_20240501T0005Z.tif", (), "00:05"),
        ("lhr 2024-05-01 15.45.10.tif", (), "15:45"),
        ("tile_20240501_0007.tif", (), None),
        ("tile_20240501_0930.tif", {"tile_20240501_0931.tif"}, None),
    ],
)
def test_four_digits_are_a_time_unless_they_count_tiles(name, neighbours, time):
    timing = timing_from_name(name, neighbours)
    assert (f"{timing.acquired:%H:%M}" if timing.has_time else None) == time


def dated(files, table):
    return apply_dates(list_scenes(files), read_date_table(str(table)))


@pytest.mark.parametrize(
    "header", ["acquired", "acquisition date", "Acquired (UTC)", "Date", "date_acquired"]
)
@pytest.mark.parametrize(
    "name", ["2024/Zürich.tif", "ZÜRICH", "zu\u0308rich.TIF", "2024\\Zürich.tif"]
)
def test_rows_are_read_as_people_type_them(tmp_path, header, name):
    (tmp_path / "dates.csv").write_text(f"scene,{header}\n{name},2024-05-31\nnone.tif,2024-01-01")
    (scene,), (unused,) = dated([tmp_path / "archive/2024/Zürich.tif"], tmp_path / "dates.csv")
    assert (scene.user_timing.acquired, unused.line) == (NOON.replace(hour=0), 3)


@pytest.mark.parametrize(
    "table",
    [
        "scene,acquired,acquisition\na_20200101.tif,2024-05-31T12:00:00Z,x\n",
        "\ufeffFlights in May\r\n\r\nAcquisition; Scene ;Acquired\r\nx;a_20200101;2024/5/31 "
        "12:00\r\n;;\r\n",
        'scene\tacquired\tacquisition\n"./a_20200101.tif"\t2024-05-31 14:00+02:00\tx\n'
        "elsewhere.tif\t2020-01-01\ty",
    ],
)
def test_a_users_table_overrules(tmp_path, table):
    (tmp_path / "dates.csv").write_text(table, newline="")
    (scene,), _ = dated([tmp_path / "a_20200101.tif"], tmp_path / "dates.csv")
    assert scene.user_timing == Timing(NOON, True, "", "x")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("scene,acquired\nx/a.tif,01/02/2024", "line 2: '01/02/2024'"),
        ("scene,acquired\na.tif,2024-01-02", "2 scenes are called a.tif"),
        ("scene,acquired\nx/a.tif,2024-01-02\nx/a.tif,2024-01-03", "line 3"),
        ("scene,acquired\nb.tif,2024-01-02", "none of its rows"),
        ("file,day\n", "`scene` column"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, table, cause):
    (tmp_path / "dates.csv").write_text(table)
    with pytest.raises(UsageError, match=cause):
        dated([tmp_path / "x/a.tif", tmp_path / "y/a.tif"], tmp_path / "dates.csv")
