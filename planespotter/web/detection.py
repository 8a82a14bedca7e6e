"""The REST endpoint."""

import threading
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, Field

from planespotter.model.machine import core_count
from planespotter.schemas.columns import AIRCRAFT_SCHEMA, meanings
from planespotter.schemas.errors import UsageError
from planespotter.schemas.options import DetectOptions
from planespotter.web.guard import MAX_UPLOAD_BYTES
from planespotter.web.upload import MAX_MEGAPIXELS, MAX_PHOTO_MEGAPIXELS, search_upload

_MEANING = meanings(AIRCRAFT_SCHEMA)


class Aircraft(BaseModel):
    score: float = Field(description=_MEANING["score"])
    box_px: list[float] = Field(description="Left, top, right and bottom, in the image's pixels")
    heading_deg: float | None = Field(
        description=f"{_MEANING['heading_deg']}. Without georeferencing, north is up"
    )
    length_m: float | None = Field(
        description=f"{_MEANING['length_m']}, or if the scale is unknown"
    )
    wingspan_m: float | None = Field(
        description=f"{_MEANING['wingspan_m']}, or if the scale is unknown"
    )
    kind: str | None = Field(description=_MEANING["kind"])
    truncated: bool = Field(description=_MEANING["truncated"])
    lon: float | None = Field(description=_MEANING["lon"])
    lat: float | None = Field(description=_MEANING["lat"])


class Feature(BaseModel):
    type: Literal["Feature"] = "Feature"
    geometry: dict[str, Any] | None = Field(description="Null without georeferencing")
    properties: Aircraft


class Found(BaseModel):
    """GeoJSON, surest first."""

    type: Literal["FeatureCollection"] = "FeatureCollection"
    model: str
    threshold: float
    features: list[Feature]


class Refusal(BaseModel):
    """Why a request was refused."""

    detail: str


_REFUSALS = {
    403: "The request came from another site, or named another host",
    411: "The request has no Content-Length",
    413: f"The upload is over {MAX_UPLOAD_BYTES >> 20} MB",
    422: "The image cannot be searched, or a field is missing or out of range",
}
_THRESHOLD: dict[str, Any] = {"ge": 0, "le": 1, "description": "The lowest score to return"}
_GSD: dict[str, Any] = {
    "ge": 0.01,
    "le": 1000,
    "description": "Metres a pixel, for an image without georeferencing. "
    "Without it, aircraft should be 10 to 200 px long",
}


def routes(options: DetectOptions) -> APIRouter:
    router, turns = APIRouter(), threading.Semaphore(core_count())

    @router.post("/detect/", include_in_schema=False)
    @router.post(
        "/detect",
        summary="Find the aircraft in an image",
        description=f"Up to {MAX_UPLOAD_BYTES >> 20} MB: a GeoTIFF of {MAX_MEGAPIXELS} megapixels, "
        f"or a JPEG or PNG of {MAX_PHOTO_MEGAPIXELS}. Settings go in the query or in the form.",
        responses={
            status: {"model": Refusal, "description": cause} for status, cause in _REFUSALS.items()
        },
    )
    def detect(
        file: UploadFile,
        threshold: Annotated[float | None, Query(**_THRESHOLD)] = None,
        gsd_m: Annotated[float | None, Query(**_GSD)] = None,
        form_threshold: Annotated[float | None, Form(alias="threshold", **_THRESHOLD)] = None,
        form_gsd_m: Annotated[float | None, Form(alias="gsd_m", **_GSD)] = None,
    ) -> Found:
        lowest = options.description.min_score(_one("threshold", threshold, form_threshold))
        with turns:  # more searches at once would only take more memory
            rows = search_upload(file.file, options, lowest, _one("gsd_m", gsd_m, form_gsd_m))
        features = [Feature(geometry=row["geometry"], properties=Aircraft(**row)) for row in rows]
        return Found(model=options.description.identity, threshold=lowest, features=features)

    return router


def _one(name: str, *values: float | None) -> float | None:
    if len(given := set(values) - {None}) > 1:
        raise UsageError(f"{name}: the query and the form give different values.")
    return given.pop() if given else None
