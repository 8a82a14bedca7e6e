"""`planespotter demo`."""

import time
from pathlib import Path

import click

from planespotter.cli.detect import carry_out
from planespotter.cli.options import NEW_FOLDER
from planespotter.cli.terminal import say


@click.command(short_help="Draw a small airport, and find its aircraft.")
@click.option(
    "-o",
    "--out",
    default="demo",
    show_default=True,
    type=NEW_FOLDER,
    metavar="DIR",
    help="Where the scene and its results go.",
)
def demo(out: Path) -> None:
    """Draw a small airport, find its aircraft, and save a picture of the result."""
    started = time.monotonic()
    from planespotter.detection.options import load_options
    from planespotter.evaluation.sheets import save_marked
    from planespotter.pipeline.plan import plan_run
    from planespotter.results.folder import ResultFolder
    from planespotter.review.selection import Selection, to_frame
    from planespotter.training.synthetic.airport import CRS, GRID, draw_airport, write_airport

    airport, scene = draw_airport(), out / "drawn-airport.tif"
    out.mkdir(parents=True, exist_ok=True)
    write_airport(airport, scene)
    say(f"{scene} is a drawn scene, not real imagery. It shows {len(airport.boxes)} aircraft.")
    status = carry_out(
        plan_run([scene], str(out), load_options(on_change="reprocess")), str(out), started
    )
    found = to_frame(Selection.of(ResultFolder.at(str(out)), review=False).table()).to_crs(CRS)
    in_pixels = found.affine_transform((~GRID).to_shapely()).bounds.to_numpy()
    save_marked(airport.pixels, in_pixels, found["heading_deg"].to_numpy(), out / "result.png")
    say(f"A picture of the result is in {out / 'result.png'}")
    click.get_current_context().exit(status)
