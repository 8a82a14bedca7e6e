"""Check a run's options, and read the files that they name."""

import os
from pathlib import Path
from typing import Any

from planespotter.geo.georeference import parse_crs
from planespotter.geo.vectors import read_aoi
from planespotter.model.folder import model_folder, read_description
from planespotter.schemas.errors import SceneError, UsageError
from planespotter.schemas.options import DetectOptions
from planespotter.storage import uris


def load_options(**given: Any) -> DetectOptions:
    """Return options that can go to a worker, which has none of the launcher's files."""
    options = DetectOptions.checked(**given)
    model = options.model and uris.normalise(options.model)
    description = read_description(model_folder(model))
    if description.architecture.tile == "count":
        raise UsageError(
            f"{model}: a counter places no aircraft. Use it with `evaluate --counter`."
        )
    loaded = {
        "model": model,
        "description": description,
        "crs": options.crs and _crs(options.crs),
        "area": options.aoi and read_aoi(Path(uris.normalise(options.aoi))).normalize().wkb,
    }
    return options.model_copy(update=loaded)


def _crs(typed: str) -> str:
    try:
        return parse_crs(uris.read_text(typed) if os.path.isfile(typed) else typed)
    except (ValueError, SceneError) as error:
        cause = str(error).rstrip(".")
        raise UsageError(
            f"--crs {typed}: {cause}. Give one such as EPSG:32631, or a .prj file."
        ) from None
