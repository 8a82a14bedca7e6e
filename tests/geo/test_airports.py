import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter import UsageError, geo
from planespotter.geo.known_airports import airport_codes, airports_named, default_airports
from planespotter.geo.plane import Plane
from planespotter.geo.watch_list import read_watch_list
from tests.kit.results import MIDWAY, outline

RUNWAYS = pd.read_csv(f"{geo.__path__[0]}/runways.csv", keep_default_na=False)


# Crowded places, one across the antimeridian, and the pole.
@settings(max_examples=60)
@given(
    st.sampled_from(["PANC", "KLGA", "EGLL", "NFNM", "PMDY", "NZSP"]),
    st.floats(-6e3, 6e3),
    st.floats(-6e3, 6e3),
)
def test_a_point_lies_in_one_extent_at_most(code, x, y):
    (extent,) = airports_named([code])[0].extents
    point = shapely.points(
        Plane(*shapely.get_coordinates(extent.point_on_surface())[0]).to_lonlat(np.array([[x, y]]))
    )
    near = default_airports(point)
    holders = np.array(near.codes)[
        shapely.contains(shapely.buffer(near.extents, -1e-4), point[0])
    ].tolist()
    assert len(holders) <= 1
    assert holders in ([], airport_codes(*shapely.get_coordinates(point).T).to_pylist())


def test_runways_lie_in_their_own_airports_extents():
    ends = RUNWAYS[RUNWAYS.icao.isin(["EBBR", "EBLG", "EHAM", "KDFW", "KDEN", "OMDB", "RJTT"])]
    assert airport_codes(ends.lon.to_numpy(), ends.lat.to_numpy()).to_pylist() == list(ends.icao)
    assert airport_codes(np.array([4.4845]), np.array([50.9010])).to_pylist() == [
        "EBBR"
    ]  # its pier A


@pytest.mark.parametrize(
    "text",
    [
        "egll\r\n\r\n# hubs\r\nJFK  # New York\r\n",
        "\ufeffEGLL, jfk",
        "Airports\nAs of May,\nicao,name\nEGLL,Heathrow\nKJFK,Kennedy\n",
        "Airport;ICAO code;Note\nHeathrow;EGLL;a\nKennedy;KJFK;\n;;\n",
        "iata,name\nLHR,Heathrow\nJFK,Kennedy",
        "EGLL London Heathrow\nKJFK New York",
    ],
)
def test_codes_as_people_list_them(text, tmp_path):
    (tmp_path / "list.csv").write_text(text)
    assert read_watch_list(str(tmp_path / "list.csv")).codes == ["EGLL", "KJFK"]
    assert read_watch_list("lhr, KJFK,egll").codes == ["EGLL", "KJFK"]


def test_a_mistyped_code_or_file_is_named():
    for given_list, cause in (
        ("EGLL,XQZ9", "code XQZ9"),
        ("gone.csv", "no such file"),
        ("", "no airports"),
    ):
        with pytest.raises(UsageError, match=cause):
            read_watch_list(given_list)


def test_a_users_extents_never_overlap(tmp_path):
    shapes = [
        outline(box) for box in ((0, 0, 900, 900), (100, 100, 200, 200), (2000, 0, 2100, 100))
    ]
    layer = geopandas.GeoDataFrame(
        {"Name": [" field ", "apron", "field"]}, geometry=shapes, crs=4326
    )
    layer.to_crs(32601).to_file(tmp_path / "own.shp")
    airports = read_watch_list(str(tmp_path / "own.shp"))
    found = airports.locate(
        *MIDWAY.to_lonlat(np.array([[50.0, 50], [150, 150], [2050, 50], [-9, 0]])).T
    )
    assert (airports.codes, list(found)) == (["field", "apron"], [0, 1, 0, -1])
    assert shapely.intersection(*airports.extents).area == 0


@pytest.mark.parametrize(
    ("shape", "name", "cause"),
    [(shapely.Point(1, 1), "a", "no area"), (shapely.box(0, 0, 1, 1), None, "no `airport`")],
)
def test_a_bad_extent_is_named(shape, name, cause, tmp_path):
    geopandas.GeoDataFrame({"airport": [name]}, geometry=[shape], crs=4326).to_file(
        tmp_path / "own.gpkg"
    )
    with pytest.raises(UsageError, match=f"feature 1 has {cause}"):
        read_watch_list(str(tmp_path / "own.gpkg"))
