"""What the commands say about a run."""

from typing import TYPE_CHECKING

from planespotter.cli.terminal import counted, say
from planespotter.schemas.costs import priced

if TYPE_CHECKING:
    from planespotter.pipeline.dry_run import DryRun
    from planespotter.schemas.run import RunRecord

_LISTED_UNSUITABLE = 20


def summarise(run: "RunRecord", out: str, seconds: float) -> None:
    from planespotter.results.aircraft import (
        AIRCRAFT_GEOJSON,
        AIRCRAFT_GEOPACKAGE,
        AIRCRAFT_PARQUET,
        files_in,
    )
    from planespotter.results.folder import RUN_JSON, SCENES_PARQUET, ResultFolder

    inputs, totals = run.inputs, run.totals
    for problem in run.problems[: inputs.failed + _LISTED_UNSUITABLE]:
        say(f"{problem.scene}: {problem.reason}", error=True)
    outcomes = [f"{inputs.done:,} done" + (f" ({run.reused:,} earlier)" if run.reused else "")]
    if inputs.failed:
        outcomes.append(
            f"{inputs.failed:,} failed"
            + (f" ({run.set_aside:,} set aside)" if run.set_aside else "")
        )
    if inputs.unsuitable:
        outcomes.append(f"{inputs.unsuitable:,} unsuitable")
    if run.left_out:
        outcomes.append(f"{run.left_out:,} left out as undated or outside the dates")
    say(f"{counted(inputs.scenes + run.left_out, 'scene')}: {', '.join(outcomes)}.")
    say(f"{inputs.aircraft:,} aircraft on {inputs.searched_km2:,.2f} km2, in {seconds:.1f} s.")
    if totals.done > inputs.done:
        say(
            f"With earlier runs, the folder holds {totals.aircraft:,} aircraft from "
            f"{counted(totals.done, 'scene')}."
        )
    if run.earlier_searches:
        say("The series has a break: some stored scenes came from another model or other settings.")
    split = any(
        not name.endswith(AIRCRAFT_PARQUET) for name in files_in(ResultFolder.at(out).uri).values()
    )
    files = (
        [f"{AIRCRAFT_PARQUET}/ (partitioned; see `export`)"]
        if split
        else [AIRCRAFT_GEOJSON, AIRCRAFT_GEOPACKAGE, AIRCRAFT_PARQUET]
    )
    say(f"Results are in {out}: {', '.join([*files, SCENES_PARQUET, RUN_JSON])}")


def summarise_dry_run(dry: "DryRun") -> int:
    """Return the exit status that the run is expected to have."""
    for result in dry.refused:
        say(f"{result.scene}: {result.reason}", error=True)
    ahead = dry.forecasts
    say(
        f"Would search {counted(len(ahead), 'scene')}; {dry.already_done:,} done earlier, "
        f"{len(dry.refused):,} failed or unsuitable, {dry.left_out:,} left out by date."
    )
    say(
        f"Up to {sum(each.km2 for each in ahead):,.2f} km2 in "
        f"{counted(sum(sum(each.tiles.values()) for each in ahead), 'tile')}: "
        f"about {sum(each.megabytes for each in ahead):,.1f} MB to read, and "
        f"{priced(sum(each.core_hours for each in ahead))}. Nothing was written."
    )
    failed = any(result.status == "failed" for result in dry.refused)
    return 1 if not (ahead or dry.already_done) else 3 if failed else 0
