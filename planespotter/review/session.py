"""A review in progress: the candidates, and the decisions made about them."""

import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from planespotter.results.manifest import Entry
from planespotter.review import corrections
from planespotter.review.auto_accept import AutoAccept, auto_accept
from planespotter.review.candidates import Candidates
from planespotter.review.corrections import Placed
from planespotter.review.deciding import decision_on
from planespotter.review.journal import read_journal
from planespotter.review.recurrence import chip_of
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Indices, Mask
from planespotter.schemas.decisions import Corners, Decision
from planespotter.schemas.errors import UsageError

Item = dict[str, Any]
"""An aircraft as the page shows it."""

SURE_SCORE = 0.9
"""From here up, a detection is not queued unless the reviewer asks."""

_SHOWN = (
    "id",
    "scene",
    "acquisition",
    "score",
    "kind",
    "truncated",
    "heading_deg",
    "length_m",
    "wingspan_m",
)


class ConflictError(UsageError):
    """An aircraft was decided elsewhere since the reviewer last saw it."""

    def __init__(self, now: Item | None) -> None:
        said = f" as {now['review']}" if now and now["review"] else ""
        super().__init__(
            f"That aircraft has just been decided elsewhere{said}. Decide again to overrule it."
        )
        self.now = now


class Choice(NamedTuple):
    """What a reviewer says of one aircraft."""

    id: str
    accept: bool
    seen: str | None = None
    """The decision on it that the reviewer was shown, if any."""
    changes: dict[str, Any] | None = None
    """New `corners`, or a new `kind`."""
    never: bool = False


class Queue(NamedTuple):
    rows: Indices
    """Least certain first."""
    unreviewed: int
    """How many more are counted without review."""
    from_score: float | None
    estimate: AutoAccept | None


