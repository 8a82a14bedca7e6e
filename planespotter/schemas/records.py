"""The records that pass along the pipeline."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from planespotter.schemas.errors import SceneError, UnsuitableSceneError

State = Literal["planned", "searched", "reused", "failed", "unsuitable", "left_out"]
"""How far a scene has got in this run. `reused` was searched by an earlier run, and `left_out`
lies outside the run's dates."""

DETECTION = np.dtype(
    [
        ("box", "f8", 4),
        ("score", "f8"),
        ("pose", "f8", 3),
        ("truncated", "?"),
        ("kind", "i1"),
        ("colours", "u1", (2, 3)),
    ]
)
type Detections = NDArray[np.void]
"""Possible aircraft, in a level's pixels. A pose is nose angle, length and wingspan, or NaN.
A kind is an index in KINDS, or UNKNOWN_KIND. The colours are its own and the ground's."""


@dataclass(frozen=True)
class Timing:
    """When a scene was taken, and by what."""

    acquired: datetime | None = None
    """In UTC. Midnight where only the date is known."""
    has_time: bool = False
    source: str = ""
    """The platform, or else what comes before the date in the file's name."""
    strip: str | None = None
    """The vendor's or the user's own name for the acquisition."""

    def completed_by(self, weaker: Timing) -> Timing:
        """Fill the gaps from a less trusted record."""
        dated = self if self.acquired else weaker
        return Timing(
            dated.acquired, dated.has_time, self.source or weaker.source, self.strip or weaker.strip
        )


@dataclass(frozen=True)
class Scene:
    """An input raster, and what its listing says about it."""

    name: str
    """Its path or URI without any access token, and so fit for outputs and messages."""
    uri: str = field(repr=False)
    timing: Timing = Timing()
    """From a catalog or a sidecar, and so trusted over the file itself."""
    named_timing: Timing = Timing()
    """From its file name, and so trusted least."""
    user_timing: Timing | None = None
    """Its row of `--dates`, which overrules the rest."""
    stored_date: datetime | None = None
    """The date that the user gave it in an earlier run."""
    sidecar: str | None = field(default=None, repr=False)
    """A file that gives its timing, and that has not been read yet."""
    band_names: tuple[str, ...] = ()
    cloud_mask: str | None = field(default=None, repr=False)
    cloud_cover: float | None = None
    item_digest: str | None = None
    """Changes with its STAC item, if it has one."""
    alternates: tuple[tuple[str, str | None], ...] = field(default=(), repr=False)
    """Other addresses that its item gives for it and for its cloud mask."""
    crs: str | None = None
    """The CRS to use if its own cannot place it."""
    better_renditions: tuple[str, ...] = field(default=(), repr=False)
    """Other files of its product, which are searched in its place if they cover its ground."""
    refusal: tuple[Literal["failed", "unsuitable"], str] | None = None
    """Set, with the reason, when listing has already shown that it will not be searched."""
    listing_digest: str | None = None
    """Changes with its files' sizes and versions. None if only opening it can show a change."""

    def best_timing(self, from_file: Timing | None = None) -> Timing:
        timing = self.user_timing or Timing()
        for weaker in (self.timing, from_file or Timing(), self.named_timing):
            timing = timing.completed_by(weaker)
        return timing


@dataclass(frozen=True)
class Header:
    """What opening a scene shows, before any search."""

    gsd_m: float
    extent: bytes = field(repr=False)
    """Its whole frame, as WKB in longitude and latitude."""
    fingerprint: str | None = None
    bands: str | None = None
    assumed_crs: str | None = None


@dataclass(frozen=True, eq=False)
class BlockFindings:
    """What a search found in one block, in the base level's pixels."""

    detections: Detections
    imaged: bytes
    """The part of the block that shows ground, as WKB."""
    checksum: int
    """Of a sample of its pixels."""
    surface: NDArray[np.uint8]
    """The brightness and detail of its cells, by which cloud is found."""


@dataclass(frozen=True)
class Findings:
    """What a search found in one scene."""

    aircraft: pa.Table = field(repr=False, compare=False)
    """Every aircraft down to the lowest stored score, best first."""
    searched: bytes = field(repr=False)
    """The ground really searched, as WKB in longitude and latitude."""
    searched_km2: float
    smallest_m: float
    cache_key: str
    model: str | None
    reason: str | None = None
    """What was assumed to search it."""
    cloud_share: float | None = None
    pixel_digest: str | None = None
    """The same for a copy of the scene, whatever its name, date or overviews."""
    area: bytes | None = field(default=None, repr=False)
    """The areas of interest that the search was confined to, as `searched` is given."""
    cloud: bytes | None = field(default=None, repr=False)
    """The cloud that its pixels show, in the same form. None if it came with a mask."""
    surfaces: bytes | None = field(default=None, repr=False)
    """Its airports' brightness and detail, to compare with other dates. It is stored apart."""

    def count_from(self, threshold: float) -> int:
        return int((self.aircraft["score"].to_numpy() >= threshold).sum())


@dataclass(frozen=True)
class SceneResult:
    """What has become of one scene. Only a `searched` or `reused` one has findings."""

    scene: Scene
    state: State
    timing: Timing = Timing()
    header: Header | None = None
    findings: Findings | None = None
    reason: str | None = None
    """Why it is `failed` or `unsuitable`."""
    outside_area: bool = False
    """Whether another area of interest might make it suitable."""

    def refused(self, error: SceneError) -> Self:
        state: State = "unsuitable" if isinstance(error, UnsuitableSceneError) else "failed"
        return replace(self, state=state, reason=str(error), findings=None)
