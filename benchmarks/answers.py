"""Time the analysts' commands, the map and the endpoint, on made-up rows and on real scenes."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import airportsdata
import httpx
import numpy as np
from playwright.sync_api import Page

from benchmarks import archives
from benchmarks.measure import COMMAND, measure
from benchmarks.scale import small_scene
from benchmarks.sections import parser_of, run_sections
from planespotter.geo.plane import Plane
from tests.kit.results import plane_at, scene, store
from tests.kit.seasons import catches, false_alert_nights, simulate
from tests.kit.servers import browsing, press, serving


def made_up(out: Path, airports: int, days: int, each: int) -> Path:
    """Fill a folder as if each of some real airports had been searched every day."""
    if (out / "run.json").exists():
        return out
    rng, side = np.random.default_rng(0), int(np.ceil(each**0.5))
    known = [one for one in airportsdata.load().values() if one["iata"] and abs(one["lat"]) < 70]
    scenes = []
    for airport in known[:: len(known) // airports][:airports]:
        plane = Plane(airport["lon"], airport["lat"])
        spots = (np.array(list(np.ndindex(side, side)))[:each] - side / 2) * 50
        fleet = [
            plane_at(
                *spot, rng.uniform(8, 45), rng.uniform(0.5, 1), cut=rng.random() < 0.1, plane=plane
            )
            for spot in spots
        ]
        reach = max(side * 30, 3000)
        scenes.append(
            scene(
                f"{airport['icao']}.tif", fleet, ground=(-reach, -reach, reach, reach), plane=plane
            )
        )
    with store(out, *scenes).folder.editing() as manifest:
        for first in list(manifest.values()):
            del manifest[first.scene]
            for day in range(days):
                name, when = (
                    f"{first.scene}-{day}",
                    datetime(2024, 1, 1, tzinfo=UTC) + timedelta(day),
                )
                manifest[name] = replace(
                    first, scene=name, id_seed=name, acquired=when, acquisition=name, partition=None
                )
    return out


def commands(_shared: Path, work: Path) -> Iterator[str]:
    for airports, days in ((5, 10), (200, 365)):
        out = made_up(work / f"made-up-{airports}", airports, days, 40)
        for command in ("count", "change", "alerts", "report"):
            cost = measure(*COMMAND, command, out)
            yield f"{command}, {airports * days:,} scenes of 40 aircraft: {cost}"


def alerts(_shared: Path, _work: Path) -> Iterator[str]:
    rng = np.random.default_rng(1)
    for usual in (5, 20, 60):
        nights = np.concatenate([false_alert_nights(simulate(rng, usual, 365)) for _ in range(8)])
        yield f"{usual} aircraft: {nights.sum()} false alerts in {len(nights):,} airport-nights"
    for (factor, direction), days in product(((0.5, "fall"), (2, "rise")), (8, 60)):
        caught = [catches(simulate(rng, 20, days, factor), direction) for _ in range(200)]
        yield f"20 aircraft times {factor}, after {days - 1} days: {np.mean(caught):.0%} caught"


def timed(page: Page, *keys: str) -> float:
    """Return the mean milliseconds from a key until the page has finished with it."""
    started = time.perf_counter()
    for key in keys:
        press(page, key)
    return round((time.perf_counter() - started) * 1000 / len(keys))


def map_page(shared: Path, work: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        measure(*COMMAND, "detect", archives.scene(shared, work, "busy"), "-o", scratch)
        yield f"report on `busy`: {measure(*COMMAND, 'report', scratch)}"
        for name, out in (
            ("`busy`", scratch),
            ("100,000 aircraft in one scene", made_up(work / "made-up-crowd", 1, 1, 100_000)),
        ):
            started = time.perf_counter()
            with browsing() as page, serving(out) as uri:
                page.goto(f"{uri}/#place=*")
                press(page)
                opened = time.perf_counter() - started
                decision, undoing = timed(page, *"a" * 20), timed(page, *"u" * 20)
                press(page, "Escape")
                redraws = []
                for key in ("f", "ArrowLeft", "+", "+", "+", "ArrowUp", "+", "+"):
                    with page.expect_response("**/api/aircraft*") as asked:
                        page.keyboard.press(key)
                    asked.value.finished()
                    redraws.append(round(asked.value.request.timing["responseEnd"]))
            yield f"map, {name}: opens in {opened:.1f} s"
            yield f"in ms: a decision {decision}, an undo {undoing}, each view {redraws}"


def endpoint(shared: Path, work: Path) -> Iterator[str]:
    small = [small_scene(shared, work, index) for index in (2, 3)]
    with serving() as uri:
        for name, file in zip(
            ("first small", "second small", "`busy`"),
            [*small, archives.scene(shared, work, "busy")],
            strict=True,
        ):
            with file.open("rb") as content:
                answer = httpx.post(f"{uri}/detect", files={"file": content}, timeout=120)
            count = len(answer.json()["features"])
            yield f"POST /detect, {name}: {answer.elapsed.total_seconds():.1f} s, {count} aircraft"


SECTIONS = {"commands": commands, "alerts": alerts, "map": map_page, "endpoint": endpoint}

if __name__ == "__main__":
    options = parser_of(__doc__, SECTIONS).parse_args()
    run_sections(SECTIONS, options, options.shared, options.work)
