"""The public transform, for a user's own pipeline."""

import os
from collections.abc import Sequence

import apache_beam as beam

from planespotter.catalog.listing import list_scenes
from planespotter.detection.choices import check_choices
from planespotter.detection.worker import Worker
from planespotter.results.dicts import as_dicts, group_key
from planespotter.schemas.settings import DEFAULT_TILE_PX
from planespotter.transforms.search import SearchScenes


class DetectAircraft(beam.PTransform):
    """Takes inputs as `planespotter detect` does, and gives one dict for each scene.

    A dict has the columns of `scenes.parquet`, but `aircraft` is a list of dicts with the columns
    of `aircraft.parquet`. Geometries are Shapely's. A scene that was not searched still comes out,
    with its `status` and `reason`, so that it cannot be taken for an empty one.
    """

    def __init__(
        self,
        *,
        model: str | os.PathLike[str] | None = None,
        threshold: float | None = None,
        tile_size: int = DEFAULT_TILE_PX,
        aoi: str | os.PathLike[str] | None = None,
        bands: Sequence[int] | None = None,
        crs: str | None = None,
        quick: bool = False,
    ) -> None:
        super().__init__()
        self._choices = check_choices(model, threshold, tile_size, aoi, bands, crs, quick)

    def expand(self, inputs: beam.PCollection) -> beam.PCollection:
        return (
            inputs
            | "List scenes" >> beam.FlatMap(lambda each: list_scenes([each]))
            | "Spread scenes" >> beam.Reshuffle()
            | "Search" >> SearchScenes(Worker(self._choices))
            | "Key by acquisition" >> beam.WithKeys(group_key)
            | "Gather acquisitions" >> beam.GroupByKey()
            | "Drop keys" >> beam.Values()
            | "Make rows"
            >> beam.FlatMap(as_dicts, self._choices.search.model, self._choices.threshold)
        )
