"""The records that pass along the pipeline."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from planespotter.schemas.errors import DeadlySceneError, SceneError, UnsuitableSceneError

Status = Literal["done", "failed", "unsuitable"]
MAX_FAILURES = 3
"""A scene that fails, hangs or kills its worker this often is set aside."""

DETECTION = np.dtype([("box", "f8", 4), ("score", "f8"), ("pose", "f8", 3), ("truncated", "?")])
Detections: TypeAlias = NDArray[np.void]
"""Possible aircraft, in a level's pixels. A pose is nose angle, length and wingspan, or NaN."""


@dataclass(frozen=True)
class Timing:
    """What is known of when a scene was taken, and by what."""

    acquired: datetime | None = None
    """In UTC. Midnight where only the date is known."""
    has_time: bool = False
    source: str = ""
    """The platform, or else the product."""
    strip: str | None = None
    """The vendor's or the user's own name for the acquisition."""

    def completed_by(self, weaker: "Timing") -> "Timing":
        """Fill the gaps from a less trusted record."""
        dated = self if self.acquired else weaker
        return Timing(
            dated.acquired, dated.has_time, self.source or weaker.source, self.strip or weaker.strip
        )


@dataclass(frozen=True)
class Scene:
    """An input raster, and what its surroundings say about it."""

    name: str
    """Its path or address without any access token, and so fit for outputs and messages."""
    uri: str = field(repr=False)
    timing: Timing = Timing()
    """From the user, a catalog or a sidecar, and so trusted over the file itself."""
    named_timing: Timing = Timing()
    """From a vendor's naming scheme, and so trusted less."""
    band_names: tuple[str, ...] = ()
    cloud_mask: str | None = field(default=None, repr=False)
    verdict: tuple[Status, str] | None = None
    """Set, with the reason, when listing has already shown that it will not be searched."""
    stamp: str | None = None
    """Changes with its files and with the fields above. None if only opening it can tell."""


@dataclass(frozen=True, eq=False)
class BlockResult:
    core: tuple[int, int, int, int]
    detections: Detections
    imaged: bytes
    """The part of the block's core that shows ground, as WKB in the level's pixels."""


@dataclass(frozen=True)
class SceneResult:
    """What became of one scene."""

    scene: str
    status: Status
    reason: str | None = None
    timing: Timing = Timing()
    fingerprint: str | None = None
    gsd_m: float | None = None
    smallest_m: float | None = None
    bands: str | None = None
    searched_km2: float = 0.0
    cloud_share: float | None = None
    searched: bytes | None = field(default=None, repr=False)
    """The ground really searched, as WKB in longitude and latitude."""
    aircraft: pa.Table | None = field(default=None, repr=False, compare=False)
    """Every aircraft down to the lowest stored score. None where a stored part holds them."""
    reused: bool = False
    """Whether an earlier run searched it."""
    left_out: bool = False
    """Whether it lies outside the run's dates, so that nothing about it is stored."""
    reported: int = 0
    """How many of its aircraft reach the threshold."""
    strikes: int = 0
    stamp: str | None = None
    search: str | None = None
    """The key of the search under which its part is stored."""

    @classmethod
    def of_error(
        cls, scene: Scene, timing: Timing, error: SceneError, gsd_m: float | None = None
    ) -> Self:
        failed = not isinstance(error, UnsuitableSceneError)
        strikes = MAX_FAILURES if isinstance(error, DeadlySceneError) else int(failed)
        status: Status = "failed" if failed else "unsuitable"
        return cls(
            scene.name, status, str(error), timing, gsd_m=gsd_m, strikes=strikes, stamp=scene.stamp
        )
