"""The `planespotter` command."""

import atexit
import gc
import logging
import sys
from typing import Any

import click

from planespotter.cli.airports import airports
from planespotter.cli.answers import alerts, change, count, report
from planespotter.cli.calibrate import calibrate
from planespotter.cli.demo import demo
from planespotter.cli.detect import detect
from planespotter.cli.evaluate import evaluate
from planespotter.cli.export import export
from planespotter.cli.forget import forget
from planespotter.cli.import_edits import import_edits
from planespotter.cli.inspect import inspect
from planespotter.cli.labels import labels
from planespotter.cli.mine import mine
from planespotter.cli.qgis_plugin import qgis_plugin
from planespotter.cli.serve import serve
from planespotter.cli.status import status
from planespotter.cli.terminal import say, stop
from planespotter.cli.train import train
from planespotter.cli.tune import tune
from planespotter.model import machine
from planespotter.schemas.errors import PlanespotterError, UsageError
from planespotter.schemas.version import VERSION

_OBJECTS_PER_COLLECTION = 50_000


_SECTIONS = {
    "Search": (demo, detect, inspect, status, forget),
    "Answer": (count, change, alerts, report, airports, serve, export, import_edits, qgis_plugin),
    "Train": (labels, train, tune, mine, evaluate, calibrate),
}


class _Commands(click.Group):
    def format_commands(self, _: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(str(each.name), str(each.short_help)) for each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # as under `| head`, which click ends quietly
        except OSError as error:
            say(f"Error: {error}", error=True)
            ctx.exit(1)
        except PlanespotterError as error:
            # Beam appends the name of the step in which an error arose.
            say(f"Error: {str(error).partition(' [while running')[0]}", error=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            stop()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
def main() -> None:
    """Find every aircraft in an archive of satellite or aerial GeoTIFFs."""
    # Importing Beam and TensorFlow makes a million lasting objects. Collect less often, and do
    # not walk them all again on the way out.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    machine.own_process = True
    # Libraries' own logs repeat what planespotter reports, and GDAL's can hold access tokens.
    logging.getLogger().addHandler(logging.NullHandler())
    ours = logging.getLogger("planespotter")
    ours.handlers = [logging.StreamHandler(sys.stdout)]
    ours.setLevel(logging.INFO)


for commands in _SECTIONS.values():
    for command in commands:
        main.add_command(command)
