"""The options of a detection run, declared once for the command, `detect` and `DetectAircraft`."""

import os
import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription
from planespotter.schemas.run import CacheKey, Period

DEFAULT_TILE_PX = 1024
Runtime = Literal["auto", "litert", "tensorflow"]
OnChange = Literal["stop", "reprocess", "keep"]


@dataclass(frozen=True)
class Option:
    """Marks a field as an option. Its docstring is the command's help."""

    metavar: str | None = None
    changes_detections: bool = False
    """Whether it is part of the cache key."""
    needs_job: bool = False
    """Whether it concerns the result folder or the runner, which `DetectAircraft` does not have."""


def _day(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.date()
    if not isinstance(value, str):
        return value
    if not (found := re.fullmatch(r"(\d{4})[-/]?(\d\d?)[-/]?(\d\d?)", value.strip())):
        raise ValueError("give a date as YYYY-MM-DD")
    return date(*map(int, found.groups()))


def _bands(value: Any) -> Any:
    bands = re.split(r"[,;\s]+", value.strip()) if isinstance(value, str) else list(value)
    if len(bands) not in (1, 3) or not all(str(band).isdigit() and int(band) for band in bands):
        raise ValueError("give one or three band numbers, counted from 1, such as 3,2,1")
    return bands[0], bands[len(bands) // 2], bands[-1]


def _text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _names(value: Any) -> Any:
    joined = value if isinstance(value, str) else ",".join(map(str, value or ()))
    return [name.strip() for name in joined.split(",") if name.strip()]


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
]
Listed = Annotated[
    str,
    BeforeValidator(
        lambda each: ",".join(each) if isinstance(each, list | tuple | set) else _text(each)
    ),
]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Day = Annotated[date, BeforeValidator(_day)]
Bands = Annotated[tuple[int, ...], BeforeValidator(_bands)]


class DetectOptions(BaseModel):
    """Everything that the user chooses about a run, but its inputs and its result folder.

    To add an option, declare it here and read it where it applies.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    model: Annotated[Text | None, Option("DIR")] = None
    """A model folder or an ONNX detector, local or in a bucket. [default: the shipped model]"""
    model_gsd: Annotated[float | None, Option("M"), Field(ge=0.01, le=30)] = None
    """The pixel size that an ONNX detector expects. [default: each scene's own]"""
    model_classes: Annotated[Names, Option("NAME,...")] = ()
    """Which of an ONNX detector's classes are aircraft. [default: by their names]"""
    threshold: Annotated[float | None, Option("P"), Field(ge=0, le=1)] = None
    """The lowest score to report. [default: the model's]"""
    tile_size: Annotated[int, Option("PX"), Field(ge=128, le=4096)] = DEFAULT_TILE_PX
    """The network's largest tile. It affects speed and memory, not results."""
    aoi: Annotated[Text | None, Option("FILE")] = None
    """Search only these polygons: any vector file, in any CRS."""
    airports: Annotated[Listed | None, Option("LIST")] = None
    """Search only these airports: ICAO or IATA codes, a file of codes, or a layer of polygons."""
    bands: Annotated[Bands | None, Option("R,G,B", changes_detections=True)] = None
    """The bands to use, from 1. [default: from tags and names]"""
    crs: Annotated[Text | None, Option("CRS")] = None
    """The CRS of scenes whose own is missing or cannot place them: EPSG:32631, or a .prj file."""
    quick: Annotated[bool, Option(changes_detections=True)] = False
    """Skip the finest level of scenes sharper than 0.7 m: faster, without light aircraft."""
    runtime: Annotated[Runtime, Option()] = "auto"
    """What runs the networks. `auto` is TensorFlow where there is a GPU, and else LiteRT."""
    collection: Annotated[Names, Option("NAME")] = ()
    """Take only this STAC collection's items. Repeatable."""
    include: Annotated[Texts, Option("GLOB")] = ()
    """Keep only scenes whose name or path matches. Repeatable."""
    exclude: Annotated[Texts, Option("GLOB")] = ()
    """Drop scenes whose name or path matches. Repeatable."""
    dates: Annotated[Text | None, Option("CSV")] = None
    """A table of scene, acquired and acquisition, to overrule the scenes' own."""
    since: Annotated[Day | None, Option("YYYY-MM-DD")] = None
    """Only scenes acquired on or after this day, in UTC."""
    until: Annotated[Day | None, Option("YYYY-MM-DD")] = None
    """Only scenes acquired on or before this day."""
    report: Annotated[bool, Option(needs_job=True)] = False
    """End the job by writing counts, change, alerts and the report in the result folder."""
    on_change: Annotated[OnChange, Option(needs_job=True)] = "stop"
    """What to do with stored results from another model or other settings."""
    retry: Annotated[bool, Option(needs_job=True)] = False
    """Open every scene again, even those quarantined."""
    timeout: Annotated[float, Option("S", needs_job=True), Field(gt=0, le=1e6)] = 600
    """Fail a scene if one block of it takes longer."""
    workers: Annotated[int | None, Option("N", needs_job=True), Field(ge=1, le=1024)] = None
    """Local worker threads. [default: one a core, or three to read remote scenes]"""
    gpu: Annotated[str | None, Option("TYPE", needs_job=True)] = None
    """Insist on a GPU; on Dataflow, ask for one such as nvidia-l4."""
    wait: Annotated[bool, Option(needs_job=True)] = False
    """Wait for a Dataflow job to end."""
    price: Annotated[float, Option("USD", needs_job=True), Field(ge=0, le=1000)] = 0.07
    """What one core-hour costs, for estimates. The default is about Dataflow's batch price."""
    beam_args: Texts = ()

    # `load_options` fills these in from the files that the options name.
    description: ModelDescription = Field(default=ModelDescription(), repr=False)
    area: bytes | None = Field(default=None, repr=False)
    """The area of interest, as WKB in longitude and latitude."""
    watch_list: str | None = Field(default=None, repr=False)
    """The airports, with their extents, as JSON."""
    store_settings: dict[str, str] = Field(default={}, repr=False)
    """The launcher's endpoints and the like, for remote workers."""

    @classmethod
    def checked(cls, **given: Any) -> Self:
        try:
            options = cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            flag, cause = flag_of(str(fault["loc"][0])), fault["msg"].removeprefix("Value error, ")
            if fault["type"] in ("greater_than_equal", "less_than_equal"):
                limits = cls.model_fields[str(fault["loc"][0])].metadata
                cause = "Choose from {} to {}".format(
                    *(
                        getattr(each, end)
                        for each in limits
                        for end in ("ge", "le")
                        if hasattr(each, end)
                    )
                )
            if fault["type"] == "extra_forbidden":
                raise TypeError(f"{fault['loc'][0]} is not an option of planespotter.") from None
            raise UsageError(f"{flag} {fault['input']}: {cause[0].lower()}{cause[1:]}.") from None
        options.period.check()
        return options

    @classmethod
    def declared(cls) -> dict[str, Option]:
        fields = cls.model_fields.items()
        return {
            name: mark
            for name, field in fields
            for mark in field.metadata
            if isinstance(mark, Option)
        }

    @property
    def period(self) -> Period:
        return Period(since=self.since, until=self.until)

    @property
    def launches_template(self) -> bool:
        return any(flag.startswith("--template_location") for flag in self.beam_args)

    @property
    def min_score(self) -> float:
        return self.description.min_score(self.threshold)

    @property
    def cache_key(self) -> CacheKey:
        names = (name for name, mark in self.declared().items() if mark.changes_detections)
        return CacheKey.current(
            self.description.identity, {name: getattr(self, name) for name in names}
        )


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
