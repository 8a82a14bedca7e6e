"""The Python interface."""

import os
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

import geopandas

from planespotter.catalog.listing import list_scenes
from planespotter.detection.choices import PathLike, check_choices
from planespotter.pipeline.launch import launch
from planespotter.pipeline.request import Request
from planespotter.results.folder import ResultFolder
from planespotter.results.triage import OnChange
from planespotter.review.selection import Selection, to_frame
from planespotter.schemas.columns import AIRCRAFT_SCHEMA
from planespotter.schemas.errors import SceneError, SceneWarning
from planespotter.schemas.run import Period
from planespotter.schemas.settings import DEFAULT_TILE_PX

_LISTED_PROBLEMS = 10


def detect(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    threshold: float | None = None,
    tile_size: int = DEFAULT_TILE_PX,
    workers: int | None = None,
    aoi: PathLike | None = None,
    bands: Sequence[int] | None = None,
    crs: str | None = None,
    quick: bool = False,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    dates: PathLike | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    on_change: OnChange = "stop",
    retry: bool = False,
    beam_args: Sequence[str] = (),
) -> geopandas.GeoDataFrame:
    """Return the aircraft in the inputs, with the columns of `aircraft.parquet`.

    The arguments are the command's options. With `out`, the result folder is kept there.
    Warns with SceneWarning of scenes that were not searched, and raises SceneError if none was.
    """
    choices = check_choices(model, threshold, tile_size, aoi, bands, crs, quick)
    period = Period.model_validate({"since": since, "until": until})
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    scenes = list_scenes(
        listed, _patterns(include), _patterns(exclude), Path(dates) if dates else None
    )
    with tempfile.TemporaryDirectory(prefix="planespotter-") as scratch:
        folder = os.fspath(out or scratch)
        run = launch(
            Request(
                scenes,
                folder,
                choices,
                period,
                on_change,
                retry,
                workers=workers,
                beam_flags=beam_args,
            )
        )
        selection = Selection.of(ResultFolder.at(folder), period, review=False)
        given = selection.only({scene.name for scene in scenes})
        found = to_frame(given.table(AIRCRAFT_SCHEMA.names))
    lines = [f"{problem.scene}: {problem.reason}" for problem in run.problems[:_LISTED_PROBLEMS]]
    message = "\n".join(
        [f"{len(scenes) - run.inputs.done} of {len(scenes)} scenes were not searched.", *lines]
    )
    if not run.inputs.done:
        raise SceneError(message)
    if run.problems:
        warnings.warn(message, SceneWarning, stacklevel=2)
    return found


def _patterns(patterns: Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
