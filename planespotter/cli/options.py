"""Options that several commands share."""

import re
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any, get_args

import click

from planespotter.schemas.architecture import Backbone, Head
from planespotter.schemas.settings import DEFAULT_TILE_PX

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
ANY_PATH = click.Path(exists=True, path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _band_numbers(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in re.split(r"[,;\s]+", text.strip())]
    except ValueError:
        raise click.BadParameter(
            "give band numbers for red, green and blue, such as 3,2,1."
        ) from None


model_option = click.option(
    "--model",
    metavar="DIR",
    help="A model folder, local or under gs://. [default: the shipped model]",
)

search_options = _together(
    model_option,
    click.option(
        "--tile-size",
        default=DEFAULT_TILE_PX,
        show_default=True,
        metavar="PX",
        help="The network's largest tile. It affects speed and memory, not results.",
    ),
    click.option(
        "--aoi",
        type=ANY_PATH,
        metavar="FILE",
        help="Search only these polygons: any vector file, in any CRS.",
    ),
    click.option(
        "--bands",
        callback=_band_numbers,
        metavar="R,G,B",
        help="The bands to use, from 1. [default: from tags and names]",
    ),
    click.option(
        "--crs", metavar="CRS", help="The CRS of scenes that name none, such as EPSG:32631."
    ),
    click.option(
        "--quick",
        is_flag=True,
        help="Search 0.35 to 0.55 m scenes at half scale. Up to three times as fast, but it "
        "misses some light aircraft that stand alone.",
    ),
    click.option(
        "--include",
        multiple=True,
        metavar="GLOB",
        help="Keep only scenes whose name or path matches. Repeatable.",
    ),
    click.option(
        "--exclude",
        multiple=True,
        metavar="GLOB",
        help="Drop scenes whose name or path matches. Repeatable.",
    ),
    click.option(
        "--dates",
        type=FILE,
        metavar="CSV",
        help="A table of scene, acquired and acquisition, to overrule the scenes' own.",
    ),
)


def _day(_context: click.Context, _option: click.Parameter, moment: datetime | None) -> date | None:
    return moment.date() if moment else None


_DATE: dict[str, Any] = {
    "type": click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"]),
    "callback": _day,
    "metavar": "YYYY-MM-DD",
}
period_options = _together(
    click.option("--since", **_DATE, help="Only scenes acquired on or after this day, in UTC."),
    click.option("--until", **_DATE, help="Only scenes acquired on or before this day."),
)

aoi_option = click.option(
    "--aoi", type=ANY_PATH, metavar="FILE", help="Only aircraft inside these polygons."
)

review_option = click.option(
    "--review/--no-review", default=True, help="Apply the reviewers' decisions. [default: apply]"
)

airports_option = click.option(
    "--airports",
    type=ANY_PATH,
    metavar="FILE",
    help="Your own extents: polygons with an `airport` or `name` column.",
)


def out_file(help_text: str, required: bool = True) -> Decorator:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--out", required=required, type=kind, metavar="FILE", help=help_text)


def out_folder(help_text: str, metavar: str = "DIR") -> Decorator:
    kind = click.Path(file_okay=False, path_type=Path)
    return click.option("-o", "--out", required=True, type=kind, metavar=metavar, help=help_text)


design_options = _together(
    click.option(
        "--from",
        "start",
        metavar="MODEL_DIR",
        help="Fine-tune this model; `shipped` names the one in the package.",
    ),
    click.option(
        "--backbone", type=click.Choice(get_args(Backbone)), help="The proposer's backbone."
    ),
    click.option("--head", type=click.Choice(get_args(Head)), help="The proposer's head."),
    click.option("--recipe", "recipe_file", type=FILE, metavar="TOML", help="Training settings."),
)


def starting_model(typed: str | None) -> Path | None:
    from planespotter.model.folder import SHIPPED_MODEL

    return SHIPPED_MODEL if typed == "shipped" else Path(typed) if typed else None


label_options = _together(
    click.argument("labels", nargs=-1, required=True, type=ANY_PATH),
    click.option(
        "--background",
        "backgrounds",
        multiple=True,
        type=FOLDER,
        metavar="DIR",
        help="A folder of images without aircraft. Repeatable.",
    ),
    click.option(
        "--scenes",
        multiple=True,
        metavar="INPUT",
        help="The GeoTIFFs under a vector layer. Repeatable. [default: "
        "those in the layer's folder]",
    ),
)
