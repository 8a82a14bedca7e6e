"""What the commands say about a run."""

from collections import Counter
from typing import TYPE_CHECKING

from planespotter.cli.terminal import counted, say

if TYPE_CHECKING:
    from planespotter.pipeline.plan import RunPlan
    from planespotter.schemas.run import RunRecord

_LISTED_UNSUITABLE = 20


def summarise(run: RunRecord, out: str, seconds: float) -> None:
    from planespotter.results.aircraft import (
        AIRCRAFT_GEOJSON,
        AIRCRAFT_PARQUET,
        files_in,
    )
    from planespotter.results.folder import RUN_JSON, SCENES_PARQUET, ResultFolder
    from planespotter.results.geopackage import AIRCRAFT_GEOPACKAGE

    inputs, totals = run.inputs, run.totals
    for problem in run.problems[: inputs.failed + _LISTED_UNSUITABLE]:
        say(f"{problem.scene}: {problem.reason}", error=True)
    for note in run.notes:
        say(note, error=True)
    outcomes = [f"{inputs.done:,} done" + (f" ({run.reused:,} earlier)" if run.reused else "")]
    if inputs.failed:
        outcomes.append(
            f"{inputs.failed:,} failed"
            + (f" ({run.set_aside:,} quarantined)" if run.set_aside else "")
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


def summarise_dry_run(plan: RunPlan) -> int:
    """Open each scene that a run would, and return the exit status that it is expected to have."""
    from planespotter.detection.estimate import estimate, plan_all, priced
    from planespotter.pipeline.launch import check_beam_args

    check_beam_args(plan)
    states, ahead = Counter[str](), []
    for result, scene_plan in plan_all(plan.scenes, plan.options, plan.parts.recall):
        states[result.state] += 1
        if scene_plan:
            ahead.append(estimate(scene_plan, plan.options))
        elif result.reason and result.state != "left_out":
            say(f"{result.scene.name}: {result.reason}", error=True)
    for note in plan.run.notes:
        say(note, error=True)
    earlier = states["reused"] + sum(entry.status == "done" for entry in plan.skipped)
    say(
        f"Would search {counted(len(ahead), 'scene')}; {earlier:,} done earlier, "
        f"{states['failed'] + states['unsuitable']:,} failed or unsuitable, "
        f"{states['left_out'] + plan.run.left_out:,} left out by date."
    )
    say(
        f"Up to {sum(each.km2 for each in ahead):,.2f} km2 in "
        f"{counted(sum(sum(each.tiles.values()) for each in ahead), 'tile')}: "
        f"about {sum(each.megabytes for each in ahead):,.1f} MB to read, and "
        f"{priced(sum(each.core_hours for each in ahead), plan.options.price)}. "
        "Nothing was written."
    )
    return 1 if not (ahead or earlier) else 3 if states["failed"] else 0
