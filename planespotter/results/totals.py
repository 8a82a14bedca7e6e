"""Count scenes into a run's record."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from planespotter.results.manifest import Entry
from planespotter.results.update import KEPT
from planespotter.schemas.run import MAX_FAILURES, MAX_PROBLEMS, Problem, RunRecord, Totals

_QUARANTINED = " Quarantined until it changes, or until --retry."
_STILL_STORED = " Its earlier results are kept."


def totals(entries: Collection[Entry]) -> Totals:
    return Totals(
        scenes=len(entries),
        **Counter(str(entry.status) for entry in entries),
        searched_km2=round(sum(entry.searched_km2 for entry in entries), 6),
        aircraft=sum(entry.aircraft or 0 for entry in entries),
    )


def with_inputs(run: RunRecord, entries: Collection[Entry], **more: int) -> RunRecord:
    """Add input scenes to a record, and add to its named counts."""
    inputs = list(map(as_input, entries))
    problems = [
        Problem(
            scene=each.scene,
            status=each.status,
            reason=f"{each.reason}{_QUARANTINED * (each.strikes >= MAX_FAILURES)}",
        )
        for each in inputs
        if each.status != "done"
    ]
    problems = sorted(
        [*run.problems, *problems], key=lambda problem: (problem.status, problem.scene)
    )
    more["kept"] = totals(entries).done - totals(inputs).done
    counts = {name: getattr(run, name) + amount for name, amount in more.items()}
    return run.model_copy(
        update=counts
        | {"inputs": run.inputs + totals(inputs), "problems": tuple(problems[:MAX_PROBLEMS])}
    )


def as_input(entry: Entry) -> Entry:
    """Return a scene as its file now stands, even if the folder keeps its earlier results."""
    if not str(entry.reason).startswith(KEPT):
        return entry
    reason = f"{str(entry.reason).removeprefix(KEPT)}{_STILL_STORED}"
    return replace(entry.retired(reason), status="failed" if entry.strikes else "unsuitable")
