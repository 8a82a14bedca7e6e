"""The same ground gives the same aircraft, in whatever form it arrives."""

import json

import geopandas
import numpy as np
import pytest
from affine import Affine
from PIL import Image
from rasterio.transform import from_origin

import planespotter
from planespotter.geo.georeference import EARTH, transformer
from tests.kit.forms import COLLARED, FORMS, LOSSLESS
from tests.kit.scenes import nearest_m, write_scene


def real_airport(shared):
    """The middle of the validation scene with the most aircraft."""
    folder = shared / "eval" / "airbus"
    coco = json.loads((folder / "annotations.json").read_text())
    ids = [each["image_id"] for each in coco["annotations"]]
    image = max(
        (each for each in coco["images"] if each["split"] == "val"),
        key=lambda each: ids.count(each["id"]),
    )
    return np.asarray(Image.open(folder / "images" / image["file_name"]))[512:2048, 512:2048]


@pytest.fixture(scope="module", params=["drawn", "real"])
def searched(request, airport, tmp_path_factory):
    """Return each form's aircraft and its row of scenes.parquet, by its name."""
    rgb = (
        airport.pixels
        if request.param == "drawn"
        else real_airport(request.getfixturevalue("shared"))
    )
    folder, out = tmp_path_factory.mktemp("forms"), tmp_path_factory.mktemp("out")
    write_scene(folder / "clean.tif", rgb)
    for name, write in FORMS.items():
        write(folder / name, rgb)
    # As copies of one image they would share their rows, so each is named its own acquisition.
    (out / "dates.csv").write_text(
        "scene,acquisition\n"
        + "".join(f'"{folder / each}","{each}"\n' for each in ("clean.tif", *FORMS))
    )
    found = planespotter.detect(folder, out, dates=out / "dates.csv")
    scenes = geopandas.read_parquet(out / "scenes.parquet").set_index("scene")
    assert len(scenes) == len(FORMS) + 1
    assert found.id.is_unique
    return lambda name: (found[found.scene == str(folder / name)], scenes.loc[str(folder / name)])


@pytest.mark.parametrize("name", FORMS)
def test_a_form_gives_the_clean_aircraft(searched, name):
    (clean, _), (found, scene) = searched("clean.tif"), searched(name)
    same = nearest_m(clean[["lon", "lat"]].to_numpy(), found) <= 5
    assert len(clean) >= 20
    assert scene.status == "done"
    assert same[~clean.truncated].mean() >= 0.9
    # A slanting edge loses some cut aircraft, as the model card says.
    assert same.mean() >= (0.85 if name == "rotated.tif" else 0.9)
    assert len(found) - same.sum() <= 0.1 * len(clean)


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_layout_gives_identical_results(searched, name):
    columns = ["score", "lon", "lat", "heading_deg", "length_m", "truncated", "geometry"]
    clean, found = (
        searched(each)[0][columns].reset_index(drop=True) for each in ("clean.tif", name)
    )
    assert found.equals(clean)


@pytest.mark.parametrize("name", COLLARED)
def test_blank_ground_is_not_counted_as_searched(searched, name):
    assert searched(name)[1].searched_km2 == pytest.approx(
        searched("clean.tif")[1].searched_km2, rel=0.02
    )


def test_the_assumed_height_is_stated(searched):
    assert "120 m" in searched("rpcs.tif")[1].reason


PLACES = {
    "Web Mercator at 78 north": ("EPSG:3857", from_origin(1_720_000, 14_500_000, 2.45, 2.45)),
    "degrees at 60 north": ("EPSG:4326", from_origin(25, 60, 8.96e-6, 4.49e-6)),
    "degrees past 180": ("EPSG:4326", from_origin(179.99779, -16, 4.67e-6, 4.52e-6)),
    "the antimeridian": (
        "+proj=tmerc +lon_0=180 +datum=WGS84",
        from_origin(-245, -1_800_000, 0.5, 0.5),
    ),
    "the South Pole": ("EPSG:3031", from_origin(-300, 350, 0.4864, 0.4864)),
    "the North Pole": ("EPSG:3413", from_origin(-300, 350, 0.485, 0.485) @ Affine.rotation(10)),
}


@pytest.mark.parametrize("place", PLACES)
def test_anywhere_on_earth(airport, tmp_path, place):
    crs, grid = PLACES[place]
    found = planespotter.detect(
        write_scene(tmp_path / "far.tif", airport.pixels, crs, grid), tmp_path / "out"
    )
    scene = geopandas.read_parquet(tmp_path / "out" / "scenes.parquet").iloc[0]

    def lonlat(points):
        return np.column_stack(transformer(crs).transform(*(grid @ tuple(points.T))))

    centres, (angles, lengths, _) = (
        (airport.boxes[:, :2] + airport.boxes[:, 2:]) / 2,
        airport.poses.T,
    )
    noses = centres + np.column_stack([np.cos(angles), np.sin(angles)])
    headings = EARTH.inv(*lonlat(centres).T, *lonlat(noses).T)[0]
    assert (nearest_m(lonlat(centres), found) < 3).mean() >= 0.95
    for centre, heading, length in zip(lonlat(centres)[:5], headings, lengths, strict=False):
        match = found.iloc[
            np.argmin([EARTH.inv(*centre, row.lon, row.lat)[2] for row in found.itertuples()])
        ]
        assert abs((match.heading_deg - heading + 180) % 360 - 180) < 10
        assert match.length_m == pytest.approx(length / 2, rel=0.2)
    assert scene.searched_km2 == pytest.approx(0.41, rel=0.05)
    assert scene.geometry.is_valid
    assert found.is_valid.all()
    assert found.within(scene.geometry.buffer(1e-6)).all()
    # Only a box beside a pole spans many meridians. One that wraps the globe spans nearly all.
    pieces = found.explode()
    spans = np.ptp(np.reshape(pieces.bounds, (-1, 2, 2))[..., 0], axis=1)
    from_pole_m = (90 - pieces.lat.abs().to_numpy()) * 111_000
    assert (spans < 2 * np.degrees(np.arcsin(np.minimum(60 / from_pole_m, 1)))).all()
    if "180" in place or "antimeridian" in place:
        assert set(found.geom_type) == {"Polygon", "MultiPolygon"}
