"""DetectBlocks: read each block's pixels, and run the model on them."""

from collections.abc import Iterator

import apache_beam as beam
from apache_beam.pvalue import PCollection
from apache_beam.utils.shared import Shared

from planespotter.detection.block import BlockResult, search_block
from planespotter.detection.plan import Block
from planespotter.model.loading import LoadedModel
from planespotter.results.parts import Parts
from planespotter.schemas.errors import SceneError
from planespotter.schemas.options import DetectOptions
from planespotter.storage import stores
from planespotter.transforms.guard import Guard, unguarded
from planespotter.transforms.metrics import count, record


class DetectBlocks(beam.PTransform):
    """From Blocks to BlockResults. Pixels never leave it, so only boxes are shuffled."""

    def __init__(
        self,
        options: DetectOptions,
        parts: Parts | None = None,
        guard: Guard = unguarded,
        accelerator: str | None = None,
    ) -> None:
        """`accelerator` is a resource hint, for this stage alone."""
        super().__init__()
        self._inference, self._accelerator = _Inference(options, parts, guard), accelerator

    def expand(self, blocks: PCollection) -> PCollection:
        inference = beam.ParDo(self._inference)
        if self._accelerator:
            inference = inference.with_resource_hints(accelerator=self._accelerator)
        return blocks | "Inference" >> inference


class _Inference(beam.DoFn):
    def __init__(self, options: DetectOptions, parts: Parts | None, guard: Guard) -> None:
        self._options, self._parts, self._guard, self._shared = options, parts, guard, Shared()

    def setup(self) -> None:
        stores.adopt(self._options.store_settings)
        self._model = self._shared.acquire(lambda: LoadedModel(self._options))

    def process(self, block: Block) -> Iterator[BlockResult]:
        if block.plan is None:
            yield BlockResult(block)
            return
        key = block.plan.raster.fingerprint, block.core
        findings = self._parts.load_block(*key) if self._parts else None
        if findings is None:
            arguments = self._model, block.plan, block.core, self._options.tile_size
            try:
                findings, meter = self._guard(
                    block.result.scene, block.core, search_block, *arguments
                )
            except SceneError as error:
                yield BlockResult.failed(block, error)
                return
            record(meter)
            if self._parts:  # at once, since MergeSeams waits for the whole job
                self._parts.save_block(*key, findings)
        count("blocks_searched")
        yield BlockResult(block, findings)
