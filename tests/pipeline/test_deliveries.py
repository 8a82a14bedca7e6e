"""Mock deliveries, laid out and named as their vendors document."""

import json
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from affine import Affine

from planespotter.training.synthetic.airport import CRS, GRID
from tests.kit.buckets import upload
from tests.kit.scenes import command, noise, shapes_on_globe, write_scene

SIDE = 200
WHOLE_KM2 = (SIDE * GRID.a / 1000) ** 2


def images(folder, *names, **profile):
    for name in names:
        write_scene(folder / name, noise(SIDE), **profile)


def top_quarter(cloud, clear):
    return np.repeat(np.array([cloud, clear, clear, clear], np.uint8), SIDE**2 // 4).reshape(
        SIDE, SIDE
    )


@pytest.fixture
def searched(gcs):
    def search(folder):
        """Return the rows of the `done` scenes, which a disk and a bucket must agree on."""
        upload(gcs, folder, "in")
        frames = []
        for source, out in ((str(folder), folder / "out"), ("gs://bucket/in", folder / "remote")):
            assert command("detect", source, "-o", out).exit_code == 0
            scenes = geopandas.read_parquet(out / "scenes.parquet")
            scenes.index = [Path(scene).name for scene in scenes.scene]
            frames.append(
                scenes.assign(acquisition=scenes.acquisition.where(scenes.status == "done"))
            )
        same = [
            "status",
            "acquired",
            "acquisition",
            "bands",
            "searched_km2",
            "cloud_share",
            "aircraft",
        ]
        pd.testing.assert_frame_equal(frames[0][same], frames[1][same])
        assert (scenes.searched_km2[scenes.status != "done"] == 0).all()
        return scenes[scenes.status == "done"]

    return search


def assert_a_quarter_is_cloud(scene):
    assert scene.cloud_share == pytest.approx(0.25, abs=0.01)
    assert scene.searched_km2 == pytest.approx(0.75 * WHOLE_KM2, rel=0.02)


def test_maxar_bundle(searched, tmp_path):
    pan = [f"16OCT08192532-P2AS_R1C{column}-055712345010_01_P001" for column in (1, 2)]
    for column, name in enumerate(pan):
        write_scene(
            tmp_path / "PAN" / f"{name}.TIF",
            noise(SIDE, 1, np.uint16),
            transform=GRID @ Affine.translation(SIDE * column, 0),
        )
    (tmp_path / "PAN" / "16OCT08192532-P2AS-055712345010_01_P001.IMD").write_text(
        'version = "28.3";\nBEGIN_GROUP = IMAGE_1\n'
        '\tsatId = "WV02";\n\tCatId = "103001005D31F500";\n'
        "\tfirstLineTime = 2016-10-08T19:25:33.123456Z;\n\tcloudCover = 0.0;\nEND_GROUP = "
        "IMAGE_1\nEND;\n"
    )
    images(tmp_path, "MUL/16OCT08192533-M2AS-055712345010_01_P001.TIF")
    images(tmp_path, "MUL/16OCT08192533-M2AS-055712345010_01_P001-BROWSE.JPG", driver="JPEG")
    done = searched(tmp_path)
    assert list(done.index) == [f"{name}.TIF" for name in pan]
    assert set(done.acquisition) == {"103001005D31F500"}
    assert set(done.acquired) == {pd.Timestamp("2016-10-08T19:25:33.123Z")}
    assert done.cloud_share.isna().all()


def test_maxar_ard(searched, tmp_path):
    tile, strip = tmp_path / "10/120020223032/2016-10-08", "103001005D31F500"
    images(tile, *(f"{strip}-{kind}.tif" for kind in ("visual", "pan", "ms", "ms-saturated")))
    write_scene(tile / f"{strip}-clouds.tif", top_quarter(cloud=2, clear=1))
    (tile / f"{strip}.json").write_text(
        json.dumps({"properties": {"datetime": "2016-10-08 19:25:32Z", "catalog_id": strip}})
    )
    ((name, scene),) = searched(tmp_path).iterrows()
    assert (name, scene.acquisition, scene.acquired) == (
        f"{strip}-visual.tif",
        strip,
        pd.Timestamp("2016-10-08T19:25:32Z"),
    )
    assert_a_quarter_is_cloud(scene)


