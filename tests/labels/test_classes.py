import pytest

from planespotter import UsageError
from planespotter.labels.classes import choose_classes, meaning_of

NAMES = {
    (
        "aircraft",
        None,
    ): "plane,Airplanes,aeroplane,Fixed-wing Aircraft,Cargo Plane,other-airplane,"
    "airliner,transport,"
    "jet,Small Civil Transport/Utility,carrier aircraft,seaplane",
    ("aircraft", "business_jet"): "private_jet,BusinessJet",
    ("aircraft", "wide_body"): "A330,Boeing747,B777,widebody",
    ("aircraft", "narrow_body"): "A321,Boeing 737-800,ARJ21,narrow_body",
    ("aircraft", "fighter"): "fighter,F-16,SU-35,Military Fighter/Interceptor/Attack",
    (
        "aircraft",
        "military_large",
    ): "bomber,C-130,KC-135,military_large,Military Transport/Utility/AWAC",
    ("aircraft", "light"): "light,Cessna 172",
    (
        "ground",
        None,
    ): "Aircraft Hangar,aircraft carrier,jet bridge,small-vehicle,ship,Buildings,storage-tank,"
    "no_plane,Dry Cargo Ship,ground-track-field,airport,Passenger Vehicle,plane shadow,Oil Tanker",
    ("ignored", None): "helicopter",
    ("area", None): "labelled_area,AOI",
    None: "1,object,Zeta,planet,tanker,B2,A17",
}


@pytest.mark.parametrize(
    ("name", "meaning"),
    [(name, each) for each, names in NAMES.items() for name in names.split(",")],
)
def test_a_class_is_placed_by_its_name(name, meaning):
    assert meaning_of(name) == meaning


def test_a_lone_class_is_aircraft_unless_it_is_plainly_not():
    assert [choose_classes([(name, "")], (), "")[name, ""].role for name in ("0", "car")] == [
        "aircraft",
        "ground",
    ]
    with pytest.raises(UsageError, match=r"among: \(none\)"):
        choose_classes([("", ""), ("plane", ""), ("car", "")], (), "")
