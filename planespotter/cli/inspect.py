"""`planespotter inspect`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planespotter.cli.options import search_options
from planespotter.cli.terminal import counted, say

if TYPE_CHECKING:
    from planespotter.detection.choices import Choices
    from planespotter.detection.plan import ScenePlan


@click.command(short_help="Say what detect would do with each scene, and why.")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@search_options
@click.option(
    "--preview",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save a PNG of each scene as the model sees it.",
)
def inspect(
    inputs: Sequence[str],
    include: Sequence[str],
    exclude: Sequence[str],
    dates: Path | None,
    preview: Path | None,
    **chosen: Any,
) -> None:
    """Say what `detect` would do with each scene, and why."""
    from planespotter.catalog.listing import list_scenes
    from planespotter.detection.choices import check_choices
    from planespotter.detection.estimate import survey_all
    from planespotter.detection.plan import ScenePlan
    from planespotter.detection.preview import save_preview
    from planespotter.schemas.errors import SceneError

    choices = check_choices(**chosen)
    for plan in survey_all(list_scenes(inputs, include, exclude, dates), choices):
        if not isinstance(plan, ScenePlan):
            say(plan.scene)
            say(f"  {plan.status:<11}{plan.reason}")
            continue
        say(plan.scene.name)
        for label, text in _facts(plan, choices):
            say(f"  {label:<11}{text}")
        if preview:
            try:
                say(f"  {'preview':<11}{save_preview(plan, preview)}")
            except (SceneError, OSError) as error:
                say(f"  {'preview':<11}failed: {error}")


def _facts(plan: "ScenePlan", choices: "Choices") -> Iterator[tuple[str, str]]:
    from planespotter.detection.estimate import forecast
    from planespotter.storage import uris

    place, rendering, level, timing = plan.georeference, plan.rendering, plan.levels[0], plan.timing
    ahead = forecast(plan, choices)
    yield (
        "resolution",
        f"{plan.gsd_m:g} m a pixel; {place.width:,} x {place.height:,} px; {place.method}",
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
        f"cloud in {uris.base_name(plan.scene.cloud_mask or '')}": plan.scene.cloud_mask,
    }
    yield (
        "left out",
        ", ".join(["black or white collars", *(text for text, used in masks.items() if used)]),
    )
    sizes = ", ".join(f"{gsd_m:.2f} m" for gsd_m in ahead.tiles)
    source = "its own pixels" if level.overview is None else f"overview {level.overview + 1}"
    yield (
        "levels",
        f"{sizes}, from {source}; small candidates are judged at {plan.levels[-1].gsd_m:.2f} m",
    )
    tiles = " + ".join(map(str, ahead.tiles.values()))
    yield (
        "tiles",
        f"{tiles} of {choices.settings.tile_px} px at most, in {counted(ahead.blocks, 'block')}, "
        f"on {ahead.km2:,.2f} km2",
    )
    yield "finds", f"aircraft from about {plan.smallest_m:g} m long"
