"""Write layers as one GeoPackage that carries its own QGIS styles."""

import hashlib
import marshal
import os
import shutil
import sqlite3
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import pyarrow as pa
import shapely

from planespotter.results import manifest
from planespotter.results.commit import Commit
from planespotter.results.styles import style
from planespotter.storage import files

AIRCRAFT_GEOPACKAGE = "aircraft.gpkg"
_WHILE_OPEN = "aircraft-latest.gpkg"
EXPORT_RECORD = "exported_aircraft"
"""A table of each aircraft as it was written, by which edits are told."""
_GEOMETRY = "geom"


@dataclass
class GeoPackageCopy:
    """A result folder's `aircraft.gpkg`, which its user may have open, or may have edited."""

    commit: Commit
    folder: str
    digest: str | None
    """Of the rows as they were written."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_current(self) -> bool:
        return self._exists(AIRCRAFT_GEOPACKAGE) and not self._exists(_WHILE_OPEN)

    def write(self, layers: Mapping[str, pa.RecordBatchReader], scenes: manifest.Manifest) -> None:
        replaceable = self._make_way()
        with self.commit.create(AIRCRAFT_GEOPACKAGE if replaceable else _WHILE_OPEN) as file:
            digest = write_geopackage(file, layers, scenes)
        if replaceable:
            self.digest = digest
            self.commit.remove(_WHILE_OPEN)
        else:
            self.notes[-1] += f" The new rows are in {_WHILE_OPEN}."

    def remove(self) -> None:
        if self._make_way():
            self.commit.remove(AIRCRAFT_GEOPACKAGE)

    def _make_way(self) -> bool:
        """Save any edits under another name. Return False if a program has the file open."""
        file = f"{self.folder}/{AIRCRAFT_GEOPACKAGE}"
        if any(self._exists(f"{AIRCRAFT_GEOPACKAGE}-{ending}") for ending in ("wal", "journal")):
            self.notes.append(f"{file} is open in another program, so it was left as it is.")
            return False
        if self.digest and os.path.isfile(file) and _rows_digest(Path(file)) != self.digest:
            name = f"aircraft-edited-{datetime.now(UTC):%Y%m%dT%H%M%S}.gpkg"
            self.commit.copy(AIRCRAFT_GEOPACKAGE, name)
            self.notes.append(f"{file} had been edited. Your copy is now {name}.")
        return True

    def _exists(self, name: str) -> bool:
        return files.is_file(f"{self.folder}/{name}")


def _rows_digest(file: Path) -> str | None:
    """Merely opening a GeoPackage in QGIS changes its bytes, so digest its layers' rows."""
    digest = hashlib.sha256()
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database,
    ):
        for (name,) in database.execute(
            "SELECT table_name FROM gpkg_contents ORDER BY 1"
        ).fetchall():
            for row in database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""'))):
                digest.update(marshal.dumps(row, 2))
        return digest.hexdigest()[:16]
    return None


def searched_layer(entries: Iterable[manifest.Entry]) -> pa.RecordBatchReader:
    table = manifest.to_table({each.scene: each for each in entries if each.status == "done"})
    shown = [
        field.name for field in table.schema if b"Bookkeeping" not in field.metadata[b"meaning"]
    ]
    return table.select(shown).to_reader()


def write_geopackage(
    file: IO[bytes],
    layers: Mapping[str, pa.RecordBatchReader],
    scenes: manifest.Manifest | None = None,
) -> str | None:
    """Return a digest of the rows. A layer has WKB polygons in `geometry`, and its name's style.

    With `scenes`, the `aircraft` layer's edits can be imported.
    """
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
        if scenes is not None:
            record = _record(pyogrio.read_arrow(draft, "aircraft")[1], scenes)
            pyogrio.write_arrow(
                record, draft, EXPORT_RECORD, layer_metadata={"export": uuid.uuid4().hex[:12]}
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
        return _rows_digest(draft)


def _record(aircraft: pa.Table, scenes: manifest.Manifest) -> pa.Table:
    fingerprints = [scenes[name].fingerprint for name in aircraft["scene"].to_pylist()]
    columns = {name: aircraft[name] for name in ("id", "acquisition", "kind")}
    outlines = pa.array(aircraft[_GEOMETRY].to_pylist(), pa.binary())
    return pa.table(
        columns | {"fingerprint": pa.array(fingerprints, pa.string()), "outline": outlines}
    )


def _as_multipolygons(batch: pa.RecordBatch) -> pa.RecordBatch:
    shapes = shapely.from_wkb(batch["geometry"])
    single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
    shapes[single] = shapely.multipolygons(shapes[single, None])
    place = batch.schema.get_field_index("geometry")
    return batch.set_column(
        place, batch.field(place), pa.array(shapely.to_wkb(shapes), pa.binary())
    )
