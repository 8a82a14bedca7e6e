"""DetectAircraft: the public transform, for a user's own pipeline."""

import os
from collections.abc import Iterable
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from planespotter.catalog.date_table import DateRow, apply_dates, read_date_table
from planespotter.catalog.deliveries import read_sidecars
from planespotter.catalog.listing import list_scenes
from planespotter.detection.options import load_options
from planespotter.results.dicts import as_dicts
from planespotter.schemas.options import DetectOptions
from planespotter.schemas.records import Scene
from planespotter.storage import stores
from planespotter.transforms.find_aircraft import find_aircraft


class DetectAircraft(beam.PTransform):
    """A transform from inputs, as `planespotter detect` takes them, to one dict for each scene.

    A dict has the columns of `scenes.parquet`, but `aircraft` is a list of dicts with the columns
    of `aircraft.parquet`. Geometries are Shapely's. A scene that was not searched still comes out,
    with its `status` and `reason`, so that it cannot be taken for an empty one.
    """

    def __init__(self, **options: Any) -> None:
        """Takes the fields of DetectOptions, except those about a result folder or a runner."""
        super().__init__()
        if refused := [
            name
            for name, mark in DetectOptions.declared().items()
            if mark.needs_job and name in options
        ]:
            raise TypeError(f"DetectAircraft does not take {refused[0]}.")
        self._options = load_options(**options)
        self._dates = read_date_table(self._options.dates) if self._options.dates else []

    def expand(self, inputs: PCollection) -> PCollection:
        # Which file of a delivery to search, and which scenes show one moment, both depend on the
        # other inputs. So each window's are gathered, as the command gathers them.
        scenes = (
            inputs
            | "Gather inputs" >> _Gather()
            | "List scenes" >> beam.FlatMap(_list, self._options, self._dates)
            | "Spread scenes" >> beam.Reshuffle()
        )
        return (
            find_aircraft(scenes, self._options)
            | "Gather scenes" >> _Gather()
            | "Make rows" >> beam.FlatMap(as_dicts, self._options)
        )


class _Gather(beam.PTransform):
    def expand(self, elements: PCollection) -> PCollection:
        return elements | beam.Map(lambda each: (0, each)) | beam.GroupByKey() | beam.Values()


def _list(
    inputs: Iterable[str | os.PathLike[str]], options: DetectOptions, dates: list[DateRow]
) -> list[Scene]:
    stores.adopt(options.store_settings)
    return read_sidecars(apply_dates(list_scenes(inputs, options), dates)[0])
