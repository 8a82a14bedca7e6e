"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from planespotter.schemas.architecture import Backbone, Head
from planespotter.schemas.options import DetectOptions, flag_of

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _OnDisk(click.Path):
    """A path on this machine. As a Path, gs://bucket would name a local folder called `gs:`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "://" in str(value):
            self.fail(f"{value} is not on this machine. Give a local path.", param, ctx)
        return super().convert(value, param, ctx)


NEW_FOLDER = _OnDisk(file_okay=False, path_type=Path)
NEW_FILE = _OnDisk(dir_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
ANY_PATH = click.Path(exists=True, path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def detect_options(*names: str, with_job: bool = True) -> Decorator:
    """Return the options that DetectOptions declares, or those named. It checks their values."""
    options = []
    for name, mark in DetectOptions.declared().items():
        if (names and name not in names) or (mark.needs_job and not with_job):
            continue
        field = DetectOptions.model_fields[name]
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else None
        options.append(
            click.option(
                flag_of(name),
                name,
                type=click.Choice(choices)
                if choices
                else None
                if field.annotation is bool
                else str,
                default=field.default,
                show_default=bool(field.default),
                is_flag=field.annotation is bool,
                multiple=field.default == (),
                metavar=mark.metavar,
                help=field.description,
            )
        )
    return _together(*options)


model_option = detect_options("model")
period_options = detect_options("since", "until")
aoi_option = click.option(
    "--aoi", type=ANY_PATH, metavar="FILE", help="Only aircraft inside these polygons."
)

review_option = click.option(
    "--review/--no-review", default=True, help="Apply the reviewers' decisions. [default: apply]"
)

airports_option = click.option(
    "--airports",
    metavar="LIST",
    help="ICAO or IATA codes, a file of codes, or a layer of polygons. "
    "[default: as given to detect]",
)


def out_file(help_text: str, required: bool = True) -> Decorator:
    """The file may be in a bucket."""
    return click.option(
        "-o",
        "--out",
        required=required,
        type=click.Path(dir_okay=False),
        metavar="FILE",
        help=help_text,
    )


def out_folder(help_text: str, metavar: str = "DIR", required: bool = True) -> Decorator:
    return click.option(
        "-o", "--out", required=required, type=NEW_FOLDER, metavar=metavar, help=help_text
    )


design_options = _together(
    click.option(
        "--from",
        "start",
        metavar="MODEL_DIR",
        help="The model to start from: a folder, `shipped` or `scratch`.",
    ),
    click.option(
        "--backbone", type=click.Choice(get_args(Backbone)), help="The proposer's backbone."
    ),
    click.option("--head", type=click.Choice(get_args(Head)), help="The proposer's head."),
    click.option("--recipe", "recipe_file", type=FILE, metavar="TOML", help="Training settings."),
)


def starting_model(typed: str | None) -> Path | None:
    from planespotter.model.folder import SHIPPED_MODEL

    return (
        SHIPPED_MODEL
        if typed == "shipped"
        else Path(typed)
        if typed and typed != "scratch"
        else None
    )


classes_option = click.option(
    "--classes",
    multiple=True,
    metavar="NAME,...",
    callback=lambda _context, _option, values: [
        name for each in values for name in each.split(",") if name.strip()
    ],
    help="The classes that are aircraft; NAME=KIND gives a kind too. [default: by their names]",
)
scenes_option = click.option(
    "--scenes",
    multiple=True,
    metavar="INPUT",
    help="The images that the labels belong to. Repeatable. [default: those beside them]",
)
label_options = _together(
    click.argument("labels", nargs=-1, required=True, type=ANY_PATH),
    classes_option,
    scenes_option,
    click.option(
        "--background",
        "backgrounds",
        multiple=True,
        type=FOLDER,
        metavar="DIR",
        help="A folder of images without aircraft. Repeatable.",
    ),
)
