"""A review in progress: the candidates, and the decisions made about them."""

import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import shapely

from planespotter.geo.pairing import overlaps
from planespotter.results.imagery import Imagery
from planespotter.results.manifest import Entry
from planespotter.review import corrections
from planespotter.review.auto_accept import AutoAccept, auto_accept
from planespotter.review.candidates import Candidates
from planespotter.review.journal import Journal
from planespotter.review.selection import Selection
from planespotter.schemas.arrays import Indices
from planespotter.schemas.decisions import Corners, Decision, Undoing, Verdict
from planespotter.schemas.errors import UsageError

Item = dict[str, Any]
"""An aircraft as the page shows it."""

_POSE = ("heading_deg", "length_m", "wingspan_m")
_SAME_POSE_IOU = 0.6  # a box changed by more was wrong, and so were the measurements made in it
_SHOWN = ("acquisition", "corners", "score", "truncated", *_POSE)


class ReviewSession:
    """Not thread-safe. It changes only after the journal has saved the change."""

    def __init__(self, selection: Selection, imagery: Imagery) -> None:
        self.threshold = selection.folder.required_run().settings.threshold
        self.candidates = Candidates(selection, self.threshold)
        self._imagery, self._journal = imagery, Journal(selection.folder.uri)
        self._scenes = {entry.scene: entry for entry in selection.scenes}
        self._history = corrections.place(self._journal.read(), self._scenes)
        self._standing = {decision.subject: (decision, entry) for decision, entry in self._history}
        placed = list(self._standing.values())
        decided, rows = corrections.claims(placed, self.candidates.table)
        self._row_of = {
            placed[index][0].subject: int(row) for index, row in zip(decided, rows, strict=True)
        }
        self._waiting = np.ones(len(self.candidates.table), bool)
        self._waiting[rows] = False

    def waiting_in(self, acquisition: str, bounds: tuple[float, float, float, float]) -> Indices:
        rows = self.candidates.within(acquisition, bounds)
        return rows[self._waiting[rows]]

    def decided_in(self, acquisition: str, bounds: tuple[float, float, float, float]) -> list[Item]:
        west, south, east, north = bounds
        return [
            self._decided(decision, entry)
            for decision, entry in self._standing.values()
            if entry.acquisition == acquisition
            and west <= decision.corners[0][0] <= east
            and south <= decision.corners[0][1] <= north
        ]

    def undecided(self, rows: Indices) -> list[Item]:
        return [
            {name: row[name] for name in ("id", "scene", *_SHOWN)} | {"review": None}
            for row in self.candidates.rows(rows)
        ]

    def queue(
        self, acquisition: str | None, precision: float | None
    ) -> tuple[Indices, AutoAccept | None]:
        """Return what is left to review, least certain first, and what `precision` spares."""
        scores, wanted, unseen = self.candidates.scores, self._waiting.copy(), None
        if acquisition is not None:
            wanted &= self.candidates.of(acquisition)
        if precision:
            judged = [
                (row, self._standing[subject][0].verdict != "rejected")
                for subject, row in self._row_of.items()
            ]
            rows, verdicts = np.array(judged, int).reshape(-1, 2).T
            unseen = auto_accept(
                scores[wanted], scores[rows], verdicts > 0, precision, self.threshold
            )
            wanted &= scores < (unseen.from_score or np.inf)
        order = self.candidates.by_doubt
        return order[wanted[order]], unseen

    def tally(self) -> Counter[str]:
        return Counter(decision.verdict for decision, _ in self._standing.values())

    def decide(self, subject: str, accept: bool, corners: Corners | None) -> Item:
        """Accept or reject an aircraft, perhaps with a new box."""
        row = None if subject in self._standing else self.candidates.find(subject)
        if row is not None and not self._waiting[row]:
            raise UsageError("That aircraft was decided elsewhere. Reload the page.")
        if row is None:
            earlier, entry = self._standing[subject]
            facts = earlier.model_dump()
        else:
            (facts,) = self.candidates.rows(np.array([row]))
            facts["detected"], entry = facts["corners"], self._scenes[facts["scene"]]
        facts["corners"] = corners or facts["corners"]
        verdict: Verdict = "added"
        if facts["detected"]:
            verdict = "accepted" if facts["corners"] == facts["detected"] else "edited"
            shapes = corrections.outlines([facts["corners"], facts["detected"]])
            if overlaps(shapes[:1], shapes[1:]).iou.max(initial=0) < _SAME_POSE_IOU:
                facts |= dict.fromkeys(_POSE)
        item = self._record(
            facts | {"subject": subject, "verdict": verdict if accept else "rejected"}, entry
        )
        if row is not None:
            self._row_of[subject], self._waiting[row] = row, False
        return item

    def add(self, acquisition: str, corners: Corners) -> Item:
        centre = shapely.point_on_surface(corrections.outlines([corners])[0])
        for entry in self._imagery.scenes_at(acquisition, centre):
            if entry.cloud_share or shapely.from_wkb(entry.geometry).intersects(centre):
                facts = {"subject": uuid.uuid4().hex[:16], "verdict": "added", "corners": corners}
                return self._record(facts, entry)
        raise UsageError("That is outside the ground that this acquisition searched.")

    def undo(self) -> tuple[str, Item | None]:
        """Take back the latest decision. Return its subject, and what that now is, if anything."""
        if not self._history:
            raise UsageError("There is nothing to undo.")
        subject = (last := self._history[-1][0]).subject
        self._journal.write(Undoing(id=uuid.uuid4().hex, at=datetime.now(UTC), undoes=last.id))
        self._history.pop()
        if earlier := next(
            (each for each in reversed(self._history) if each[0].subject == subject), None
        ):
            self._standing[subject] = earlier
            return subject, self._decided(*earlier)
        del self._standing[subject]
        if (row := self._row_of.pop(subject, None)) is None:
            return subject, None
        self._waiting[row] = True
        return subject, self.undecided(np.array([row]))[0]

    def _record(self, facts: dict[str, Any], entry: Entry) -> Item:
        # Decisions are ordered by their times, which must survive a clock that is set back.
        times = [
            datetime.now(UTC),
            *(each.at + timedelta(microseconds=1) for each, _ in self._history[-1:]),
        ]
        decision = Decision.model_validate(
            facts
            | {"id": uuid.uuid4().hex, "at": max(times)}
            | {"acquisition": entry.acquisition, "fingerprint": entry.fingerprint}
        )
        self._journal.write(decision)
        self._history.append((decision, entry))
        self._standing[decision.subject] = decision, entry
        return self._decided(decision, entry)

    @staticmethod
    def _decided(decision: Decision, entry: Entry) -> Item:
        return {name: getattr(decision, name) for name in _SHOWN} | {
            "id": decision.subject,
            "scene": entry.scene,
            "acquisition": entry.acquisition,
            "review": decision.verdict,
        }
