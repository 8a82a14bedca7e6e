"""The requests that the map page makes."""

import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import numpy as np
import shapely
from fastapi import APIRouter, Cookie, Depends, Query
from fastapi import Path as InPath
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import AfterValidator, BaseModel, Field
from starlette.background import BackgroundTask

from planespotter.results.folder import RUN_JSON
from planespotter.results.styles import SCORE_COLOURS
from planespotter.review.deciding import checked_box
from planespotter.review.export import export_aircraft
from planespotter.review.selection import Selection
from planespotter.review.session import Choice, decided_item
from planespotter.schemas.arrays import Floats
from planespotter.schemas.decisions import Corners
from planespotter.schemas.kinds import KINDS, Kind
from planespotter.schemas.run import Period
from planespotter.storage import stores
from planespotter.training.reviewed import write_labels
from planespotter.web.tiles import draw_crop, draw_tile
from planespotter.web.workspace import EVERYWHERE, Workspace

_MOST_OUTLINES = 1500  # in one view; more are drawn as crowds
_CROWD_CELLS = 24
_MOST_AT_ONCE = 100
_COOKIE_S = 400 * 86_400
_KEPT = {"Cache-Control": "private, max-age=300"}

Box = Annotated[Corners, AfterValidator(checked_box)]


class Said(BaseModel):
    """A Choice, as the page sends it."""

    id: str
    accept: bool
    seen: str | None = None
    corners: Box | None = None
    kind: Kind | None = None
    never: bool = False

    def choice(self) -> Choice:
        changes = self.model_dump(
            include={"kind", *["corners"] * bool(self.corners)}, exclude_unset=True
        )
        return Choice(self.id, self.accept, self.seen, changes, self.never)


class Addition(BaseModel):
    """An aircraft that the model missed."""

    acquisition: str
    corners: Box


def _reviewer(
    response: Response, reviewer: Annotated[str | None, Cookie(max_length=64)] = None
) -> str:
    """A reviewer is a browser. Its cookie outlives the server, whatever the port."""
    reviewer = reviewer or uuid.uuid4().hex[:12]
    response.set_cookie("reviewer", reviewer, _COOKIE_S, httponly=True, samesite="strict")
    return reviewer


Reviewer = Annotated[str, Depends(_reviewer)]


class _Current:
    """The workspace, which is replaced when a run changes the folder."""

    def __init__(self, selection: Selection, period: Period) -> None:
        self._lock, self._file = threading.Lock(), f"{selection.folder.uri}/{RUN_JSON}"
        self.version, self.workspace = (
            stores.version_or_none(self._file),
            Workspace(selection, period),
        )
        self.workspace.observations()

    @contextmanager
    def held(self, refreshing: bool = False) -> Iterator[Workspace]:
        with self._lock:
            if refreshing and (version := stores.version_or_none(self._file)) != self.version:
                self.version, self.workspace = (
                    version,
                    Workspace(self.workspace.selection.reopened(), self.workspace.period),
                )
            if refreshing:
                self.workspace.session.refresh()
            yield self.workspace


