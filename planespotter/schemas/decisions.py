"""What a reviewer decides about an aircraft."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from planespotter.schemas.kinds import Kind

Verdict = Literal["accepted", "edited", "added", "rejected"]
Point = tuple[Annotated[float, Field(ge=-360, le=360)], Annotated[float, Field(ge=-90, le=90)]]
Corners = Annotated[list[Point], Field(min_length=4, max_length=4)]
"""Longitude and latitude. A box on the antimeridian runs on past 180."""
MEASURED = (
    *("score", "heading_deg", "length_m", "wingspan_m", "truncated", "model"),
    *("kind", "colour", "ground_colour"),
)
"""The columns of an aircraft that its decision keeps."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    format_version: Literal[1, 2] = 2
    id: str
    at: AwareDatetime
    reviewer: str | None = None
    action: str | None = None
    """Shared by the records that one undo takes back."""


class Decision(_Record):
    """A verdict on one aircraft. It is tied to the ground, so it outlives any one model's rows."""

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
    kind: Kind | None = None
    colour: str | None = None
    ground_colour: str | None = None
    chip: str | None = None
    """With "never an aircraft": a picture of the object, by which it is known on later dates."""

    @property
    def confirms(self) -> bool:
        return self.verdict != "rejected"

    @property
    def centre(self) -> tuple[float, float]:
        lons, lats = zip(*self.corners, strict=True)
        return sum(lons) / len(lons), sum(lats) / len(lats)


class Undoing(_Record):
    """The cancelling of another record."""

    undoes: str