class ReviewSession:
    """One folder's review, for any number of reviewers. It is not thread-safe."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.threshold = (
            selection,
            selection.folder.required_run().settings.threshold,
        )
        self.candidates, self.journal = (
            Candidates(selection, self.threshold),
            read_journal(selection.folder.uri),
        )
        self._scenes = {entry.scene: entry for entry in selection.scenes}
        self._known: dict[str, tuple[Placed | None, Indices, Indices]] = {}
        """For each decision: its scene, the rows it claims, and its object's later rows."""
        self._apply()

    def refresh(self) -> None:
        if self.journal.refresh():
            self._apply()

    def _apply(self) -> None:
        standing = self.journal.standing()
        self._learn([decision for decision in standing if decision.id not in self._known])
        known = [self._known[decision.id] for decision in standing]
        self.standing = {placed[0].subject: placed for placed, _, _ in known if placed}
        self.claimed, self.recurring = np.zeros((2, len(self.candidates.table)), bool)
        for mask, column in ((self.claimed, 1), (self.recurring, 2)):
            mask[np.concatenate([np.empty(0, np.intp), *(each[column] for each in known)])] = True
        self.waiting = ~self.claimed & ~self.recurring

    def _learn(self, decisions: Sequence[Decision]) -> None:
        nothing = np.empty(0, np.intp)
        self._known |= {decision.id: (None, nothing, nothing) for decision in decisions}
        placed = corrections.place(decisions, self.selection.manifest, self.selection.index)
        placed = [each for each in placed if each[1].scene in self._scenes or each[0].chip]
        near = self.candidates.near(
            [corners for each, _ in placed for corners in (each.corners, each.detected) if corners]
        )
        acquisitions = self.candidates.table["acquisition"].take(near).to_pylist()
        mine, theirs = corrections.claims(placed, acquisitions, self.candidates.shapes[near])
        order = np.argsort(mine, kind="stable")
        claimed = np.split(
            near[theirs[order]], np.searchsorted(mine[order], np.arange(1, len(placed)))
        )
        for each, rows in zip(placed, claimed, strict=False):
            again = self.selection.recurrences.among([each], self.candidates.table)
            self._known[each[0].id] = each, rows, again

    def decided_in(self, acquisition: str | None, area: shapely.Geometry | None) -> list[Placed]:
        """Return the decisions that prevail there."""
        own = [
            each for each in self.standing.values() if acquisition in (None, each[1].acquisition)
        ]

        def inside(placed: list[Placed], shape: shapely.Geometry | None) -> list[Placed]:
            centres = np.array([decision.centre for decision, _ in placed]).reshape(-1, 2)
            kept = shapely.intersects_xy(shape, *centres.T) if shape else [True] * len(placed)
            return [each for each, keep in zip(placed, kept, strict=True) if keep]

        return inside(
            corrections.prevailing(inside(own, area and area.envelope.buffer(0.005))), area
        )

    def counted(self, scope: Mask, decided: Sequence[Placed]) -> int:
        reported = scope & self.waiting & (self.candidates.scores >= self.threshold)
        return int(reported.sum()) + sum(decision.confirms for decision, _ in decided)

    def queue(self, scope: Mask, everything: bool = False, precision: float | None = None) -> Queue:
        """Return what is left to review. By default that is only the doubtful."""
        scores, wanted, estimate = self.candidates.scores, self.waiting & scope, None
        from_score: float | None = max(SURE_SCORE, self.threshold)
        if precision:
            judged = [
                (row, decision.confirms)
                for decision, _ in self.standing.values()
                for row in self._known[decision.id][1][:1]
            ]
            rows, verdicts = np.array(judged, int).reshape(-1, 2).T
            estimate = auto_accept(
                scores[wanted], scores[rows], verdicts > 0, precision, self.threshold
            )
            from_score = estimate.from_score
        from_score = None if everything else from_score
        spared, order = wanted & (scores >= (from_score or np.inf)), self.candidates.by_doubt
        return Queue(order[(wanted & ~spared)[order]], int(spared.sum()), from_score, estimate)

    def tally(self) -> Counter[str]:
        return Counter(
            each.verdict for each, _ in self.standing.values() if each.confirms or each.detected
        )

    def items(self, rows: Indices) -> list[Item]:
        return [
            {name: row[name] for name in (*_SHOWN, "corners")}
            | {"review": "never an aircraft" if again else None, "decision": None}
            for row, again in zip(self.candidates.rows(rows), self.recurring[rows], strict=True)
        ]

    def item(self, subject: str) -> Item | None:
        """Return an aircraft as it stands now. None if it has gone or been replaced."""
        if subject in self.standing:
            return decided_item(*self.standing[subject])
        row = self.candidates.row_of(subject)
        return None if row is None or self.claimed[row] else self.items(np.array([row]))[0]

    def decide(self, choices: Sequence[Choice], reviewer: str) -> None:
        """Save the choices as one action, which one undo takes back."""
        self.refresh()
        self.journal.write([self._decision(choice) for choice in choices], reviewer)
        self._apply()

    def add(self, acquisition: str, corners: Corners, reviewer: str) -> str:
        """Return the new aircraft's id."""
        if not (entry := self.selection.scene_under(acquisition, corners)):
            raise UsageError("That is outside the ground that this acquisition searched.")
        facts = {
            "subject": uuid.uuid4().hex[:16],
            "corners": corners,
            "acquisition": acquisition,
            "fingerprint": entry.fingerprint,
        }
        self.journal.write([decision := decision_on(facts, accept=True)], reviewer)
        self._apply()
        return decision.subject

    def undo(self, reviewer: str, again: bool = False) -> list[Decision]:
        """Undo a reviewer's latest action, or `again` redo it. Return its decisions."""
        self.refresh()
        decisions = (self.journal.redo if again else self.journal.undo)(reviewer)
        self._apply()
        return decisions

    def _decision(self, choice: Choice) -> Decision:
        if (now := self.item(choice.id)) is None or now["decision"] != choice.seen:
            raise ConflictError(now)
        if choice.id in self.standing:
            earlier, entry = self.standing[choice.id]
            facts = earlier.model_dump()
        else:
            (facts,) = self.candidates.rows(np.array([self.candidates.row_of(choice.id)]))
            facts["detected"], entry = facts["corners"], self._scenes[facts["scene"]]
        facts |= {
            "subject": choice.id,
            "acquisition": entry.acquisition,
            "fingerprint": entry.fingerprint,
        }
        chip = (
            chip_of(self.selection.imagery, entry.acquisition, facts["corners"])
            if choice.never
            else None
        )
        if choice.never and not chip:
            raise UsageError("Its scene cannot be read, so its look cannot be remembered.")
        return decision_on(
            facts, choice.accept and not choice.never, chip=chip, **choice.changes or {}
        )


def decided_item(decision: Decision, entry: Entry) -> Item:
    row = corrections.as_row(decision, entry)
    review = "never an aircraft" if decision.chip else decision.verdict
    return {name: row[name] for name in _SHOWN} | {
        "corners": decision.corners,
        "review": review,
        "decision": decision.id,
    }
