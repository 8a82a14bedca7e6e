"""WriteResults: store each scene's findings, then commit the folder's merged files."""

from collections.abc import Iterable

import apache_beam as beam
from apache_beam.pvalue import PCollection

from planespotter.analysis.answers import finish
from planespotter.results.folder import ResultFolder
from planespotter.results.manifest import Receipt
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.run import RunRecord
from planespotter.storage import stores


class WriteResults(beam.PTransform):
    """A sink for SceneResults, which gives the run's id once the folder is committed.

    The job commits by itself, so no launcher need outlive it.
    """

    def __init__(self, folder: ResultFolder, run: RunRecord, options: DetectOptions) -> None:
        super().__init__()
        self._folder, self._run, self._options = folder, run, options

    def expand(self, results: PCollection) -> PCollection:
        return (
            results
            | "Store parts" >> beam.Map(self._folder.store, self._run)
            | "One key" >> beam.Map(lambda receipt: (0, receipt))
            | "Gather receipts" >> beam.GroupByKey()
            | beam.Values()
            | "Commit" >> beam.Map(commit, self._folder, self._run, self._options)
        )


def commit(
    receipts: Iterable[Receipt], folder: ResultFolder, run: RunRecord, options: DetectOptions
) -> str:
    stores.adopt(options.store_settings)
    return finish(receipts, folder, run, options).id
