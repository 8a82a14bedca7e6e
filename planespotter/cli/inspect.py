"""`planespotter inspect`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planespotter.cli.options import NEW_FOLDER, detect_options
from planespotter.cli.terminal import counted, say

if TYPE_CHECKING:
    from planespotter.detection.plan import ScenePlan
    from planespotter.schemas.options import DetectOptions
    from planespotter.schemas.records import SceneResult


@click.command(short_help="Say what detect would do with each scene, and why.")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@detect_options(with_job=False)
@click.option(
    "--preview",
    type=NEW_FOLDER,
    metavar="DIR",
    help="Save a PNG of each scene as the model sees it.",
)
def inspect(inputs: Sequence[str], preview: Path | None, **chosen: Any) -> None:
    """Say what `detect` would do with each scene, and why."""
    from planespotter.catalog.date_table import apply_dates, describe_unused, read_date_table
    from planespotter.catalog.deliveries import read_sidecars
    from planespotter.catalog.listing import list_scenes
    from planespotter.detection.estimate import plan_all
    from planespotter.detection.options import load_options
    from planespotter.detection.preview import save_preview
    from planespotter.schemas.errors import SceneError

    options = load_options(**chosen)
    dates = read_date_table(options.dates) if options.dates else []
    scenes, unused = apply_dates(list_scenes(inputs, options), dates)
    for note in describe_unused(unused):
        say(note, error=True)
    for result, plan in plan_all(read_sidecars(scenes), options):
        say(result.scene.name)
        if not plan:
            reason = result.reason or "it is undated, or outside the dates."
            say(f"  {result.state.replace('_', ' '):<11}{reason}")
            continue
        for label, text in _facts(result, plan, options):
            say(f"  {label:<11}{text}")
        if preview:
            try:
                say(f"  {'preview':<11}{save_preview(plan, preview)}")
            except (SceneError, OSError) as error:
                say(f"  {'preview':<11}failed: {error}")


def _facts(
    result: SceneResult, plan: ScenePlan, options: DetectOptions
) -> Iterator[tuple[str, str]]:
    from planespotter.detection.estimate import estimate
    from planespotter.storage import uris

    place, rendering, level, timing = (
        plan.raster.georeference,
        plan.raster.rendering,
        plan.level,
        result.timing,
    )
    ahead = estimate(plan, options)
    yield (
        "resolution",
        f"{round(max(place.pixel_size_m()), 4):g} m a pixel; "
        f"{place.width:,} x {place.height:,} px; {place.method}",
    )
    moment = timing.acquired
    yield (
        "acquired",
        "unknown"
        if not moment
        else f"{moment:%Y-%m-%d %H:%M:%S} UTC"
        if timing.has_time
        else f"{moment:%Y-%m-%d}",
    )
    yield "bands", f"{', '.join(map(str, rendering.bands))}, {rendering.bands_reason}"
    yield (
        "stretch",
        rendering.stretch.reason if rendering.stretch else "none, as it is already fit to view",
    )
    masks = {
        f"pixels of {rendering.nodata}": rendering.nodata is not None,
        "what its mask hides": rendering.masked,
        f"what alpha band {rendering.alpha} hides": rendering.alpha,
        f"cloud in {uris.base_name(result.scene.cloud_mask or '')}": result.scene.cloud_mask,
    }
    yield (
        "left out",
        ", ".join(["black or white collars", *(text for text, used in masks.items() if used)]),
    )
    sizes = ", ".join(f"{gsd_m:.2f} m" for gsd_m in ahead.tiles)
    source = "its own pixels" if level.overview is None else f"overview {level.overview + 1}"
    yield (
        "levels",
        f"{sizes}, from {source}",
    )
    tiles = " + ".join(map(str, ahead.tiles.values()))
    yield (
        "tiles",
        f"{tiles} of {options.tile_size} px at most, in {counted(ahead.blocks, 'block')}, "
        f"on {ahead.km2:,.2f} km2",
    )
    yield "finds", f"aircraft from about {plan.smallest_m:g} m long"
