"""The merged aircraft files, of which a run rewrites only those that its scenes touch."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from planespotter.geo.airports import Airports
from planespotter.geo.known_airports import airport_codes
from planespotter.results.commit import Commit
from planespotter.results.formats import GeoJsonWriter, GeoParquetWriter
from planespotter.results.geopackage import AIRCRAFT_GEOPACKAGE, GeoPackageCopy, searched_layer
from planespotter.results.manifest import Entry, Manifest
from planespotter.results.overlaps import Rows
from planespotter.schemas.columns import AIRCRAFT_SCHEMA, conformed
from planespotter.storage import files

AIRCRAFT_PARQUET = "aircraft.parquet"
AIRCRAFT_GEOJSON = "aircraft.geojson"
COPIES = AIRCRAFT_GEOJSON, AIRCRAFT_GEOPACKAGE
PARTITION_ROWS = 200_000
"""Past this many aircraft, `aircraft.parquet` is a folder of files, and has no copies."""
_ROW_GROUP = 25_000


def with_airports(table: pa.Table, own: Airports | None = None) -> pa.Table:
    codes = airport_codes(table["lon"].to_numpy(), table["lat"].to_numpy(), own)
    return table.set_column(table.schema.get_field_index("airport"), table.field("airport"), codes)


def files_in(folder: str) -> dict[int, str]:
    """Return the address of each partition."""
    whole = f"{folder}/{AIRCRAFT_PARQUET}"
    if files.is_file(whole):
        return {0: whole}
    numbered = filter(
        None, (re.fullmatch(r"part-(\d+)\.parquet", name) for name in files.names_in(whole))
    )
    return {int(found[1]): f"{whole}/{found[0]}" for found in numbered}


def read_file(uri: str, columns: Sequence[str] = AIRCRAFT_SCHEMA.names) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(files.read(uri) or b""))
    table = file.read([name for name in columns if name in file.schema_arrow.names])
    return conformed(table, pa.schema(map(AIRCRAFT_SCHEMA.field, columns)))


def rewrite(
    commit: Commit,
    folder: str,
    old: Mapping[str, Entry],
    manifest: Manifest,
    rows: Rows,
    everything: bool,
    geopackage: GeoPackageCopy,
    watch_list: Airports | None,
) -> None:
    """Stage the files that must change to agree with `manifest`, and note the counts in it."""
    _assign_partitions(manifest)
    members = defaultdict(list)
    for entry in manifest.values():
        members[entry.partition].append(entry)
    present, single = files_in(folder), f"{folder}/{AIRCRAFT_PARQUET}"
    partitions = {0, *present, *(each for each in members if each is not None)}
    split = len(partitions) > 1 or present.get(0, single) != single
    if split and present.get(0) == single:
        for name in (AIRCRAFT_PARQUET, AIRCRAFT_GEOJSON):
            commit.remove(name)
        geopackage.remove()
    stale = set() if everything else _stale(old, manifest, rows)
    before = Counter(entry.partition for entry in old.values())
    for partition in sorted(partitions):
        name = f"{AIRCRAFT_PARQUET}/part-{partition:05}.parquet" if split else AIRCRAFT_PARQUET
        source = None if everything else present.get(partition)
        kept = {entry.scene for entry in members[partition] if source} - stale
        in_place = source == f"{folder}/{name}" and (
            split or (files.is_file(f"{folder}/{AIRCRAFT_GEOJSON}") and geopackage.is_current)
        )
        if in_place and len(kept) == len(members[partition]) == before[partition]:
            continue
        tables = [AIRCRAFT_SCHEMA.empty_table()]
        for entry in (each for each in members[partition] if each.scene not in kept):
            if len(table := rows(entry)):
                tables.append(table)
            manifest[entry.scene] = replace(entry, aircraft=len(table))
        tables = [with_airports(pa.concat_tables(tables), watch_list)]
        if source and kept:
            table = read_file(source)
            tables.append(table.filter(pc.is_in(table["scene"], pa.array(kept))))
        _write(commit, name, table := pa.concat_tables(tables).sort_by("scene"))
        if not split:
            _write_copies(commit, table, manifest, geopackage)


def _stale(old: Mapping[str, Entry], manifest: Manifest, rows: Rows) -> set[str]:
    """Return the scenes that changed, and their neighbours, whose rows depend on them."""
    changed = {
        name for name in {*old, *manifest} if not _same_rows(old.get(name), manifest.get(name))
    }
    versions = (each[name] for name in changed for each in (old, manifest) if name in each)
    return changed | rows.affected_by(versions)


def _assign_partitions(manifest: Manifest) -> None:
    """New scenes fill the last partition, so that a night's work touches one or two."""
    last = max((entry.partition or 0 for entry in manifest.values()), default=0)
    filled = sum(entry.aircraft or 0 for entry in manifest.values() if entry.partition == last)
    for entry in [
        each for each in manifest.values() if each.status == "done" and each.partition is None
    ]:
        if filled and filled + (entry.aircraft or 0) > PARTITION_ROWS:
            last, filled = last + 1, 0
        filled += entry.aircraft or 0
        manifest[entry.scene] = replace(entry, partition=last)


def _same_rows(old: Entry | None, new: Entry | None) -> bool:
    facts = ("fingerprint", "search", "acquired", "acquisition", "partition", "id_seed", "area")
    return old is new or (
        bool(old and new) and all(getattr(old, name) == getattr(new, name) for name in facts)
    )


def in_row_groups(table: pa.Table) -> Iterator[pa.Table]:
    return (table[start : start + _ROW_GROUP] for start in range(0, len(table), _ROW_GROUP))


def _write(commit: Commit, name: str, table: pa.Table) -> None:
    with commit.create(name) as file, closing(GeoParquetWriter(file, AIRCRAFT_SCHEMA)) as parquet:
        for group in in_row_groups(table):
            parquet.write(group)


def _write_copies(
    commit: Commit, table: pa.Table, manifest: Manifest, geopackage: GeoPackageCopy
) -> None:
    with commit.create(AIRCRAFT_GEOJSON) as file, closing(GeoJsonWriter(file)) as geojson:
        for group in in_row_groups(table):
            geojson.write(group)
    geopackage.write(
        {"aircraft": table.to_reader(), "searched": searched_layer(manifest.values())}, manifest
    )
