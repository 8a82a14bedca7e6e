"""What a model folder says about its model, in `model.json`."""

import hashlib
import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from planespotter.schemas.architecture import Architecture

LOWEST_SCORE = 0.02
"""Aircraft are stored down to this score, so that a new threshold needs no new search."""

_LIGHT_LEVEL_M = 0.7  # on validation scenes, a sweep this sharp finds as many as any sharper one
_SAME_PIXEL = 1.05
_SMALLEST_IN_WINDOW_M = 30
_PRESUMED_SMALLEST_PX, _LIGHT_AIRCRAFT_M = (
    14,
    10,
)  # about what the shipped model was measured to need


def halvings_to_level(gsd_m: float, finest_level_m: float) -> int:
    """Return how many times a scene is halved to give the level that is swept."""
    return max(0, math.floor(math.log2(finest_level_m / gsd_m)))


class ScoreWeights(BaseModel):
    """The logistic regression that turns a detection's features into its log odds.

    The defaults are those of format version 1, whose `model.json` does not hold them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    proposer: float = 1.5
    screener: float = 0.37
    verifier: float = 0.88
    """The weight of each pass's logit."""
    blur: float = 1.85
    """Of the log of the box's side over 22 px, where it is smaller."""
    truncated: float = -0.8
    bias: float = -3.2


class ModelDescription(BaseModel):
    """A model's configuration. The defaults are those of a freshly trained model."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    format_version: Literal[1] = 1
    weights: str = ""
    """A digest of the trained weights."""
    architecture: Architecture = Architecture()
    reach_px: int = Field(default=48, ge=0, multiple_of=16)
    """No pixel further than this outside a tile's core affects the proposer's answers inside it."""
    finest_level_m: float = Field(default=1.1, gt=0)
    """A scene is halved for as long as its pixels stay at or under this size."""
    levels: tuple[Literal[1, 3], ...] = (1, 3)
    """The levels that the proposer sweeps, as multiples of the finest level's pixel."""
    aircraft_px: tuple[float, float] = (5.0, 76.0)
    """The long sides, in a level's pixels, of the boxes that the level may propose."""
    shortest_m: float = Field(default=6, ge=0)
    """Nothing shorter is proposed. In a town, most candidates would be cars."""
    max_gsd_m: float = Field(default=3.5, gt=0)
    """Scenes with coarser pixels are `unsuitable`."""
    smallest_aircraft_m: dict[float, float] = {}
    """For each pixel size in metres, the smallest aircraft measured to be found reliably."""
    candidate_score: float = Field(default=0.3, gt=0, lt=1)
    """The proposer's score from which a candidate goes to the verifier."""
    score_weights: ScoreWeights = ScoreWeights()
    box_gain: float = Field(default=1, gt=0)
    """Widens boxes, since the faint tips of real wings and tails escape the verifier."""
    extent_gains: tuple[float, float] = (1.0, 1.0)
    """The same for the length and the wingspan."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and offset that turn the networks' evidence into the log odds of an aircraft."""
    threshold: float = Field(default=0.5, ge=LOWEST_SCORE, le=1)
    """The default score from which an aircraft is reported."""

    @property
    def identity(self) -> str:
        """A short name that changes with anything that could change a score."""
        searching = self.model_dump_json(exclude={"threshold", "smallest_aircraft_m"})
        return hashlib.sha256(searching.encode()).hexdigest()[:12]

    def min_score(self, asked: float | None) -> float:
        return self.threshold if asked is None else max(asked, LOWEST_SCORE)

    def swept_m(self, gsd_m: float) -> float:
        return float(gsd_m * 2 ** halvings_to_level(gsd_m, self.finest_level_m))

    def needs_light_sweep(self, gsd_m: float) -> bool:
        """Whether a scene's swept level would hide light aircraft that the scene itself shows."""
        return not self.architecture.tile and self.swept_m(gsd_m) > max(gsd_m, _LIGHT_LEVEL_M)

    def smallest_m(self, gsd_m: float) -> float:
        """Return the size from which aircraft are found reliably: measured, or else presumed."""
        floor = _SMALLEST_IN_WINDOW_M if self.architecture.tile else _LIGHT_AIRCRAFT_M
        measured = sorted(self.smallest_aircraft_m.items())
        return next(
            (size for pixel, size in measured if pixel * _SAME_PIXEL >= gsd_m),
            math.ceil(max(_PRESUMED_SMALLEST_PX * gsd_m, floor)),
        )