@pytest.mark.parametrize("cloudy", ["map", "map without a CRS", "pixels", None])
def test_pleiades(searched, tmp_path, cloudy):
    product, tail = tmp_path / "IMG_PHR1B_P_001", "201810091045005_ORT_4597975101"
    images(product, f"IMG_PHR1B_P_{tail}-1_R1C1.JP2", driver="JP2OpenJPEG")
    images(product, f"PREVIEW_PHR1B_P_{tail}-1.JPG", driver="JPEG")
    images(tmp_path, "IMG_PHR1B_MS_002/IMG_PHR1B_MS_201810091045012_ORT_4597975101-2_R1C1.TIF")
    (product / "MASKS").mkdir()
    ring = (
        geopandas.GeoSeries(shapes_on_globe([[0, 0, SIDE, SIDE / 4]]), crs=4326)
        .to_crs(CRS)
        .get_coordinates()
    )
    if cloudy == "pixels":
        ring = pd.DataFrame([[0, 0], [SIDE, 0], [SIDE, SIDE / 4], [0, SIDE / 4], [0, 0]])
    crs = ' srsName="urn:ogc:def:crs:EPSG::32631"' * (cloudy == "map")
    feature = (
        '<maskMembers><MaskFeature gml:id="cloud-0"><maskType>CLOUD</maskType><extentOf>'
        f"<gml:Polygon{crs}>"
        "<gml:exterior><gml:LinearRing><gml:posList>"
        f"{' '.join(map(str, ring.to_numpy().ravel()))}"
        "</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon></extentOf></MaskFeature></maskMembers>"
    )
    (product / "MASKS" / f"CLD_PHR1B_P_{tail}-1_MSK.GML").write_text(
        f'<?xml version="1.0"?><Mask xmlns:gml="http://www.opengis.net/gml" gml:id="CLD">'
        f"{feature * bool(cloudy)}</Mask>"
    )
    ((name, scene),) = searched(tmp_path).iterrows()
    assert (name[:11], scene.acquired) == ("IMG_PHR1B_P", pd.Timestamp("2018-10-09T10:45:00Z"))
    assert scene.cloud_share == pytest.approx(0.25 * bool(cloudy), abs=0.01)


@pytest.mark.parametrize("folders", [("PSScene", "PSScene"), ("{}/visual", "{}/analytic_sr_udm2")])
def test_planet(searched, tmp_path, folders):
    item = "20230207_143613_03_241c"
    visual, analytic = (tmp_path / folder.format(item) for folder in folders)
    images(visual, f"{item}_3B_Visual_clip.tif")
    images(analytic, f"{item}_3B_AnalyticMS_SR_clip.tif")
    udm2 = np.zeros((SIDE, SIDE, 8), np.uint8)
    udm2[..., 0], udm2[..., 5] = top_quarter(0, 1), top_quarter(1, 0)
    write_scene(analytic / f"{item}_3B_udm2_clip.tif", udm2)
    properties = {"acquired": "2023-02-07T14:36:13.5Z", "strip_id": "6271112"}
    (visual / f"{item}_metadata.json").write_text(json.dumps({"properties": properties}))
    ((name, scene),) = searched(tmp_path).iterrows()
    assert (name, scene.acquisition) == (f"{item}_3B_Visual_clip.tif", "6271112")
    assert_a_quarter_is_cloud(scene)


@pytest.mark.parametrize(
    "names",
    [
        [f"{order}/PSScene/20230207_143613_03_241c_3B_Visual_clip.tif" for order in "ab"],
        [
            "20230207_143613_03_241c_3B_Visual_clip.tif",
            "20230207_143613_03_241c_3B_Visual_clip_2.tif",
        ],
        [f"{site}/m_3311613_se_11_060_20200526.tif" for site in "ab"],
        ["103001005D31F500-visual_clip.tif", "103001005D31F500-pan_east.tif"],
        ["DSM_2024-05-01_pan.tif", "silicon_valley_preview.tif"],
    ],
)
def test_good_scenes_at_two_places_are_searched_whatever_their_names(
    searched, tmp_path, airport, names
):
    for column, name in enumerate(names):
        pixels = airport.pixels[200:400, 100:300, 1].astype(np.uint16) * 7
        write_scene(tmp_path / name, pixels, transform=GRID @ Affine.translation(5000 * column, 0))
    assert len(searched(tmp_path)) == 2


