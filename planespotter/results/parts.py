"""The stored results of blocks and scenes, from which the merged files derive.

A part is named by its scene's fingerprint and the cache key, so writing it twice is harmless, and
finding it means that the work is done.
"""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from planespotter.geo.windows import Rect
from planespotter.raster.lattice import pack, unpack
from planespotter.schemas.columns import FOUND_SCHEMA, conformed
from planespotter.schemas.records import BlockFindings, Findings
from planespotter.storage import files

_FACTS = ("reason", "smallest_m", "searched_km2", "cloud_share", "model", "pixel_digest")
_SHAPES = ("searched", "area", "cloud")


@dataclass(frozen=True)
class Parts:
    """A result folder's cache of findings."""

    folder: str
    cache_key: str = ""
    """The digest of the key under which new parts are stored."""
    kept: tuple[str, ...] = ()
    """Those of earlier keys whose parts still count."""

    def save_block(self, fingerprint: str, core: Rect, findings: BlockFindings) -> None:
        content = io.BytesIO()
        imaged = np.frombuffer(findings.imaged, np.uint8)
        np.savez(
            content,
            detections=findings.detections,
            imaged=imaged,
            checksum=findings.checksum,
            surface=findings.surface,
        )
        with suppress(FileNotFoundError):  # another run has just finished the scene
            files.write(self._block(fingerprint, core), content.getvalue(), durable=False)

    def load_block(self, fingerprint: str, core: Rect) -> BlockFindings | None:
        if content := files.read(self._block(fingerprint, core)):
            with (
                suppress(BadZipFile, ValueError),
                np.load(io.BytesIO(content)) as arrays,
            ):  # torn by a power cut
                return BlockFindings(
                    arrays["detections"],
                    arrays["imaged"].tobytes(),
                    int(arrays["checksum"]),
                    arrays["surface"],
                )
        return None

    def save_scene(self, fingerprint: str, findings: Findings) -> None:
        """Store a scene's findings. Its blocks are then of no more use."""
        facts = {name: getattr(findings, name) for name in _FACTS}
        facts |= {name: shape.hex() for name in _SHAPES if (shape := getattr(findings, name))}
        content = io.BytesIO()
        table = findings.aircraft.replace_schema_metadata({"facts": json.dumps(facts)})
        pq.write_table(table, content, compression="zstd", write_statistics=False)
        if findings.surfaces:
            # A scene that is searched area by area adds to its windows.
            earlier = self.load_surfaces(self.cache_key, fingerprint) if findings.area else None
            surfaces = (
                pack([*unpack(earlier), *unpack(findings.surfaces)])
                if earlier
                else findings.surfaces
            )
            files.write(self._surfaces(self.cache_key, fingerprint), surfaces)
        files.write(f"{self.folder}/{self.cache_key}/{fingerprint}.parquet", content.getvalue())
        files.remove_folder(f"{self.folder}/{self.cache_key}/{fingerprint}.blocks")

    def recall(self, fingerprint: str) -> Findings | None:
        """Return what this search, or an earlier one that still counts, found in a scene."""
        return next(
            filter(None, (self.load(key, fingerprint) for key in (self.cache_key, *self.kept))),
            None,
        )

    def load(self, cache_key: str, fingerprint: str) -> Findings | None:
        if (content := files.read(f"{self.folder}/{cache_key}/{fingerprint}.parquet")) is None:
            return None
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        facts = {"model": None} | json.loads(table.schema.metadata[b"facts"])
        facts |= {name: bytes.fromhex(facts[name]) for name in _SHAPES if name in facts}
        return Findings(conformed(table, FOUND_SCHEMA), cache_key=cache_key, **facts)

    def load_surfaces(self, cache_key: str, fingerprint: str) -> bytes | None:
        return files.read(self._surfaces(cache_key, fingerprint))

    def _surfaces(self, cache_key: str, fingerprint: str) -> str:
        return f"{self.folder}/{cache_key}/{fingerprint}.surfaces.npz"

    def _block(self, fingerprint: str, core: Rect) -> str:
        return f"{self.folder}/{self.cache_key}/{fingerprint}.blocks/{'-'.join(map(str, core))}.npz"
