"""What a reviewer decides about an aircraft."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Verdict = Literal["accepted", "edited", "added", "rejected"]
Point = tuple[Annotated[float, Field(ge=-360, le=360)], Annotated[float, Field(ge=-90, le=90)]]
Corners = Annotated[list[Point], Field(min_length=4, max_length=4)]
"""Longitude and latitude. A box on the antimeridian runs on past 180."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    format_version: Literal[1] = 1
    id: str
    at: AwareDatetime


class Decision(_Record):
    """It is tied to an acquisition and to the ground, so it outlives any one model's rows."""

    verdict: Verdict
    subject: str
    """The aircraft's id. Of the decisions on one subject, the latest stands."""
    acquisition: str
    fingerprint: str
    """That of the scene, by which the decision follows it into a renamed acquisition."""
    corners: Corners
    detected: Corners | None = None
    """The detection's own box, if the reviewer began with one."""
    score: float | None = None
    heading_deg: float | None = None
    length_m: float | None = None
    wingspan_m: float | None = None
    truncated: bool = False
    model: str | None = None


class Undoing(_Record):
    undoes: str