def test_naip(searched, tmp_path):
    west, east = (f"m_3311613_{quarter}_11_060_20200526_20200901" for quarter in ("sw", "se"))
    images(
        tmp_path,
        f"rgb/{west}.tif",
        f"rgbir_cog/{west}.tif",
        f"rgbir_cog/{east}.tif",
        "naip_dsm.tif",
    )
    write_scene(tmp_path / "naip_dsm.tif", noise(SIDE, 1, np.float32))
    done = searched(tmp_path)
    assert [Path(scene).parent.name for scene in done.scene] == ["rgbir_cog"] * 2
    assert set(done.acquisition) == {"naip-20200526"}


def test_an_unreadable_mask_leaves_cloud_unknown(searched, tmp_path):
    images(tmp_path, "103001005D31F500-visual.tif")
    (tmp_path / "103001005D31F500-clouds.tif").write_text("cut short")
    scene = searched(tmp_path).iloc[0]
    assert np.isnan(scene.cloud_share)
    assert "cloud is unknown" in scene.reason


@pytest.mark.parametrize("middle", ["STD_202601250555400", "202601250555400"])
def test_pleiades_neo(searched, tmp_path, middle):
    images(
        tmp_path / "IMG_01_PNEO3_PMS-FS",
        *(
            f"IMG_PNEO3_{middle}_PMS-FS_ORT_PWOI_000412345_1_1_F_1_{bands}_R1C1.TIF"
            for bands in ("RGB", "NED")
        ),
    )
    ((name, scene),) = searched(tmp_path).iterrows()
    assert ("_RGB_" in name, scene.acquired) == (True, pd.Timestamp("2026-01-25T05:55:40Z"))


def test_a_primary_product_is_placed_by_its_rpc_file(searched, tmp_path):
    name = "PHR1B_P_201810091045005_SEN_4597975101-1"
    images(tmp_path, f"IMG_{name}_R1C1.TIF", crs=None, transform=None)
    terms = {"LINE_NUM": (3, -1), "LINE_DEN": (1, 1), "SAMP_NUM": (2, 1), "SAMP_DEN": (1, 1)}
    model = "".join(
        f"<{part}_COEFF_{number}>{value * (number == term)}</{part}_COEFF_{number}>"
        for part, (term, value) in terms.items()
        for number in range(1, 21)
    )
    ranges = {
        "LINE": (100, 100),
        "SAMP": (100, 100),
        "LAT": (0.5, 0.00045),
        "LONG": (3, 0.00045),
        "HEIGHT": (0, 100),
    }
    validity = "".join(
        f"<{axis}_OFF>{middle}</{axis}_OFF><{axis}_SCALE>{half}</{axis}_SCALE>"
        for axis, (middle, half) in ranges.items()
    )
    (tmp_path / f"RPC_{name}.XML").write_text(
        f"<Dimap_Document><Rational_Function_Model><Global_RFM><Inverse_Model>{model}</Inverse_Model>"
        f"<RFM_Validity>{validity}</RFM_Validity></Global_RFM></Rational_Function_Model></Dimap_Document>"
    )
    assert "placed by its RPCs" in searched(tmp_path).reason.item()


@pytest.mark.parametrize("stem", ["composite", "2023-02-07_strip_6271112_composite"])
def test_a_planet_composite(searched, tmp_path, stem):
    images(tmp_path, f"{stem}.tif")
    udm2 = np.zeros((SIDE, SIDE, 8), np.uint8)
    udm2[..., 5] = top_quarter(1, 0)
    write_scene(tmp_path / f"{stem}_udm2.tif", udm2)
    (tmp_path / f"{stem}_metadata.json").write_text(
        json.dumps({"properties": {"acquired": "2023-02-07T14:36:13Z"}})
    )
    ((_, scene),) = searched(tmp_path).iterrows()
    assert scene.acquired == pd.Timestamp("2023-02-07T14:36:13Z")
    assert_a_quarter_is_cloud(scene)
