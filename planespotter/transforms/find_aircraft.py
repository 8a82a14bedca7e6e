"""The stages that every interface shares."""

import apache_beam as beam
from apache_beam.pvalue import PCollection

from planespotter.results.parts import Parts
from planespotter.schemas.options import DetectOptions
from planespotter.transforms.detect_blocks import DetectBlocks
from planespotter.transforms.guard import Guard, unguarded
from planespotter.transforms.merge_seams import MergeSeams
from planespotter.transforms.plan_blocks import PlanBlocks


def find_aircraft(
    scenes: PCollection,
    options: DetectOptions,
    parts: Parts | None = None,
    guard: Guard = unguarded,
    accelerator: str | None = None,
) -> PCollection:
    """Return a SceneResult for each Scene. With `parts`, work is saved and reused."""
    return (
        scenes
        | PlanBlocks(options, parts, guard)
        | beam.Reshuffle()
        | DetectBlocks(options, parts, guard, accelerator)
        | MergeSeams(options, parts)
    )
