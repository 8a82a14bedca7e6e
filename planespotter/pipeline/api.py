"""The Python interface."""

import os
import tempfile
import warnings
from collections.abc import Iterable
from typing import Any

import geopandas
import shapely

from planespotter.detection.options import load_options
from planespotter.pipeline.launch import launch
from planespotter.pipeline.plan import plan_run
from planespotter.review.selection import Selection, to_frame
from planespotter.schemas.columns import AIRCRAFT_SCHEMA
from planespotter.schemas.errors import SceneError, SceneWarning

PathLike = str | os.PathLike[str]
_LISTED_PROBLEMS = 10


def detect(
    inputs: PathLike | Iterable[PathLike], out: PathLike | None = None, **options: Any
) -> geopandas.GeoDataFrame:
    """Return the aircraft in the inputs, with the columns of `aircraft.parquet`.

    `options` are the fields of DetectOptions, which are the command's options. With `out`, the
    result folder is kept there. Warns with SceneWarning of scenes that were not searched, and
    raises SceneError if none was.
    """
    chosen = load_options(**{"wait": True} | options)
    with tempfile.TemporaryDirectory(prefix="planespotter-") as scratch:
        listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        plan = plan_run(listed, os.fspath(out or scratch), chosen)
        run = launch(plan)
        selection = Selection.of(
            plan.folder, chosen.period, shapely.from_wkb(chosen.area), review=False
        )
        given = {scene.name for scene in plan.scenes} | {entry.scene for entry in plan.skipped}
        found = to_frame(selection.only(given).table(AIRCRAFT_SCHEMA.names))
    total = run.inputs.scenes + run.left_out
    lines = [f"{problem.scene}: {problem.reason}" for problem in run.problems[:_LISTED_PROBLEMS]]
    message = "\n".join([f"{total - run.inputs.done} of {total} scenes were not searched.", *lines])
    if not (run.inputs.done or run.kept):
        raise SceneError(message)
    for warning in (*([message] if run.problems else []), *run.notes):
        warnings.warn(warning, SceneWarning, stacklevel=2)
    return found
