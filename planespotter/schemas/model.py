"""A model's configuration, as its folder's `model.json` holds it."""

import hashlib
import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from planespotter.schemas.architecture import Architecture
from planespotter.schemas.kinds import Kind

LOWEST_SCORE = 0.02
"""Aircraft are stored down to this score, so that a new threshold needs no new search."""

_SAME_PIXEL = 1.05
_SMALLEST_IN_WINDOW_M = 30
_PRESUMED_SMALLEST_PX = 14  # about what the shipped model was measured to need
_LIGHT_AIRCRAFT_M = 10


class ScoreWeights(BaseModel):
    """The logistic regression that turns a detection's features into its log odds.

    The defaults are those of format version 1, whose `model.json` does not hold them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    proposer: float = 1.5
    screener: float = 0.37
    verifier: float = 0.88
    refiner: float = 0.0
    """The weight of each network's logit."""
    blur: float = 1.85
    """Of the log of the box's side over 22 px, where it is smaller."""
    truncated: float = -0.8
    oversize: float = 0.0
    """Of the log of the box's side over that of the largest aircraft, where it is larger."""
    bias: float = -3.2


class OnnxSettings(BaseModel):
    """How a user's own detector is run."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    size_px: tuple[int, int]
    """The width and height of the images that it takes."""
    gsd_m: float | None
    """The pixel size that it expects. None is each scene's own."""
    layout: Literal["anchors", "objectness", "boxes"]
    """Channels x anchors; anchors x channels, with objectness as in YOLOv5; or its final boxes."""
    oriented: bool
    classes: int
    aircraft: dict[int, Kind | None]
    """The numbers of the classes that are aircraft, with their kinds."""

    def step(self, gsd_m: float) -> float:
        """Return one of its pixels in those of a level."""
        step = (self.gsd_m or gsd_m) / gsd_m
        return step if abs(math.log(step)) > math.log(_SAME_PIXEL) else 1


class ModelDescription(BaseModel):
    """A model's configuration. The defaults are those of a freshly trained model."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    format_version: Literal[1, 2] = 2
    weights: str = ""
    """A digest of the trained weights."""
    architecture: Architecture = Architecture()
    onnx: OnnxSettings | None = Field(default=None, exclude_if=lambda value: value is None)
    """In place of the architecture, for a user's own detector."""
    reach_px: int = Field(default=48, ge=0, multiple_of=16)
    """The proposer's receptive-field radius: no pixel further from a tile affects it."""
    base_level_m: float = Field(default=0.7, gt=0)
    """A scene is halved for as long as its pixels stay at or under this size."""
    aircraft_px: tuple[float, float] = (5.0, 56.0)
    """The shortest box that may be proposed, and the longest that the proposer has learned."""
    shortest_m: float = Field(default=6, ge=0)
    """Nothing shorter is proposed. In a town, most candidates would be cars."""
    max_gsd_m: float = Field(default=3.5, gt=0)
    """Scenes with coarser pixels are `unsuitable`."""
    smallest_aircraft_m: dict[float, float] = {}
    """For each pixel size in metres, the smallest aircraft measured to be found reliably."""
    candidate_score: float = Field(default=0.3, gt=0, lt=1)
    """The proposer's score from which a candidate goes to the screener."""
    screen_score: float = Field(default=0.2, gt=0, lt=1)
    """The score, with the proposer's odds, from which the screener passes a candidate."""
    lone_penalty: float = Field(default=0, ge=0, exclude_if=lambda value: not value)
    """Taken from each network's log odds for those two tests, where no candidate near is sure."""
    score_weights: ScoreWeights = ScoreWeights()
    neighbour_weight: float = Field(default=0, ge=0)
    """Added to the log odds of a detection that lies near a likely aircraft."""
    box_gain: float = Field(default=1, gt=0)
    box_margin_px: float = Field(default=0, ge=0)
    """These widen boxes, since people draw them a little wider than the aircraft."""
    extent_gains: tuple[float, float] = (1.0, 1.0)
    """Multiply the length and the wingspan."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and offset that `train` and `calibrate` fit to the log odds (Platt scaling)."""
    threshold: float = Field(default=0.5, ge=LOWEST_SCORE, le=1)
    """The default score from which an aircraft is reported."""

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, given: Any) -> Any:
        """Version 1 listed its levels, which now follow from the scene."""
        if not isinstance(given, dict):
            return given
        return {
            key: value for key, value in given.items() if key not in ("levels", "finest_level_m")
        }

    @property
    def identity(self) -> str:
        """A short name that changes with anything that could change a score."""
        searching = self.model_dump_json(exclude={"threshold", "smallest_aircraft_m"})
        return hashlib.sha256(searching.encode()).hexdigest()[:12]

    def min_score(self, asked: float | None) -> float:
        return self.threshold if asked is None else max(asked, LOWEST_SCORE)

    def halvings(self, gsd_m: float, quick: bool = False) -> int:
        """Return how many times a scene is halved to give its base level."""
        if self.onnx:
            return max(0, math.floor(math.log2((self.onnx.gsd_m or gsd_m) * _SAME_PIXEL / gsd_m)))
        halvings = max(0, math.floor(math.log2(self.base_level_m / gsd_m)))
        return halvings + (quick and gsd_m <= self.base_level_m)

    def smallest_m(self, gsd_m: float) -> float:
        """Return the size from which aircraft are found reliably: measured, or else presumed."""
        floor = _SMALLEST_IN_WINDOW_M if self.architecture.tile else _LIGHT_AIRCRAFT_M
        gsd_m = max(gsd_m, (self.onnx and self.onnx.gsd_m) or 0)
        measured = sorted(self.smallest_aircraft_m.items())
        return next(
            (size for pixel, size in measured if pixel * _SAME_PIXEL >= gsd_m),
            math.ceil(max(_PRESUMED_SMALLEST_PX * gsd_m, floor)),
        )
