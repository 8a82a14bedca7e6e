"""End a run: commit its results, and with `--report` write the four answers."""

from collections.abc import Iterable

from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import Receipt
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.run import RunRecord
from planespotter.storage import files


def finish(
    receipts: Iterable[Receipt], folder: ResultFolder, run: RunRecord, options: DetectOptions
) -> RunRecord:
    run = folder.finish(receipts, run)
    if options.report:
        refresh(folder)
    return run


def refresh(folder: ResultFolder) -> None:
    """Write counts, change, alerts and the report in a result folder."""
    from planespotter.analysis.alerts import find_alerts, to_json  # most runs need none of these
    from planespotter.analysis.change import compare, latest_pairs, write_change
    from planespotter.analysis.counts import count
    from planespotter.analysis.observations import observe
    from planespotter.analysis.report.page import render
    from planespotter.results.tables import write_table
    from planespotter.review.selection import Selection

    observations = observe(Selection.of(folder))
    counts, alerts = count(observations), find_alerts(observations.series)
    changes = compare(observations, latest_pairs(observations))
    for suffix in ("csv", "parquet"):
        write_table(counts, f"{folder.uri}/counts.{suffix}")
    files.write(f"{folder.uri}/alerts.json", to_json(alerts))
    files.write(f"{folder.uri}/report.html", render(observations, changes, alerts).encode())
    try:
        write_change(changes, f"{folder.uri}/change.gpkg")
    except UsageError:  # it is open in QGIS, which must not fail the night's job
        write_change(changes, f"{folder.uri}/change-latest.gpkg")
