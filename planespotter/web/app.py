"""Put the server together."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from xstatic.pkg import leaflet

from planespotter.review.selection import Selection
from planespotter.review.session import ConflictError
from planespotter.schemas.errors import PlanespotterError
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.run import Period
from planespotter.schemas.version import VERSION
from planespotter.web import detection, review
from planespotter.web.guard import Guard

_STATIC = Path(__file__).parent / "static"


def make_app(options: DetectOptions, selection: Selection | None, period: Period) -> FastAPI:
    app = FastAPIOffline(
        title="planespotter",
        version=VERSION,
        summary="Find the aircraft in an image.",
        redoc_url=None,
        swagger_ui_parameters={
            "validatorUrl": None
        },  # which would send the schema to a third party
    )
    app.add_middleware(Guard)
    app.include_router(detection.routes(options))
    if selection:
        app.include_router(review.routes(selection, period), include_in_schema=False)
        app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
        app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_STATIC / "index.html") if selection else RedirectResponse("/docs")

    @app.exception_handler(PlanespotterError)
    def refuse(_: Request, error: PlanespotterError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    def refuse_field(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return JSONResponse(
            {"detail": f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}."}, 422
        )

    @app.exception_handler(ConflictError)
    def conflict(_: Request, error: ConflictError) -> Response:
        return JSONResponse({"detail": str(error), "aircraft": error.now}, 409)

    @app.exception_handler(OSError)
    def fail(_: Request, error: OSError) -> Response:
        return JSONResponse({"detail": f"The disk refused: {error.strerror}."}, 507)

    return app
