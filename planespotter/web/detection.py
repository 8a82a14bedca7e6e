"""The REST endpoint."""

import threading
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel, Field

from planespotter.model.runtime import core_count
from planespotter.schemas.columns import AIRCRAFT_SCHEMA, meanings
from planespotter.schemas.model import LOWEST_SCORE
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


def routes(options: DetectOptions) -> APIRouter:
    router, turns = APIRouter(), threading.Semaphore(core_count())

    @router.post(
        "/detect",
        summary="Find the aircraft in an image",
        description=f"Up to {MAX_UPLOAD_BYTES >> 20} MB: a GeoTIFF of {MAX_MEGAPIXELS} megapixels, "
        f"or a JPEG or PNG of {MAX_PHOTO_MEGAPIXELS}.",
    )
    def detect(
        file: UploadFile,
        threshold: Annotated[
            float, Query(ge=0, le=1, description="The lowest score to return")
        ] = options.min_score,
        gsd_m: Annotated[
            float | None,
            Query(
                ge=0.01,
                le=1000,
                description="Metres a pixel, for an image without georeferencing. "
                "Without it, aircraft should be 10 to 200 px long",
            ),
        ] = None,
    ) -> Found:
        threshold = max(threshold, LOWEST_SCORE)
        with turns:  # more searches at once would only take more memory
            rows = search_upload(file.file, options, threshold, gsd_m)
        features = [Feature(geometry=row["geometry"], properties=Aircraft(**row)) for row in rows]
        return Found(model=options.description.identity, threshold=threshold, features=features)

    return router
