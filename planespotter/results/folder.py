"""A result folder: reading it, and merging a run's scenes into it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from planespotter.results import aircraft, manifest, tally
from planespotter.results.commit import Commit, committing
from planespotter.results.formats import GeoParquetWriter
from planespotter.results.manifest import Entry, Manifest
from planespotter.results.overlaps import Rows
from planespotter.results.parts import Parts
from planespotter.results.styles import style
from planespotter.schemas.columns import SCENES_SCHEMA
from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import SceneResult
from planespotter.schemas.run import RunRecord, Totals
from planespotter.storage import files, uris

SCENES_PARQUET, RUN_JSON = "scenes.parquet", "run.json"
OWN_NAMES = (
    aircraft.AIRCRAFT_PARQUET,
    *aircraft.COPIES,
    SCENES_PARQUET,
    RUN_JSON,
    "parts",
    "runs",
    "review",
)
"""What a folder holds that no other output may replace."""
_SIDECAR_STYLES = {"aircraft.qml": "aircraft", "scenes.qml": "searched"}


@dataclass(frozen=True)
class ResultFolder:
    uri: str

    @classmethod
    def at(cls, typed: str) -> "ResultFolder":
        """Open a folder, finishing any commit that a kill interrupted."""
        folder = cls(uris.normalise(typed).rstrip("/"))
        if uris.is_web(folder.uri) or not (uris.is_local(typed) or typed.startswith("gs://")):
            raise UsageError(f"{uris.public_name(typed)}: results go in a folder, or under gs://.")
        if Commit(folder.uri).interrupted:
            with committing(folder.uri):
                pass
        return folder

    def parts(self, search: str = "", kept: Iterable[str] = ()) -> Parts:
        return Parts(f"{self.uri}/parts", search, tuple(kept))

    def last_run(self) -> RunRecord | None:
        """Return the run that last wrote the merged files."""
        return self._record(RUN_JSON)

    def required_run(self) -> RunRecord:
        if (run := self.last_run()) is None:
            raise UsageError(f"{self.uri}: not a result folder, as it has no {RUN_JSON}.")
        return run

    def run(self, run_id: str | None = None) -> RunRecord | None:
        """Return a run, finished or not. By default, the one that started last."""
        names = [f"{run_id}.json"] if run_id else files.names_in(f"{self.uri}/runs")
        return self._record(f"runs/{names[-1]}") if names else None

    def begin(self, run: RunRecord, skipped: Sequence[str]) -> None:
        """Record that a run has started, and which of its inputs need no search."""
        if skipped:
            files.write(f"{self.uri}/{_skipped(run)}", json.dumps(skipped).encode())
        files.write(f"{self.uri}/runs/{run.id}.json", _json(run))

    def manifest(self) -> Manifest:
        content = files.read(f"{self.uri}/{SCENES_PARQUET}")
        try:
            return (
                {}
                if content is None
                else manifest.from_table(pq.read_table(pa.BufferReader(content)))
            )
        except (pa.ArrowException, KeyError):
            raise UsageError(
                f"{self.uri}/{SCENES_PARQUET}: damaged, or saved by another program. "
                "Restore it, "
                "or delete it and run over every scene, which reuses their stored results."
            ) from None

    def stored(self, entry: Entry) -> pa.Table:
        """Return a `done` scene's aircraft, down to the lowest stored score."""
        if (table := self.parts().table(str(entry.search), str(entry.fingerprint))) is None:
            raise UsageError(
                f"{self.uri}/parts: the stored result of {entry.scene} is missing. "
                "Search it again with --retry, or withdraw it with `planespotter forget`."
            )
        return table

    def finish(self, results: Iterable[SceneResult], run: RunRecord) -> RunRecord:
        """Merge a run's scenes with whatever the folder holds by now. Safe to repeat."""
        unique = {result.scene: result for result in results}.values()  # runners may repeat work
        with committing(self.uri) as commit:
            if (done := self.run(run.id)) and done.finished:
                return done
            last = self.last_run()
            searches = {
                each.key: each
                for known in filter(None, (last, run))
                for each in (*known.earlier_searches, known.search)
            }
            news = [
                Entry.of(each, searches[each.search or run.search.key].model)
                for each in unique
                if not each.left_out
            ]
            old = self.manifest()
            merged = manifest.updated(old, news, _is_gone)
            self._stage(
                commit,
                old,
                merged,
                run,
                everything=not (last and old) or last.settings.threshold != run.settings.threshold,
            )

            # A scene that failed tonight counts as failed, even if its earlier result stands.
            inputs = [
                each if each.status == "failed" != merged[each.scene].status else merged[each.scene]
                for each in news
            ]
            reused = sum(each.reused and merged[each.scene].status == "done" for each in unique)
            run = tally.with_inputs(run, inputs, reused=reused, left_out=len(unique) - len(news))
            # Skipped scenes are counted only now: a new threshold or neighbour changes their rows.
            skipped = json.loads(files.read(f"{self.uri}/{_skipped(run)}") or "[]")
            rows = sum(merged[name].aircraft or 0 for name in skipped if name in merged)
            commit.remove(_skipped(run))
            in_use = {entry.search for entry in merged.values() if entry.status == "done"} - {
                run.search.key
            }
            earlier = tuple(search for key, search in searches.items() if key in in_use)
            run = run.model_copy(
                update={
                    "finished": datetime.now(UTC),
                    "earlier_searches": earlier,
                    "inputs": run.inputs + Totals(aircraft=rows),
                    "totals": tally.totals(merged.values()),
                }
            )
            for name in (RUN_JSON, f"runs/{run.id}.json"):
                with commit.create(name) as file:
                    file.write(_json(run))
        return run

    @contextmanager
    def editing(self) -> Iterator[Manifest]:
        """Yield the manifest, and bring every merged file into line with the changes made to it."""
        self.required_run()
        with committing(self.uri) as commit:
            run, old = self.required_run(), self.manifest()
            yield (edited := dict(old))
            self._stage(commit, old, edited, run, everything=False)
            with commit.create(RUN_JSON) as file:
                file.write(_json(run.model_copy(update={"totals": tally.totals(edited.values())})))

    def _stage(
        self, commit: Commit, old: Manifest, new: Manifest, run: RunRecord, everything: bool
    ) -> None:
        rows = Rows(new.values(), self.stored, run.settings.threshold)
        aircraft.rewrite(commit, self.uri, old, new, rows, everything)
        if new != old or not old:
            with (
                commit.create(SCENES_PARQUET) as file,
                closing(GeoParquetWriter(file, SCENES_SCHEMA)) as parquet,
            ):
                parquet.write(manifest.to_table(new))
        for name, layer in _SIDECAR_STYLES.items():
            if not files.is_file(f"{self.uri}/{name}"):  # the user may have restyled it
                with commit.create(name) as file:
                    file.write(style(layer).encode())

    def _record(self, name: str) -> RunRecord | None:
        file = f"{self.uri}/{name}"
        if (content := files.read(file)) is None:
            return None
        try:
            return RunRecord.model_validate_json(content)
        except ValidationError as error:
            newer = ("format_version",) in (fault["loc"] for fault in error.errors())
            cause = (
                "made by a newer planespotter. Upgrade"
                if newer
                else "not planespotter's. Choose another folder"
            )
            raise UsageError(f"{file}: {cause}.") from None


def _skipped(run: RunRecord) -> str:
    return f"parts/skipped-{run.id}.json"


def _json(run: RunRecord) -> bytes:
    return run.model_dump_json(indent=2).encode() + b"\n"


def _is_gone(name: str) -> bool:
    """A web server's silence proves nothing, and an unsupported scheme never had a file."""
    if uris.is_web(name):
        return False
    return not (
        (uris.is_local(name) or name.startswith("gs://")) and uris.filesystem(name).exists(name)
    )
