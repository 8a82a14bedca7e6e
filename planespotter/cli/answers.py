"""`planespotter count`, `change`, `alerts` and `report`, which all read the same observations."""

from typing import TYPE_CHECKING, Any

import click

from planespotter.cli.options import airports_option, out_file, period_options, review_option
from planespotter.cli.reading import beside, check_spare, select, watch_list
from planespotter.cli.terminal import counted, say
from planespotter.schemas.options import DetectOptions

if TYPE_CHECKING:
    from planespotter.analysis.observations import Observations

_SHOWN = 30


def _observe(
    outputs: list[str], results: str, airports: str | None, review: bool, **period: Any
) -> Observations:
    from planespotter.analysis.observations import observe

    chosen, given = DetectOptions.checked(**period).period, watch_list(airports)
    selection = select(results, review=review)
    for file in outputs:
        check_spare(file, selection, airports)
    return observe(selection, given, chosen)


def _say_unseen(observations: Observations) -> None:
    for series in observations.series:
        if series.place.listed and not series.views:
            last = f"last seen {series.last_seen.when}" if series.last_seen else "never seen"
            say(f"{series.place.label}: {'hidden' if series.passes else 'no imagery'}; {last}.")


@click.command(short_help="Count the aircraft at each airport in each acquisition.")
@click.argument("results")
@out_file("A .csv or .parquet file. [default: counts.csv and counts.parquet in RESULTS]", False)
@airports_option
@period_options
@review_option
def count(out: str | None, **which: Any) -> None:
    """Count the aircraft of the result folder RESULTS, by airport, acquisition, size and kind."""
    from planespotter.analysis import counts
    from planespotter.results.tables import write_table

    files = (
        [out]
        if out
        else [beside(which["results"], f"counts.{kind}") for kind in ("csv", "parquet")]
    )
    observations = _observe(files, **which)
    table = counts.count(observations)
    for file in files:
        write_table(table, file)
    places = [series for series in observations.series if series.views]
    each, width = (
        max(1, _SHOWN // max(len(places), 1)),
        max((len(series.place.label) for series in places[:_SHOWN]), default=0),
    )
    say(f"{'Airport':<{max(width, 7)}}  {'Acquired':<16}{'Aircraft':>14}{'Seen':>7}  View")
    for series in places[:_SHOWN]:
        for view in series.views[-each:]:
            quality = f"partial: {', '.join(view.limits)}" if view.partial else "good"
            say(
                f"{series.place.label:<{max(width, 7)}}  "
                f"{view.when:<16}{view.total:>14}{view.share:>7.0%}  {quality}"
            )
    _say_unseen(observations)
    say(f"{counted(len(table), 'row')} written to {' and '.join(files)}")


@click.command(short_help="Say which aircraft arrived, left and stayed.")
@click.argument("results")
@click.argument("views", nargs=-1, metavar="[BEFORE AFTER]")
@out_file("A .gpkg, .geojson or .parquet file. [default: RESULTS/change.gpkg]", False)
@airports_option
@period_options
@review_option
def change(views: tuple[str, ...], out: str | None, **which: Any) -> None:
    """Compare each airport's latest two usable views, or two days (YYYY-MM-DD) or acquisitions.

    Only ground and size classes that were seen both times are compared.
    """
    from planespotter.analysis.change import compare, latest_pairs, named_pairs, write_change

    if len(views) not in (0, 2):
        raise click.UsageError("Name two days or acquisitions to compare, or none.")
    out = out or beside(which["results"], "change.gpkg")
    observations = _observe([out], **which)
    if not (pairs := named_pairs(observations, *views) if views else latest_pairs(observations)):
        raise click.UsageError(
            f"{which['results']}: no airport has two dated views. Name two acquisitions to compare."
        )
    write_change(changes := compare(observations, pairs), out)
    for each in changes:
        series, before, after = each.pair
        note = (
            "offset unknown, as alignment failed" if each.rows or each.left_out else "no aircraft"
        )
        if each.offset_m is not None:
            east, north = each.offset_m
            note = f"offset {east:+.1f} m east, {north:+.1f} m north, from the {each.offset_from}"
        left_out = f"; {each.left_out:,} left out" * bool(each.left_out)
        say(f"{series.place.label}: {each} from {before.when} to {after.when} ({note}{left_out})")
    compared = {pair.series for pair in pairs}
    if alone := [
        each.place.label
        for each in observations.series
        if each.views and each.occupancy.size and each not in compared
    ]:
        say(f"Not seen twice: {', '.join(alone)}.")
    _say_unseen(observations)
    say(
        f"{sum(each.left_out for each in changes):,} left out, "
        "as their ground or their class was not seen both times."
    )
    say(f"Written to {out}")


@click.command(short_help="Say what is unusual in each airport's latest view.")
@click.argument("results")
@out_file("[default: RESULTS/alerts.json]", False)
@airports_option
@period_options
@review_option
def alerts(out: str | None, **which: Any) -> None:
    """Compare each airport's latest view with its own history, most unusual first.

    An airport needs five earlier views. It exits with 0 whether or not there is an alert.
    """
    from planespotter.analysis.alerts import count_judged, find_alerts, to_json
    from planespotter.storage import files, uris

    out = out or beside(which["results"], "alerts.json")
    observations = _observe([out], **which)
    files.write(uris.normalise(out), to_json(found := find_alerts(observations.series)))
    for alert in found:
        say(f"{alert.airport} on {alert.acquired:%Y-%m-%d}: {alert}.")
    _say_unseen(observations)
    judged = counted(count_judged(observations.series), "place")
    say(f"{counted(len(found), 'alert')} from the {judged} with enough history, written to {out}")


@click.command(short_help="Write a report as one HTML file.")
@click.argument("results")
@out_file("[default: RESULTS/report.html]", False)
@airports_option
@period_options
@review_option
def report(out: str | None, **which: Any) -> None:
    """Write the alerts, counts, changes and failures of RESULTS as a page that works offline."""
    from planespotter.analysis.alerts import find_alerts
    from planespotter.analysis.change import compare, latest_pairs
    from planespotter.analysis.report.page import render
    from planespotter.storage import files, uris

    out = out or beside(which["results"], "report.html")
    observations = _observe([out], **which)
    changes = compare(observations, latest_pairs(observations))
    files.write(
        uris.normalise(out),
        render(observations, changes, find_alerts(observations.series)).encode(),
    )
    say(f"The report is in {out}")
