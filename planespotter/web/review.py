"""The requests that the map page makes."""

import shutil
import tempfile
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from fastapi import APIRouter, Query
from fastapi import Path as InPath
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import AfterValidator, BaseModel
from starlette.background import BackgroundTask

from planespotter.geo.areas import long_sides_m
from planespotter.results.imagery import Imagery
from planespotter.results.styles import SCORE_COLOURS
from planespotter.review.corrections import outlines
from planespotter.review.export import export_aircraft
from planespotter.review.selection import Selection
from planespotter.review.session import ReviewSession
from planespotter.schemas.arrays import Floats
from planespotter.schemas.decisions import Corners
from planespotter.training.labels.reviewed import write_labels
from planespotter.web.catalogue import Catalogue
from planespotter.web.tiles import draw_tile

_MOST_OUTLINES = 1500  # in one view; more are drawn as crowds
_CROWD_CELLS = 24
_SIDES_M = (1, 400)


def _box(corners: Corners) -> Corners:
    shapes = outlines([corners])
    size_m = long_sides_m(shapely.bounds(shapes))[0]
    if not (shapes[0].is_valid and shapes[0].area and _SIDES_M[0] <= size_m <= _SIDES_M[1]):
        raise ValueError(f"a box is {_SIDES_M[0]} to {_SIDES_M[1]} m across")
    return corners


Box = Annotated[Corners, AfterValidator(_box)]


class Choice(BaseModel):
    id: str
    accept: bool
    corners: Box | None = None


class Addition(BaseModel):
    acquisition: str
    corners: Box


def routes(selection: Selection) -> APIRouter:
    router, imagery, lock = APIRouter(prefix="/api"), Imagery(selection.scenes), threading.Lock()
    session, catalogue = ReviewSession(selection, imagery), Catalogue(selection.scenes, imagery)

    @router.get("/run")
    def run() -> dict[str, Any]:
        name = selection.folder.uri.rpartition("/")[2]
        return {"name": name, "threshold": session.threshold, "colours": SCORE_COLOURS}

    @router.get("/acquisitions")
    def acquisitions(containing: str = "") -> dict[str, Any]:
        return catalogue.listing(containing)

    @router.get("/acquisition")
    def acquisition(name: str) -> dict[str, Any]:
        return catalogue.details(name)

    @router.get("/tiles/{zoom}/{column}/{row}")
    def tile(
        acquisition: str, zoom: Annotated[int, InPath(ge=6, le=24)], column: int, row: int
    ) -> Response:
        jpeg = draw_tile(imagery, acquisition, zoom, column % 2**zoom, row % 2**zoom)
        return Response(
            jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=300"}
        )

    @router.get("/aircraft")
    def aircraft(
        acquisition: str, west: float, south: float, east: float, north: float
    ) -> Response:
        bounds = west, south, east, north
        with lock:
            rows, decided = (
                session.waiting_in(acquisition, bounds),
                session.decided_in(acquisition, bounds),
            )
        if len(rows) + len(decided) <= _MOST_OUTLINES:
            return JSONResponse({"aircraft": session.undecided(rows) + decided, "crowds": []})
        reported = rows[session.candidates.scores[rows] >= session.threshold]
        confirmed = [each["corners"][0] for each in decided if each["review"] != "rejected"]
        points = np.vstack([session.candidates.lonlat[reported], *confirmed])
        return JSONResponse({"aircraft": [], "crowds": _crowds(points, east - west)})

    @router.get("/queue")
    def queue(
        acquisition: str | None = None,
        precision: Annotated[float | None, Query(gt=0, le=1)] = None,
        skip: int = 0,
    ) -> dict[str, Any]:
        with lock:
            rows, unseen = session.queue(acquisition, precision)
            tally = session.tally()
        return {
            "next": session.undecided(rows[[skip % len(rows)]])[0] if len(rows) else None,
            "left": len(rows),
            "tally": tally,
            "unseen": unseen and asdict(unseen),
        }

    @router.post("/decide")
    def decide(choice: Choice) -> dict[str, Any]:
        with lock:
            return session.decide(choice.id, choice.accept, choice.corners)

    @router.post("/add")
    def add(addition: Addition) -> dict[str, Any]:
        with lock:
            return session.add(addition.acquisition, addition.corners)

    @router.post("/undo")
    def undo() -> dict[str, Any]:
        with lock:
            subject, item = session.undo()
        return {"id": subject, "aircraft": item}

    @router.get("/export/{name}")
    def export(name: Literal["reviewed.gpkg", "reviewed.geojson", "labels.zip"]) -> Response:
        scratch = tempfile.TemporaryDirectory(prefix="planespotter-")
        file, now = Path(scratch.name) / name, selection.refreshed()
        if name == "labels.zip":
            write_labels(now, imagery, file.with_suffix(""))
            shutil.make_archive(str(file.with_suffix("")), "zip", scratch.name, "labels")
        else:
            export_aircraft(now, str(file))
        return FileResponse(file, filename=name, background=BackgroundTask(scratch.cleanup))

    return router


def _crowds(lonlat: Floats, width_deg: float) -> list[list[float]]:
    """Return the middle and the size of each crowd of points."""
    cells = np.floor(lonlat / (width_deg / _CROWD_CELLS)).astype(np.int64) @ [1, 2**31]
    _, crowd, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    middles = [np.bincount(crowd, axis) / sizes for axis in lonlat.T]
    return list(np.column_stack([*middles, sizes]).tolist())
