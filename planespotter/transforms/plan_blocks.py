"""PlanBlocks: from scenes to the blocks that cover them."""

import apache_beam as beam
from apache_beam.pvalue import PCollection

from planespotter.detection.plan import Block, blocks_of, plan_scene
from planespotter.results.parts import Parts
from planespotter.schemas.errors import SceneError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene, SceneResult
from planespotter.storage import stores
from planespotter.transforms.guard import Guard, unguarded
from planespotter.transforms.metrics import count


class PlanBlocks(beam.PTransform):
    """From Scenes to Blocks. It opens each scene, but reads only a sample of its pixels."""

    def __init__(
        self, options: DetectOptions, parts: Parts | None = None, guard: Guard = unguarded
    ) -> None:
        super().__init__()
        self._arguments = options, parts, guard

    def expand(self, scenes: PCollection) -> PCollection:
        return scenes | beam.FlatMap(_plan, *self._arguments)


def _plan(scene: Scene, options: DetectOptions, parts: Parts | None, guard: Guard) -> list[Block]:
    stores.adopt(options.store_settings)
    try:
        result, plan = guard(
            scene, "plan", plan_scene, scene, options, parts.recall if parts else None
        )
    except SceneError as error:
        result, plan = SceneResult(scene, "planned", scene.best_timing()).refused(error), None
    blocks = blocks_of(result, plan)
    count("scenes_surveyed")
    count("blocks_planned", len(blocks) if plan else 0)
    return blocks
