"""Write layers as one GeoPackage that carries its own QGIS styles."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

import pyarrow as pa
import shapely

from planespotter.results import manifest
from planespotter.results.styles import style

_GEOMETRY = "geom"


def searched_layer(entries: Iterable[manifest.Entry]) -> pa.RecordBatchReader:
    table = manifest.to_table({each.scene: each for each in entries if each.status == "done"})
    shown = [
        field.name for field in table.schema if b"Bookkeeping" not in field.metadata[b"meaning"]
    ]
    return table.select(shown).to_reader()


def write_geopackage(file: IO[bytes], layers: Mapping[str, pa.RecordBatchReader]) -> None:
    """Each layer has polygons as WKB in `geometry`, and takes the style of its name."""
    import pyogrio  # slow to import, and an idle night does without it

    with tempfile.TemporaryDirectory(prefix="planespotter-") as scratch:
        draft = Path(scratch) / "draft.gpkg"
        for name, rows in layers.items():
            pyogrio.write_arrow(
                pa.RecordBatchReader.from_batches(rows.schema, map(_as_multipolygons, rows)),
                draft,
                name,
                geometry_name="geometry",
                geometry_type="MultiPolygon",  # an untyped layer would open as several, or as none
                crs="EPSG:4326",
                layer_options={"GEOMETRY_NAME": _GEOMETRY},
            )
        styles = [
            {
                "f_table_catalog": "",
                "f_table_schema": "",
                "f_table_name": name,
                "f_geometry_column": _GEOMETRY,
                "styleName": name,
                "styleQML": style(name),
                "styleSLD": "",
                "useAsDefault": True,
                "description": "",
                "owner": "",
                "ui": "",
                "update_time": "",
            }
            for name in layers
        ]
        pyogrio.write_arrow(pa.Table.from_pylist(styles), draft, "layer_styles")
        with draft.open("rb") as written:
            shutil.copyfileobj(written, file)


def _as_multipolygons(batch: pa.RecordBatch) -> pa.RecordBatch:
    shapes = shapely.from_wkb(batch["geometry"])
    single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
    shapes[single] = shapely.multipolygons(shapes[single, None])
    place = batch.schema.get_field_index("geometry")
    return batch.set_column(
        place, batch.field(place), pa.array(shapely.to_wkb(shapes), pa.binary())
    )
