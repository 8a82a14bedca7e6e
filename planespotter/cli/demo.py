"""`planespotter demo`."""

import time
from pathlib import Path

import click

from planespotter.cli.detect import carry_out
from planespotter.cli.terminal import say


@click.command(short_help="Draw a small airport, and find its aircraft.")
@click.option(
    "-o",
    "--out",
    default="demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the scene and its results go.",
)
def demo(out: Path) -> None:
    """Draw a small airport, find its aircraft, and save a picture of the result."""
    started = time.monotonic()
    from planespotter.catalog.listing import list_scenes
    from planespotter.detection.choices import check_choices
    from planespotter.evaluation.sheets import save_marked
    from planespotter.pipeline.request import Request
    from planespotter.results.folder import ResultFolder
    from planespotter.review.selection import Selection, to_frame
    from planespotter.training.synthetic.airport import CRS, GRID, draw_airport, write_airport

    airport, scene, choices = draw_airport(), out / "drawn-airport.tif", check_choices()
    out.mkdir(parents=True, exist_ok=True)
    write_airport(airport, scene)
    say(f"{scene} is a drawn scene, not real imagery. It shows {len(airport.boxes)} aircraft.")
    status = carry_out(
        Request(list_scenes([scene]), str(out), choices, on_change="reprocess"), started
    )
    found = to_frame(Selection.of(ResultFolder.at(str(out)), review=False).table()).to_crs(CRS)
    in_pixels = found.affine_transform((~GRID).to_shapely()).bounds.to_numpy()
    save_marked(airport.pixels, in_pixels, found["heading_deg"].to_numpy(), out / "result.png")
    say(f"A picture of the result is in {out / 'result.png'}")
    click.get_current_context().exit(status)