def routes(selection: Selection, period: Period) -> APIRouter:
    router, current = APIRouter(prefix="/api"), _Current(selection, period)

    @router.get("/state")
    def state(_: Reviewer) -> dict[str, Any]:
        """The page polls this, to learn of new results and others' decisions."""
        with current.held(refreshing=True) as workspace:
            return {
                "name": selection.folder.uri.rpartition("/")[2],
                "threshold": workspace.session.threshold,
                "colours": SCORE_COLOURS,
                "kinds": KINDS,
                "results": str(current.version),
                "records": len(workspace.session.journal.records),
            }

    @router.get("/places")
    def places() -> dict[str, Any]:
        with current.held(refreshing=True) as workspace:
            left = len(workspace.session.queue(workspace.scope(EVERYWHERE)).rows)
            return {
                "places": workspace.places(),
                "left": left,
                "scenes": len(workspace.session.selection.scenes),
            }

    @router.get("/dates")
    def dates(place: str = EVERYWHERE) -> list[dict[str, Any]]:
        with current.held(refreshing=True) as workspace:
            return workspace.dates(place)

    @router.get("/view")
    def view(acquisition: str, place: str = EVERYWHERE) -> dict[str, Any]:
        with current.held() as workspace:
            return workspace.view(place, acquisition)

    @router.get("/offset")
    def offset(place: str, acquisition: str, other: str) -> list[float] | None:
        with current.held() as workspace:
            return workspace.offset_m(place, acquisition, other)

    @router.get("/tiles/{zoom}/{column}/{row}")
    def tile(
        acquisition: str,
        zoom: Annotated[int, InPath(ge=6, le=24)],
        column: int,
        row: int,
        east: Annotated[float, Query(ge=-99, le=99)] = 0,
        north: Annotated[float, Query(ge=-99, le=99)] = 0,
    ) -> Response:
        place = zoom, column % 2**zoom, row % 2**zoom
        jpeg = draw_tile(current.workspace.selection.imagery, acquisition, place, (east, north))
        return Response(jpeg, media_type="image/jpeg", headers=_KEPT)

    @router.get("/crop")
    def crop(
        acquisition: str,
        lon: Annotated[float, Query(ge=-360, le=360)],
        lat: Annotated[float, Query(ge=-90, le=90)],
        side_m: Annotated[float, Query(gt=0, le=1000)],
    ) -> Response:
        jpeg = draw_crop(current.workspace.selection.imagery, acquisition, lon, lat, side_m)
        return Response(jpeg, 200 if jpeg else 404, _KEPT, "image/jpeg")

    @router.get("/aircraft")
    def aircraft(
        acquisition: str,
        west: float,
        south: float,
        east: float,
        north: float,
        distant: bool = False,
    ) -> Response:
        area = shapely.box(west, south, east, north)
        with current.held() as workspace:
            session = workspace.session
            rows = np.flatnonzero(
                session.candidates.of(acquisition)
                & session.candidates.inside(area)
                & ~session.claimed
            )
            decided = session.decided_in(acquisition, area)
            if len(rows) + len(decided) <= _MOST_OUTLINES and not distant:
                return JSONResponse(
                    {
                        "aircraft": session.items(rows) + [decided_item(*each) for each in decided],
                        "crowds": [],
                    }
                )
            counted = rows[
                session.waiting[rows] & (session.candidates.scores[rows] >= session.threshold)
            ]
            points = np.vstack(
                [
                    session.candidates.lonlat[counted],
                    *(each.centre for each, _ in decided if each.confirms),
                ]
            )
        return JSONResponse({"aircraft": [], "crowds": _crowds(points, east - west)})

    @router.get("/queue")
    def queue(
        place: str = EVERYWHERE,
        acquisition: str | None = None,
        everything: bool = False,
        precision: Annotated[float | None, Query(gt=0, le=1)] = None,
        skip: int = 0,
        count: Annotated[int, Query(ge=1, le=_MOST_AT_ONCE)] = 1,
    ) -> dict[str, Any]:
        with current.held() as workspace:
            session, series, scope = (
                workspace.session,
                workspace.series(place),
                workspace.scope(place, acquisition),
            )
            waiting = session.queue(scope, everything, precision)
            return {
                "next": session.items(np.roll(waiting.rows, -skip)[:count]),
                "left": len(waiting.rows),
                "unreviewed": waiting.unreviewed,
                "from_score": waiting.from_score,
                "estimate": waiting.estimate and asdict(waiting.estimate),
                "counted": session.counted(
                    scope, session.decided_in(acquisition, series and series.place.extent)
                ),
                "tally": session.tally(),
                "records": len(session.journal.records),
            }

    @router.post("/decide")
    def decide(
        choices: Annotated[list[Said], Field(min_length=1, max_length=_MOST_AT_ONCE)],
        reviewer: Reviewer,
    ) -> dict[str, Any] | None:
        with current.held() as workspace:
            workspace.session.decide([each.choice() for each in choices], reviewer)
            return workspace.session.item(choices[0].id)

    @router.post("/add")
    def add(addition: Addition, reviewer: Reviewer) -> dict[str, Any] | None:
        with current.held() as workspace:
            return workspace.session.item(
                workspace.session.add(addition.acquisition, addition.corners, reviewer)
            )

    @router.post("/undo")
    def undo(reviewer: Reviewer, again: bool = False) -> dict[str, Any]:
        with current.held() as workspace:
            first, *others = workspace.session.undo(reviewer, again)
            was = {
                "verdict": first.verdict,
                "acquisition": first.acquisition,
                "corners": first.corners,
            }
            return was | {
                "count": 1 + len(others),
                "aircraft": workspace.session.item(first.subject),
            }

    @router.get("/export/{name}")
    def export(name: Literal["reviewed.gpkg", "reviewed.geojson", "labels.zip"]) -> Response:
        scratch, skipped = tempfile.TemporaryDirectory(prefix="planespotter-"), []
        file, now = (
            Path(scratch.name) / name,
            current.workspace.selection.reopened().during(period).reviewed(),
        )
        if name == "labels.zip":
            skipped = write_labels(now, file.with_suffix("")).skipped
            shutil.make_archive(str(file.with_suffix("")), "zip", scratch.name, "labels")
        else:
            export_aircraft(now, str(file))
        warning = (
            f"The labels leave out {len(skipped)} of the reviewed scenes. {skipped[0]}"
            if skipped
            else ""
        )
        return FileResponse(
            file,
            headers={"X-Warning": quote(warning)},
            filename=name,
            background=BackgroundTask(scratch.cleanup),
        )

    return router


def _crowds(lonlat: Floats, width_deg: float) -> list[list[float]]:
    """Return the middle and the size of each crowd of points."""
    cells = np.floor(lonlat / (width_deg / _CROWD_CELLS)).astype(np.int64) @ [1, 2**31]
    _, crowd, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    middles = [np.bincount(crowd, axis) / sizes for axis in lonlat.T]
    return list(np.column_stack([*middles, sizes]).tolist())
