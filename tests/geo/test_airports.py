import airportsdata
import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from planespotter import UsageError
from planespotter.geo.airports import airport_codes, read_airports
from planespotter.geo.georeference import EARTH
from planespotter.geo.plane import Plane
from tests.kit.results import MIDWAY, outline

KNOWN = list(airportsdata.load().values())
LON, LAT = np.array([(each["lon"], each["lat"]) for each in KNOWN]).T
REACH = np.array([4000 if each["iata"] else 2000 for each in KNOWN])


# Crowded places, one across the antimeridian, and the pole.
@settings(max_examples=60)
@given(
    st.sampled_from(["PANC", "KLGA", "EGLL", "NFNM", "PMDY", "NZSP"]),
    st.floats(-6e3, 6e3),
    st.floats(-6e3, 6e3),
)
def test_a_point_goes_to_the_nearest_airport_that_reaches_it(code, x, y):
    (known,) = (each for each in KNOWN if each["icao"] == code)
    lon, lat = Plane(known["lon"], known["lat"]).to_lonlat(np.array([[x, y]])).T
    gaps = EARTH.inv(np.full(len(LON), lon[0]), np.full(len(LON), lat[0]), LON, LAT)[2]
    allowed = set()
    for slack in (-20, 20):  # a polygon is not quite a circle
        reaching = np.where(gaps <= REACH + slack, gaps, np.inf)
        nearest = np.flatnonzero(np.isfinite(reaching) & (reaching <= reaching.min() + 20))
        allowed |= {KNOWN[index]["icao"] for index in nearest} or {None}
    assert airport_codes(lon, lat)[0].as_py() in allowed


def test_a_users_extents_never_overlap(tmp_path):
    shapes = [
        outline(box) for box in ((0, 0, 900, 900), (100, 100, 200, 200), (2000, 0, 2100, 100))
    ]
    layer = geopandas.GeoDataFrame(
        {"Name": [" field ", "apron", "field"]}, geometry=shapes, crs=4326
    )
    layer.to_crs(32601).to_file(tmp_path / "own.shp")
    airports = read_airports(tmp_path / "own.shp")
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
        read_airports(tmp_path / "own.gpkg")
