"""Write a table without geometry, as CSV or Parquet."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from planespotter.schemas.errors import UsageError
from planespotter.storage import files, uris

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_table(table: pa.Table, file: str) -> None:
    suffix = uris.suffix(file)
    if suffix not in (".csv", ".parquet"):
        raise UsageError(f"{file}: choose a name that ends in .csv or .parquet.")
    with files.create(uris.normalise(file)) as stream:
        if suffix == ".parquet":
            pq.write_table(table, stream, compression="zstd")
        else:
            pyarrow.csv.write_csv(
                pa.table(list(map(_for_spreadsheet, table.columns)), table.column_names), stream
            )


def _for_spreadsheet(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    if pa.types.is_timestamp(column.type):
        return pc.strftime(column.cast(pa.timestamp("s"), safe=False), "%Y-%m-%dT%H:%M:%SZ")
    if pa.types.is_string(column.type):
        return pc.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)
    return column
