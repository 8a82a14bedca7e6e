"""From scenes to their results."""

from collections.abc import Iterable, Iterator

import apache_beam as beam

from planespotter.detection.block import Block
from planespotter.detection.worker import Piece, Worker
from planespotter.schemas.records import Scene, SceneResult
from planespotter.transforms.progress import count


class SearchScenes(beam.PTransform):
    """Takes Scenes, and gives a SceneResult for each. Only addresses and boxes are shuffled.

    A scene that needs no search rides along as its result, which keeps the graph one chain: some
    runners ignore tagged outputs. `accelerator` is a resource hint for the inference step alone.
    """

    def __init__(self, worker: Worker, accelerator: str | None = None) -> None:
        super().__init__()
        self.worker, self.accelerator = worker, accelerator

    def expand(self, scenes: beam.PCollection) -> beam.PCollection:
        search = beam.ParDo(SearchBlock(self.worker))
        if self.accelerator:
            search = search.with_resource_hints(accelerator=self.accelerator)
        return (
            scenes
            | "Plan blocks" >> beam.FlatMap(_plan_blocks, self.worker)
            | "Spread blocks" >> beam.Reshuffle()
            | "Search blocks" >> search
            | "Gather blocks" >> beam.GroupByKey()
            | "Merge seams" >> beam.Map(_merge_seams, self.worker)
        )


def _plan_blocks(scene: Scene, worker: Worker) -> Iterator[Block | SceneResult]:
    planned = worker.plan(scene)
    count("scenes_surveyed")
    count("blocks_planned", len(planned) if isinstance(planned, list) else 0)
    yield from planned if isinstance(planned, list) else [planned]


class SearchBlock(beam.DoFn):
    """Runs the SavedModel, which every instance in a process shares."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def process(self, work: Block | SceneResult) -> Iterator[tuple[str, Piece]]:
        if isinstance(work, SceneResult):
            yield work.scene, work
            return
        pieces = self.worker.search(work)
        count("blocks_searched")
        yield from ((work.plan.scene.name, piece) for piece in pieces)


def _merge_seams(group: tuple[str, Iterable[Piece]], worker: Worker) -> SceneResult:
    result = worker.merge(group[1])
    count(
        "scenes_left_out"
        if result.left_out
        else "scenes_reused"
        if result.reused
        else f"scenes_{result.status}"
    )
    count("aircraft", result.reported)
    return result
