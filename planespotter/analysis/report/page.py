"""Gather what the report says, and fill in its template."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import jinja2

from planespotter.analysis.alerts import LEAST_HISTORY, Alert, count_judged
from planespotter.analysis.change import Change
from planespotter.analysis.observations import Observations
from planespotter.analysis.report.chart import Chart, chart_of
from planespotter.analysis.report.picture import (
    MOST_CLOSE_UPS,
    Pictures,
    pictures_of_change,
    pictures_of_view,
)
from planespotter.analysis.series import Series
from planespotter.model.machine import core_count
from planespotter.schemas.kinds import KINDS
from planespotter.schemas.run import MAX_PROBLEMS
from planespotter.schemas.sizes import SIZE_CLASSES
from planespotter.schemas.version import VERSION

MOST_SECTIONS = 200
"""Each takes about 200 kB, and a browser struggles with a file of more."""

_MOST_ROWS = 1000
_CHARTED_VIEWS, _SPARKLINE_VIEWS = 120, 20


@dataclass(frozen=True)
class Section:
    """What the report says of one place."""

    series: Series
    alerts: list[Alert]
    change: Change | None
    sparkline: Chart | None
    number: int | None = None
    """Of its own part of the report, if it has one."""
    chart: Chart | None = None
    pictures: Pictures | None = None


def render(observations: Observations, changes: Sequence[Change], alerts: Sequence[Alert]) -> str:
    selection, period = observations.selection, observations.period
    sections = _sections(observations, changes, alerts)
    places_of = defaultdict(list)
    for series in observations.series:
        for failure in series.failures:
            places_of[failure.scene].append(series.place.label)
    unsearched = [
        each for each in selection.unsearched if not each.acquired or period.admits(each.acquired)
    ]
    failed = sorted(
        (each for each in unsearched if each.status == "failed"), key=lambda each: each.scene
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template("report.html").render(
        run=selection.folder.required_run(),
        now=datetime.now(UTC),
        version=VERSION,
        period=period,
        scenes=[each for each in selection.scenes if period.admits(each.acquired)],
        verdicts=Counter(decision.verdict for decision, _ in selection.decisions),
        sections=sections[:_MOST_ROWS],
        omitted=len(sections[_MOST_ROWS:]),
        judged=count_judged(observations.series),
        least_history=LEAST_HISTORY,
        failed=failed,
        places_of=places_of,
        unsuitable=sorted(
            (each for each in unsearched if each.status != "failed"), key=lambda each: each.scene
        ),
        most_problems=MAX_PROBLEMS,
        classes=SIZE_CLASSES,
        kinds=KINDS,
    )


def _sections(
    observations: Observations, changes: Sequence[Change], alerts: Sequence[Alert]
) -> list[Section]:
    """The most unusual come first, then airports before sites, and the busiest of each."""
    change_at, alerts_at = {change.pair.series: change for change in changes}, defaultdict(list)
    for alert in alerts:
        alerts_at[alert.airport].append(alert)
    sections = [
        Section(
            each,
            alerts_at[each.place.label],
            change_at.get(each),
            chart_of(each.views[-_SPARKLINE_VIEWS:], in_turn=True),
        )
        for each in observations.series
        if each.place.listed or each.views or (each.passes and each.occupancy.size)
    ]
    sections.sort(
        key=lambda each: (
            -(each.alerts[0].deviation if each.alerts else -1),
            each.series.place.code is None,
            -(each.series.latest.found if each.series.latest else -1),
        )
    )
    detailed = [
        index
        for index, each in enumerate(sections)
        if any(view.found for view in each.series.views) or each.alerts
    ][:MOST_SECTIONS]
    latest = [
        (series, series.usable[-1]) for series in (sections[index].series for index in detailed)
    ]

    def in_detail(index: int, rows: list[dict[str, object]]) -> Section:
        section, imagery, pictures = sections[index], observations.selection.imagery, None
        if section.change and section.change.tally["stayed"] < len(section.change.rows):
            pictures = pictures_of_change(section.change, imagery, MOST_CLOSE_UPS)
        elif rows:
            pictures = pictures_of_view(section.series.usable[-1], rows, imagery)
        chart = chart_of(section.series.views[-_CHARTED_VIEWS:])
        return replace(section, number=index + 1, chart=chart, pictures=pictures)

    with ThreadPoolExecutor(core_count()) as pool:
        tables = (table.to_pylist() for table in observations.aircraft_in(latest))
        for index, section in zip(detailed, pool.map(in_detail, detailed, tables), strict=True):
            sections[index] = section
    return sections
