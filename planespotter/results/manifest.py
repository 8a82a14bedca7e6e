"""The rows of `scenes.parquet`, which are also the folder's memory of what it has searched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import shapely

from planespotter.schemas.columns import SCENES_SCHEMA, conformed
from planespotter.schemas.records import Findings, SceneResult, State, Timing
from planespotter.schemas.run import Status

WITHDRAWN = "withdrawn with `planespotter forget`."
SUPERSEDED = "superseded by "
_SCENE_DEG, _SEAM_DEG = 1.0, 0.0005  # more than a scene's side, and than an aircraft's


@dataclass(frozen=True, slots=True)
class Entry:
    """One scene's row. SCENES_SCHEMA says what each field means."""

    scene: str
    status: Status
    reason: str | None = None
    acquired: datetime | None = None
    acquisition: str = ""
    gsd_m: float | None = None
    smallest_m: float | None = None
    bands: str | None = None
    searched_km2: float = 0.0
    cloud_share: float | None = None
    aircraft: int | None = None
    model: str | None = None
    cloud_cover: float | None = None
    source: str | None = None
    strip: str | None = None
    has_time: bool = False
    strikes: int = 0
    stamp: str | None = None
    fingerprint: str | None = None
    search: str | None = None
    id_seed: str | None = None
    partition: int | None = None
    crs: str | None = None
    dated_by_user: bool | None = None
    pixel_digest: str | None = None
    arrival: int = 0
    same_image: str | None = None
    other_images: str | None = None
    cloud: bytes | None = None
    extent: bytes | None = None
    area: bytes | None = None
    geometry: bytes | None = None

    @classmethod
    def of(cls, result: SceneResult, threshold: float) -> Entry:
        scene, header = result.scene, result.header
        entry = cls(
            scene.name,
            "failed" if result.state == "failed" else "unsuitable",
            result.reason,
            cloud_cover=scene.cloud_cover,
            strikes=int(result.state == "failed"),
            stamp=scene.listing_digest,
            id_seed=scene.name,
            crs=scene.crs,
            dated_by_user=None if scene.user_timing is None else scene.user_timing != Timing(),
        ).with_timing(result.timing)
        if header:
            entry = replace(
                entry,
                gsd_m=header.gsd_m,
                bands=header.bands,
                extent=header.extent,
                crs=header.assumed_crs,
            )
        if not (header and result.findings):
            return replace(entry, area=shapely.Polygon().wkb) if result.outside_area else entry
        return replace(entry, fingerprint=header.fingerprint).with_findings(
            result.findings, threshold
        )

    @property
    def timing(self) -> Timing:
        return Timing(self.acquired, self.has_time, self.source or "", self.strip)

    @property
    def image(self) -> object:
        """A key that exact copies of one image share, if it has been searched."""
        return self.pixel_digest and (self.pixel_digest, self.extent)

    @property
    def superseded(self) -> bool:
        return self.status == "unsuitable" and str(self.reason).startswith(SUPERSEDED)

    def with_timing(self, timing: Timing) -> Self:
        moment = timing.acquired
        return replace(
            self,
            acquired=moment and moment.replace(microsecond=moment.microsecond // 1000 * 1000),
            has_time=timing.has_time,
            source=timing.source or None,
            strip=timing.strip,
        )

    def with_findings(self, findings: Findings, threshold: float) -> Self:
        return replace(
            self,
            status="done",
            reason=findings.reason,
            smallest_m=findings.smallest_m,
            searched_km2=findings.searched_km2,
            cloud_share=findings.cloud_share,
            aircraft=findings.count_from(threshold),
            model=findings.model,
            search=findings.cache_key,
            pixel_digest=findings.pixel_digest,
            cloud=findings.cloud,
            area=findings.area,
            geometry=findings.searched,
        )

    def retired(self, reason: str) -> Self:
        """Take its aircraft and its coverage out of the merged files. Its part stays."""
        return replace(
            self,
            status="unsuitable",
            reason=reason,
            searched_km2=0.0,
            aircraft=None,
            model=None,
            geometry=None,
            partition=None,
        )


class Receipt(NamedTuple):
    """What the commit needs of a scene whose findings, if it has any, are already stored."""

    state: State
    entry: Entry
    uri: str
    """With any access token, which the entry lacks."""

    @classmethod
    def of(cls, result: SceneResult, threshold: float) -> Self:
        return cls(result.state, Entry.of(result, threshold), result.scene.uri)


Manifest = dict[str, Entry]


def from_table(table: pa.Table) -> Manifest:
    if "arrival" not in table.column_names and "id_seed" in table.column_names:
        table = _from_version_1(table)
    columns = [table[field.name].to_pylist() for field in fields(Entry)]
    return {entry.scene: entry for entry in map(Entry, *columns, strict=True)}


def _from_version_1(table: pa.Table) -> pa.Table:
    """Version 1 kept `--crs` at the end of `stamp`, and no order of arrival."""
    known = {
        "crs": [(stamp or "").partition(" ")[2] or None for stamp in table["stamp"].to_pylist()],
        "arrival": [int(status == "done") for status in table["status"].to_pylist()],
    }
    for name, values in known.items():
        table = table.append_column(name, pa.array(values, SCENES_SCHEMA.field(name).type))
    return conformed(table, SCENES_SCHEMA)


def to_table(manifest: Manifest) -> pa.Table:
    entries = [manifest[name] for name in sorted(manifest)]
    return pa.table(
        {name: [getattr(entry, name) for entry in entries] for name in SCENES_SCHEMA.names},
        SCENES_SCHEMA,
    )


def envelopes(entries: Sequence[Entry]) -> np.ndarray:
    """Return a box round the ground on which each `done` scene may have aircraft.

    That is more than was searched, since an aircraft may stand under what a mask calls cloud.
    """
    shapes = [
        entry.extent if entry.cloud_share and entry.extent else entry.geometry for entry in entries
    ]
    bounds = shapely.bounds(shapely.from_wkb(shapes)).reshape(-1, 4)
    margins = np.array(
        [_SCENE_DEG if each.cloud_share and not each.extent else _SEAM_DEG for each in entries]
    )
    bounds = bounds + margins[:, None] * [-1, -1, 1, 1]
    return shapely.box(*np.where(np.isnan(bounds), [-180, -90, 180, 90], bounds).T)


class SceneIndex(dict[str, list[Entry]]):
    """Each acquisition's `done` scenes, in the order given, with a spatial index."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        super().__init__()
        for entry in entries:
            if entry.status == "done":
                self.setdefault(entry.acquisition, []).append(entry)
        self._trees: dict[str, shapely.STRtree] = {}  # built when asked for, since most never are

    def near(self, acquisition: str, place: shapely.Geometry) -> list[Entry]:
        """Return those of an acquisition's scenes that may show a place."""
        scenes = self.get(acquisition, [])
        if acquisition not in self._trees:
            self._trees[acquisition] = shapely.STRtree(envelopes(scenes))
        return [scenes[index] for index in np.sort(self._trees[acquisition].query(place))]
