"""Area files, as agencies and desktop tools save them."""

import json
from zipfile import ZipFile

import geopandas
import pytest
import shapely

from planespotter import UsageError
from planespotter.geo.vectors import read_aoi

AREA = shapely.box(2.99, 48, 3.02, 48.01)
KML = (
    '<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder><Placemark><name>a</name><Polygon>'
    "<outerBoundaryIs><LinearRing><coordinates>"
    f"{' '.join(f'{x},{y},0' for x, y in AREA.exterior.coords)}"
    "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark></Folder></Document></kml>"
)


def layer(shape=AREA, crs=32631):
    return geopandas.GeoDataFrame({"name": ["a"]}, geometry=[shape], crs=4326).to_crs(crs)


def zipped_shapefile(file):
    layer().to_file(file.with_name("part.shp"))
    with ZipFile(file, "w") as archive:
        for part in file.parent.glob("part.*"):
            archive.write(part, f"Boundaries/2024/{part.name}")
            archive.writestr(f"__MACOSX/._{part.name}", "resource fork")


def kmz(file):
    with ZipFile(file, "w") as archive:
        archive.writestr("doc.kml", KML)


FORMS = {
    "a.zip": zipped_shapefile,
    "a.kmz": kmz,
    "a.kml": lambda file: file.write_text(KML),
    "a.gdb": lambda file: layer().to_file(file, driver="OpenFileGDB"),
    "a.tab": lambda file: layer().to_file(file),
    "a.fgb": lambda file: layer().to_file(file),
    "a.gml": lambda file: layer().to_file(file),
    "projected.geojson": lambda file: layer().to_file(file),
    "outline.gpkg": lambda file: layer(AREA.boundary).to_file(file),
    "track.gpx": lambda file: layer(AREA.boundary, 4326).to_file(file, driver="GPX"),
    "bare.json": lambda file: file.write_text(
        json.dumps(shapely.geometry.mapping(AREA)), "utf-8-sig"
    ),
    "a.wkt": lambda file: file.write_text(f"{AREA.wkt}\n"),
    "ewkt.txt": lambda file: file.write_text(f"SRID=32631;{layer().geometry[0].wkt}"),
    "a.csv": lambda file: file.write_text(f'WKT,name\n"{AREA.wkt}",a\n'),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_area(tmp_path, name):
    FORMS[name](tmp_path / name)
    assert read_aoi(tmp_path / name).symmetric_difference(AREA).area < 0.01 * AREA.area


def test_projected_coordinates_without_a_crs_are_refused(tmp_path):
    (tmp_path / "a.wkt").write_text(layer().geometry[0].wkt)
    with pytest.raises(UsageError, match="CRS"):
        read_aoi(tmp_path / "a.wkt")
