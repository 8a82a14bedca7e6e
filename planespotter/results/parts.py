"""The stored results of blocks and scenes, from which the merged files derive.

A part is keyed on the scene's fingerprint, the model and the settings, so writing it twice is
harmless, and finding it means that the work is done.
"""

import io
import json
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from planespotter.geo.windows import Rect
from planespotter.schemas.records import BlockResult, SceneResult
from planespotter.storage import files

_FACTS = ("reason", "smallest_m", "searched_km2", "cloud_share")


@dataclass(frozen=True)
class Parts:
    folder: str
    search: str
    """The key of the search under which new parts are stored."""
    kept: tuple[str, ...] = ()
    """The keys of earlier searches whose parts still count."""

    def save_block(self, fingerprint: str, result: BlockResult) -> None:
        content = io.BytesIO()
        np.savez(
            content, detections=result.detections, imaged=np.frombuffer(result.imaged, np.uint8)
        )
        with suppress(FileNotFoundError):  # another run has just finished the scene
            files.write(self._block(fingerprint, result.core), content.getvalue())

    def load_block(self, fingerprint: str, core: Rect) -> BlockResult | None:
        if (content := files.read(self._block(fingerprint, core))) is None:
            return None
        with np.load(io.BytesIO(content)) as arrays:
            return BlockResult(core, arrays["sightings"], arrays["imaged"].tobytes())

    def save_scene(self, result: SceneResult, had_blocks: bool) -> SceneResult:
        """Store a `done` scene, whose blocks are then of no more use."""
        assert result.aircraft is not None
        facts = {name: getattr(result, name) for name in _FACTS} | {
            "searched": (result.searched or b"").hex()
        }
        content = io.BytesIO()
        table = result.aircraft.replace_schema_metadata({"facts": json.dumps(facts)})
        pq.write_table(table, content, compression="zstd", write_statistics=False)
        files.write(f"{self.folder}/{self.search}/{result.fingerprint}.parquet", content.getvalue())
        if had_blocks:
            files.remove_folder(f"{self.folder}/{self.search}/{result.fingerprint}.blocks")
        return replace(result, search=self.search)

    def recall(self, result: SceneResult) -> SceneResult | None:
        """Complete a result with what is stored under its fingerprint, if anything is."""
        for search in (self.search, *self.kept):
            if (table := self.table(search, str(result.fingerprint))) is not None:
                facts = json.loads(table.schema.metadata[b"facts"])
                facts["searched"] = bytes.fromhex(facts["searched"])
                return replace(result, **facts, aircraft=table, search=search, reused=True)
        return None

    def table(self, search: str, fingerprint: str) -> pa.Table | None:
        """Return a scene's aircraft, best first, down to the lowest stored score."""
        if (content := files.read(f"{self.folder}/{search}/{fingerprint}.parquet")) is None:
            return None
        return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)

    def _block(self, fingerprint: str, core: tuple[int, ...]) -> str:
        return f"{self.folder}/{self.search}/{fingerprint}.blocks/{'-'.join(map(str, core))}.npz"
