"""Count scenes into a run's record."""

from collections import Counter
from collections.abc import Collection

from planespotter.results.manifest import SET_ASIDE, Entry
from planespotter.schemas.records import MAX_FAILURES
from planespotter.schemas.run import MAX_PROBLEMS, Problem, RunRecord, Totals


def totals(entries: Collection[Entry]) -> Totals:
    return Totals(
        scenes=len(entries),
        **Counter(str(entry.status) for entry in entries),
        searched_km2=round(sum(entry.searched_km2 for entry in entries), 6),
        aircraft=sum(entry.aircraft or 0 for entry in entries),
    )


def with_inputs(run: RunRecord, entries: Collection[Entry], **more: int) -> RunRecord:
    """Add input scenes to a record, and add to its named counts."""
    problems = [
        Problem(
            scene=each.scene,
            status=each.status,
            reason=f"{each.reason}{SET_ASIDE * (each.strikes >= MAX_FAILURES)}",
        )
        for each in entries
        if each.status != "done"
    ]
    problems = sorted(
        [*run.problems, *problems], key=lambda problem: (problem.status, problem.scene)
    )
    counts = {name: getattr(run, name) + amount for name, amount in more.items()}
    return run.model_copy(
        update=counts
        | {"inputs": run.inputs + totals(entries), "problems": tuple(problems[:MAX_PROBLEMS])}
    )
