"""`planespotter serve`."""

import socket
from pathlib import Path
from typing import Any

import click

from planespotter.cli.options import aoi_option, model_option, period_options
from planespotter.cli.reading import select
from planespotter.cli.terminal import say


@click.command(short_help="Review results on a map, and detect over HTTP.")
@click.argument("results", required=False)
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="0 takes any free one.",
)
@model_option
@period_options
@aoi_option
def serve(port: int, model: str | None, results: str | None, aoi: Path | None, **days: Any) -> None:
    """Serve a map of the result folder RESULTS for review, and POST /detect, to this machine only.

    Without RESULTS there is only the endpoint. --model is the endpoint's.
    """
    import uvicorn

    from planespotter.detection.options import load_options
    from planespotter.web.app import make_app

    options = load_options(model=model, **days)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.UsageError(f"Port {port}: {error.strerror}. Choose another --port.") from None
    with listener:
        app = make_app(
            options, select(results, aoi=aoi, review=False) if results else None, options.period
        )
        say(
            f"Open http://127.0.0.1:{listener.getsockname()[1]}/ . "
            "Ctrl+C stops; decisions are saved as you go."
        )
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
