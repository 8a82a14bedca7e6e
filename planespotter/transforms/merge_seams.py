"""MergeSeams: join each scene's blocks, with non-max suppression across their seams."""

from collections.abc import Iterable

import apache_beam as beam
from apache_beam.pvalue import PCollection

from planespotter.detection.block import BlockResult
from planespotter.detection.merge import merge_blocks
from planespotter.results.parts import Parts
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import SceneResult
from planespotter.storage import stores
from planespotter.transforms.metrics import count


class MergeSeams(beam.PTransform):
    """A transform from BlockResults to one SceneResult for each scene."""

    def __init__(self, options: DetectOptions, parts: Parts | None = None) -> None:
        super().__init__()
        self._arguments = options, parts

    def expand(self, results: PCollection) -> PCollection:
        return (
            results
            | "Key by scene" >> beam.Map(lambda each: (each.block.result.scene.name, each))
            | "Group by scene" >> beam.GroupByKey()
            | beam.Values()
            | "Merge" >> beam.Map(_merge, *self._arguments)
        )


def _merge(
    results: Iterable[BlockResult], options: DetectOptions, parts: Parts | None
) -> SceneResult:
    stores.adopt(options.store_settings)
    result = merge_blocks(results, options, parts.recall if parts else None)
    count("scenes_done" if result.state == "searched" else f"scenes_{result.state}")
    count("aircraft", result.findings.count_from(options.min_score) if result.findings else 0)
    return result
