"""Gather what the report says, and fill in its template."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import jinja2
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planespotter.analysis.change import compare
from planespotter.analysis.counts import count
from planespotter.analysis.observations import Look
from planespotter.analysis.parking import ParkingAreas
from planespotter.analysis.report.chart import CLASS_COLOURS, Chart, chart_of
from planespotter.analysis.report.picture import Picture, picture_of
from planespotter.geo.airports import Airports
from planespotter.results.imagery import Imagery
from planespotter.results.manifest import SceneIndex
from planespotter.results.styles import SCORE_COLOURS
from planespotter.review.selection import Selection
from planespotter.schemas.run import MAX_PROBLEMS
from planespotter.schemas.sizes import SIZE_CLASSES
from planespotter.schemas.version import VERSION

MOST_AIRPORTS = 200
"""Each takes about 300 kB, and a browser struggles with a file of more."""

_MOST_LOOKS = 400  # in an airport's chart and table
_FULL_VIEW = 0.9  # of the places where aircraft have stood


@dataclass(frozen=True)
class Section:
    code: str | None
    name: str | None
    looks: list[dict[str, Any]]
    """Its rows of the counts, oldest first, each with why it is a `poor` view, if it is."""
    shown: dict[str, Any]
    """The look in the picture: the latest good one."""
    chart: Chart | None
    picture: Picture | None
    change: dict[str, Any] | None


def render(selection: Selection, airports: Airports) -> str:
    counts = count(selection, airports).to_pandas()
    parking = ParkingAreas(selection, airports)
    groups = [group for _, group in counts.groupby("airport", dropna=False, sort=False)]
    groups.sort(key=lambda group: (group["airport"].isna().all(), -group["found"].max()))
    occupied = [group for group in groups if group["found"].any()]
    imagery = Imagery(selection.scenes)
    problems = sorted(selection.unsearched, key=lambda entry: (entry.status, entry.scene))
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
        scenes=selection.scenes,
        found=int(counts["found"].sum()),
        verdicts=Counter(decision.verdict for decision, _ in selection.decisions),
        problems=problems[:MAX_PROBLEMS],
        statuses=Counter(entry.status for entry in problems),
        sections=_sections(
            [_looks(group, parking) for group in occupied[:MOST_AIRPORTS]],
            selection,
            airports,
            imagery,
        ),
        omitted=len(occupied[MOST_AIRPORTS:]),
        empty=[_looks(group, parking)[-1] for group in groups if not group["found"].any()],
        classes=SIZE_CLASSES,
        class_colours=CLASS_COLOURS,
        score_colours=SCORE_COLOURS,
    )


def _looks(group: pd.DataFrame, parking: ParkingAreas) -> list[dict[str, Any]]:
    group = group.sort_values("acquired", na_position="first", kind="stable").tail(_MOST_LOOKS)
    partial = [
        parking.share_seen(*look) < _FULL_VIEW
        for look in zip(group["airport"], group["acquisition"], strict=True)
    ]
    coarse = group[[each.name for each in SIZE_CLASSES]].isna().sum(axis=1)
    reasons = [
        " and ".join(["partly searched"] * part + ["too coarse for some classes"] * lesser)
        for part, lesser in zip(partial, coarse > coarse.min(), strict=True)
    ]
    group = group.assign(poor=reasons)
    return list(group.astype(object).where(group.notna(), None).to_dict("records"))


def _sections(
    airports_looks: list[list[dict[str, Any]]],
    selection: Selection,
    airports: Airports,
    imagery: Imagery,
) -> list[Section]:
    """The aircraft of every pictured look are read in one pass over the folder."""
    pairs = [
        ([look for look in looks if not look["poor"]] or looks)[-2:] for looks in airports_looks
    ]
    wanted = {look["acquisition"] for pair in pairs for look in pair}
    selection = selection.only(
        {each.scene for each in selection.scenes if each.acquisition in wanted}
    )
    aircraft, scenes = selection.table(), SceneIndex(selection.scenes)
    places = airports.locate(aircraft["lon"].to_numpy(), aircraft["lat"].to_numpy())
    index_of = {code: index for index, code in enumerate(airports.codes)}

    def look_at(row: dict[str, Any], here: pa.Table) -> Look:
        name = row["acquisition"]
        return Look(scenes[name], here.filter(pc.equal(here["acquisition"], name)))

    sections = []
    for looks, pair in zip(airports_looks, pairs, strict=True):
        code, shown, change = looks[0]["airport"], pair[-1], None
        place = index_of.get(code, -1)
        views = [look_at(row, aircraft.filter(places == place)) for row in pair]
        if len(pair) == 2 and pair[0]["acquired"]:
            changes = compare(views[0], views[1], airports, imagery).aircraft["change"].to_pylist()
            change = {"since": pair[0]["acquired"], "counts": Counter(changes)} if changes else None
        extent = airports.extents[place] if code else None
        picture = picture_of(views[-1], extent, imagery)
        # Aircraft outside the airports stand on different ground in each look: no series.
        chart = chart_of(looks) if code else None
        sections.append(Section(code, looks[0]["name"], looks, shown, chart, picture, change))
    return sections
