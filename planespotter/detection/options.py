"""Check a run's options, and read the files that they name."""

import os
from pathlib import Path
from typing import Any

import shapely

from planespotter.geo.airports import Airports
from planespotter.geo.areas import merged, polygons_of
from planespotter.geo.georeference import parse_crs
from planespotter.geo.vectors import read_aoi
from planespotter.geo.watch_list import read_watch_list
from planespotter.model.folder import is_onnx, model_folder, read_description
from planespotter.model.onnx import describe_onnx
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.options import DetectOptions
from planespotter.storage import stores, uris


def load_options(**given: Any) -> DetectOptions:
    """Return options that can go to a worker, which has none of the launcher's files."""
    options = DetectOptions.checked(**given)
    model = options.model and uris.normalise(options.model)
    if is_onnx(model):
        description = describe_onnx(model_folder(model), options.model_gsd, options.model_classes)
    elif options.model_gsd or options.model_classes:
        raise UsageError("--model-gsd and --model-classes are for an ONNX --model.")
    else:
        description = read_description(model_folder(model))
    if description.architecture.tile == "count":
        raise UsageError(
            f"{model}: a counter places no aircraft. Use it with `evaluate --counter`."
        )
    airports = None if options.airports is None else read_watch_list(options.airports)
    loaded = {
        "model": model,
        "description": description,
        "store_settings": stores.shared_settings(),
        "crs": options.crs and _crs(options.crs),
        "area": _area(options.aoi, airports),
        "watch_list": airports and airports.to_json(),
    }
    return options.model_copy(update=loaded)


def _area(aoi: str | None, airports: Airports | None) -> bytes | None:
    given = [read_aoi(Path(uris.normalise(aoi)))] if aoi else []
    if not (given := given + ([merged(airports.extents)] if airports else [])):
        return None
    if (area := polygons_of(shapely.intersection_all(given))).is_empty:
        raise UsageError("None of --airports lies in --aoi.")
    return bytes(area.normalize().wkb)


def _crs(typed: str) -> str:
    try:
        return parse_crs(stores.read_text(typed) if os.path.isfile(typed) else typed)
    except (ValueError, SceneError) as error:
        cause = str(error).rstrip(".")
        raise UsageError(
            f"--crs {typed}: {cause}. Give one such as EPSG:32631, or a .prj file."
        ) from None
