"""Write a layer of polygons as one file, in the format that its suffix names."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa
import shapely

from planespotter.geo.airports import Airports
from planespotter.results.aircraft import in_row_groups, with_airports
from planespotter.results.formats import GeoJsonWriter, GeoParquetWriter
from planespotter.results.geopackage import searched_layer, write_geopackage
from planespotter.results.manifest import Entry
from planespotter.results.styles import style
from planespotter.review.selection import Selection
from planespotter.schemas.columns import REVIEWED_SCHEMA
from planespotter.schemas.errors import UsageError
from planespotter.storage import files, uris


def export_aircraft(selection: Selection, file: str, airports: Airports | None = None) -> int:
    """Return the number of aircraft written. Their `airport` is as `count` would give it."""
    own = selection.folder.watch_list(selection.folder.required_run())

    def labelled(table: pa.Table) -> pa.Table:
        if airports is None:
            return with_airports(table, own)
        codes = airports.codes_at(table["lon"].to_numpy(), table["lat"].to_numpy())
        table = table.set_column(
            table.schema.get_field_index("airport"), table.field("airport"), codes
        )
        return table.filter(codes.is_valid()) if airports.exclusive else table

    return export(
        "aircraft", REVIEWED_SCHEMA, map(labelled, selection.tables()), file, selection.scenes
    )


def export_airports(airports: Airports, selection: Selection, file: str) -> int:
    """Write the extents that any searched ground touches, and return their number."""
    grounds = shapely.STRtree(
        shapely.from_wkb(np.array([each.geometry for each in selection.scenes], object))
    )
    touched = np.unique(grounds.query(airports.extents, predicate="intersects")[0])
    schema = pa.schema({"airport": pa.string(), "name": pa.string(), "geometry": pa.binary()})
    table = pa.table(
        [airports.codes, airports.names, shapely.to_wkb(airports.extents)], schema=schema
    )
    return export("airports", schema, [table.take(touched)], file)


def export(
    layer: str,
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    file: str,
    scenes: Sequence[Entry] | None = None,
) -> int:
    """Write a layer with its style, and return its length. A GeoPackage also takes its `scenes`."""
    suffix, lengths = uris.suffix(file), []
    if suffix not in (".geojson", ".parquet", ".gpkg"):
        raise UsageError(f"{file}: choose a name that ends in .geojson, .gpkg or .parquet.")

    def groups() -> Iterator[pa.Table]:
        for table in tables:
            lengths.append(len(table))
            yield from in_row_groups(table.cast(schema))

    file = uris.normalise(file)
    if suffix == ".gpkg" and files.is_file(f"{file}-wal"):
        raise UsageError(f"{file} is open in another program. Close it, or choose another name.")
    with files.create(file) as stream:
        if suffix == ".gpkg":
            batches = (batch for group in groups() for batch in group.to_batches())
            rows = pa.RecordBatchReader.from_batches(schema, batches)
            if scenes is None:
                write_geopackage(stream, {layer: rows})
            else:
                layers = {layer: rows, "searched": searched_layer(scenes)}
                write_geopackage(stream, layers, {entry.scene: entry for entry in scenes})
            return sum(lengths)
        writer = GeoJsonWriter(stream) if suffix == ".geojson" else GeoParquetWriter(stream, schema)
        with closing(writer):
            for group in groups():
                writer.write(group)
    if not files.is_file(sidecar := f"{file[: -len(suffix)]}.qml"):
        files.write(sidecar, style(layer).encode())
    return sum(lengths)
