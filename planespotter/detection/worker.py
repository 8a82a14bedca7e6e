"""The three steps of a job, as a worker takes them: plan a scene, search a block, merge a scene."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from planespotter.detection.block import Block, search_block
from planespotter.detection.choices import Choices
from planespotter.detection.merge import merge_blocks
from planespotter.detection.plan import ScenePlan, survey
from planespotter.model.runtime import release_memory
from planespotter.model.saved import load_detector
from planespotter.results.attempts import Attempts
from planespotter.results.overlaps import count_from
from planespotter.results.parts import Parts
from planespotter.schemas.errors import SceneError
from planespotter.schemas.records import BlockResult, Scene, SceneResult
from planespotter.schemas.run import Period

_LARGE_BLOCK_PX = 2**20

Result = TypeVar("Result")
Piece = BlockResult | ScenePlan | SceneResult
"""What a scene's merge is given: its blocks and its plan, or else its finished result."""


@dataclass(frozen=True)
class Worker:
    choices: Choices
    period: Period = field(default_factory=Period)
    parts: Parts | None = None
    """Where work is saved as it is done, and where earlier runs' work is found."""
    attempts: Attempts | None = None
    needs_gpu: bool = False

    def plan(self, scene: Scene) -> list[Block] | SceneResult:
        try:
            plan = self._guarded(
                scene,
                "survey",
                lambda: survey(scene, self.choices.settings, self.choices.description),
            )
        except SceneError as error:
            return SceneResult.of_error(scene, scene.timing, error)
        outcome = self.settle(scene, plan)
        if isinstance(outcome, SceneResult):
            return outcome
        cores = outcome.blocks()
        blocks = [Block(outcome, core, index, len(cores)) for index, core in enumerate(cores)]
        if not blocks:
            return self.merge([outcome])
        # The local runner deals blocks out in turn. Were every scene to start at its first, one
        # worker would get the same airport in each image of a place.
        first = int(outcome.fingerprint, 16) % len(blocks)
        return blocks[first:] + blocks[:first]

    def settle(self, scene: Scene, plan: ScenePlan | SceneResult) -> ScenePlan | SceneResult:
        """Return a surveyed scene's plan if it is to be searched, and else its result."""
        # An unreadable scene may have any date, so its failure is reported whatever the period.
        unknown = (
            isinstance(plan, SceneResult) and plan.status == "failed" and not plan.timing.acquired
        )
        if not (unknown or self.period.admits(plan.timing.acquired)):
            return SceneResult(scene.name, "unsuitable", left_out=True)
        if isinstance(plan, SceneResult):
            return plan
        if self.parts and (known := self.parts.recall(plan.result())):
            return self._receipt(known)
        return plan

    def search(self, block: Block) -> list[Piece]:
        """A block is saved at once, since the merge waits for the whole job."""
        plan, parts = block.plan, self.parts if block.siblings > 1 else None
        result = parts.load_block(plan.fingerprint, block.core) if parts else None
        if result is None:
            # Loaded on first use, once in each process, so an idle run never pays for it.
            detector = load_detector(self.choices.model, self.needs_gpu)
            try:
                result = self._guarded(
                    plan.scene,
                    block.core,
                    lambda: search_block(detector, block, self.choices.settings.tile_px),
                )
            except SceneError as error:
                return [SceneResult.of_error(plan.scene, plan.timing, error)]
            if block.core.width * block.core.height > _LARGE_BLOCK_PX:
                release_memory()
            if parts:
                parts.save_block(plan.fingerprint, result)
        if block.siblings == 1:
            return [self.merge([plan, result])]
        return [result, plan] if block.index == 0 else [result]

    def merge(self, pieces: Iterable[Piece]) -> SceneResult:
        """One unreadable block fails its scene, which would else seem to hold fewer aircraft."""
        pieces = list(pieces)
        if settled := [piece for piece in pieces if isinstance(piece, SceneResult)]:
            return max(settled, key=lambda result: (result.strikes, result.reason or ""))
        plan = next(piece for piece in pieces if isinstance(piece, ScenePlan))
        blocks = {piece.core: piece for piece in pieces if isinstance(piece, BlockResult)}
        result = merge_blocks(plan, [blocks[core] for core in sorted(blocks)])
        if self.parts and result.status == "done":
            result = self.parts.save_scene(result, had_blocks=len(blocks) > 1)
        return self._receipt(result)

    def _receipt(self, result: SceneResult) -> SceneResult:
        """Where a part holds the aircraft, only their number travels on."""
        if result.aircraft is None:
            return result
        reported = count_from(result.aircraft, self.choices.threshold)
        return replace(result, reported=reported, aircraft=None if self.parts else result.aircraft)

    def _guarded(self, scene: Scene, step: object, work: Callable[[], Result]) -> Result:
        return (
            self.attempts.run(scene, step, work) if self.attempts and not scene.verdict else work()
        )
