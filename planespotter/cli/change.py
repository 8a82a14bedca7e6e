"""`planespotter change`."""

from collections import Counter
from pathlib import Path

import click

from planespotter.cli.options import airports_option, out_file, review_option
from planespotter.cli.reading import beside, check_spare, extents, select
from planespotter.cli.terminal import say


@click.command(short_help="Say which aircraft arrived, left and stayed.")
@click.argument("results")
@click.argument("looks", nargs=-1, metavar="[BEFORE AFTER]")
@out_file("A .gpkg, .geojson or .parquet file. [default: RESULTS/change.gpkg]", False)
@airports_option
@review_option
def change(
    results: str, looks: tuple[str, ...], out: str | None, airports: Path | None, review: bool
) -> None:
    """Compare two days (YYYY-MM-DD) or acquisitions of RESULTS; by default, its latest two days.

    Only ground and size classes that were seen both times are compared.
    """
    from planespotter.analysis.change import compare
    from planespotter.analysis.observations import days_of, two_looks
    from planespotter.results.imagery import Imagery
    from planespotter.review.export import export
    from planespotter.schemas.columns import CHANGE_SCHEMA

    selection, out = select(results, review=review), out or beside(results, "change.gpkg")
    check_spare(out, selection, airports)
    names = looks or days_of(selection)[-2:]
    if len(names) != 2:
        cause = "" if looks else f"{results}: its scenes are not dated to two days. "
        raise click.UsageError(f"{cause}Name two days or acquisitions to compare.")
    before, after = two_looks(selection, *names)
    selection = selection.only({entry.scene for look in (before, after) for entry in look.scenes})
    result = compare(before, after, extents(selection, airports), Imagery(selection.scenes))
    export("change", CHANGE_SCHEMA, [result.aircraft], out)

    say(f"From {names[0]} to {names[1]}:")
    for airport, rows in (
        result.aircraft.to_pandas().fillna({"airport": "(elsewhere)"}).groupby("airport")
    ):
        counts, known = Counter(rows["change"]), rows.dropna(subset="offset_from")
        offset = "offset unknown"
        if len(known):
            east, north, source = known[["offset_east_m", "offset_north_m", "offset_from"]].iloc[0]
            offset = f"offset {east:+.1f} m east, {north:+.1f} m north, from the {source}"
        say(
            f"{airport}: {counts['arrived']} arrived, {counts['left']} left, "
            f"{counts['stayed']} stayed ({offset})"
        )
    say(f"{result.unseen:,} left out, as their ground or their class was not seen both times.")
    say(f"Written to {out}")
