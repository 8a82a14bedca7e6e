"""A result folder: reading it, and merging a run's scenes into it."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from planespotter.catalog.date_table import DateRow
from planespotter.geo.airports import Airports
from planespotter.results import aircraft, manifest
from planespotter.results.cloud_history import with_cloud_checked
from planespotter.results.commit import Commit, committing
from planespotter.results.formats import GeoParquetWriter
from planespotter.results.geopackage import GeoPackageCopy
from planespotter.results.manifest import Entry, Manifest, Receipt
from planespotter.results.overlaps import Rows
from planespotter.results.parts import Parts
from planespotter.results.styles import style
from planespotter.results.totals import as_input, totals, with_inputs
from planespotter.results.update import Update
from planespotter.schemas.columns import SCENES_SCHEMA
from planespotter.schemas.errors import UsageError
from planespotter.schemas.records import Findings, SceneResult
from planespotter.schemas.run import CacheKey, RunRecord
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
_DATE_ROWS, _WAITING_DATES = TypeAdapter(list[DateRow]), "parts/dates.json"
_SIDECAR_STYLES = {"aircraft.qml": "aircraft", "scenes.qml": "searched"}


@dataclass(frozen=True)
class ResultFolder:
    """A folder of results, on a disk or in Cloud Storage."""

    uri: str

    @classmethod
    def at(cls, typed: str) -> ResultFolder:
        """Open a folder, finishing any commit that a kill interrupted."""
        folder = cls(uris.normalise(typed).rstrip("/"))
        if uris.is_web(folder.uri) or not (uris.is_local(typed) or typed.startswith("gs://")):
            raise UsageError(f"{uris.public_name(typed)}: results go in a folder, or under gs://.")
        if Commit(folder.uri).interrupted:
            with committing(folder.uri):
                pass
        return folder

    def parts(self, cache_key: str = "", kept: Iterable[str] = ()) -> Parts:
        return Parts(f"{self.uri}/parts", cache_key, tuple(kept))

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

    def check_is_ours(self) -> None:
        """Refuse a folder in which results would replace files that planespotter did not write."""
        names = files.names_in(self.uri)
        theirs = [
            name
            for name in (aircraft.AIRCRAFT_PARQUET, *aircraft.COPIES, SCENES_PARQUET)
            if name in names
        ]
        if (
            theirs
            and RUN_JSON not in names
            and not any(
                (run := self.run(name.removesuffix(".json"))) and run.finished
                for name in files.names_in(f"{self.uri}/runs")
            )
        ):
            raise UsageError(
                f"{self.uri}: it is not a result folder, and results would replace its "
                f"{' and '.join(theirs)}. Choose another folder."
            )

    def waiting_dates(self) -> list[DateRow]:
        """Return the rows of earlier `--dates` tables whose scenes had not arrived."""
        return _DATE_ROWS.validate_json(files.read(f"{self.uri}/{_WAITING_DATES}") or b"[]")

    def keep_dates(self, rows: list[DateRow]) -> None:
        if rows != self.waiting_dates():
            files.write(f"{self.uri}/{_WAITING_DATES}", _DATE_ROWS.dump_json(rows))

    def watch_list(self, run: RunRecord) -> Airports | None:
        digest = run.settings.airports
        stored = digest and files.read(f"{self.uri}/parts/airports-{digest}.json")
        return Airports.from_json(stored) if stored else None

    def keep_watch_list(self, airports: Airports) -> None:
        files.write(
            f"{self.uri}/parts/airports-{airports.digest}.json", airports.to_json().encode()
        )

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
        except pa.ArrowException, KeyError:
            raise UsageError(
                f"{self.uri}/{SCENES_PARQUET}: damaged, or saved by another program. "
                "Restore it, "
                "or delete it and run over every scene, which reuses their stored results."
            ) from None

    def stored(self, entry: Entry) -> Findings:
        """Return what was found in a scene that has been searched."""
        if (findings := self.parts().load(str(entry.search), str(entry.fingerprint))) is None:
            raise UsageError(
                f"{self.uri}/parts: the stored result of {entry.scene} is missing. "
                "Search it again with --retry, or withdraw it with `planespotter forget`."
            )
        return findings

    def store(self, result: SceneResult, run: RunRecord) -> Receipt:
        """Save a scene's new findings as its part."""
        if result.state == "searched" and result.header and result.findings:
            self.parts(run.search.digest).save_scene(
                str(result.header.fingerprint), result.findings
            )
        return Receipt.of(result, run.settings.threshold)

    def finish(self, receipts: Iterable[Receipt], run: RunRecord) -> RunRecord:
        """Merge a run's scenes with whatever the folder holds by now. Safe to repeat."""
        unique = {
            receipt.entry.scene: receipt for receipt in receipts
        }.values()  # runners may repeat work
        with committing(self.uri) as commit:
            if (done := self.run(run.id)) and done.finished:
                return done
            self.check_is_ours()
            last, old = self.last_run(), self.manifest()
            keys = {
                key.digest: key
                for known in filter(None, (last, run))
                for key in (*known.earlier_searches, known.search)
            }
            merged = Update(self._naming_models(keys), run.settings.threshold, unique).applied_to(
                old
            )
            for name, entry in merged.items():
                if entry.status == "done" and not entry.model and entry.search in keys:
                    merged[name] = replace(entry, model=keys[entry.search].model)
            merged |= with_cloud_checked(
                merged, [each.entry.scene for each in unique], self.parts()
            )
            everything = not (last and old) or _form_of_rows(last) != _form_of_rows(run)
            run = self._stage(commit, old, merged, run, last, everything)
            run = self._with_outcome(run, unique, merged)
            in_use = {entry.search for entry in merged.values() if entry.status == "done"} - {
                run.search.digest
            }
            earlier = tuple(key for digest, key in keys.items() if digest in in_use)
            run = run.model_copy(
                update={"finished": datetime.now(UTC), "earlier_searches": earlier}
            )
            commit.remove(_skipped(run))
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
            touched = {
                entry.acquisition for name, entry in old.items() if edited.get(name) != entry
            }
            keys = {key.digest: key for key in (*run.earlier_searches, run.search)}
            Update(self._naming_models(keys), run.settings.threshold).settle(edited, touched)
            run = self._stage(
                commit, old, edited, run.model_copy(update={"notes": ()}), run, everything=False
            )
            with commit.create(RUN_JSON) as file:
                file.write(_json(run))

    def _naming_models(self, keys: Mapping[str, CacheKey]) -> Callable[[Entry], Findings]:
        """A part of format version 1 does not name its model, but its cache key does."""

        def findings(entry: Entry) -> Findings:
            found = self.stored(entry)
            return (
                found
                if found.model or entry.search not in keys
                else replace(found, model=keys[str(entry.search)].model)
            )

        return findings

    def _with_outcome(
        self, run: RunRecord, receipts: Collection[Receipt], merged: Manifest
    ) -> RunRecord:
        given = [receipt for receipt in receipts if receipt.state != "left_out"]
        # A scene that failed counts as failed, even if it is stored as superseded.
        inputs = [
            each.entry
            if each.state == "failed" and merged[each.entry.scene].status == "unsuitable"
            else merged[each.entry.scene]
            for each in given
        ]
        reused = sum(
            each.state == "reused" and merged[each.entry.scene].status == "done" for each in given
        )
        run = with_inputs(run, inputs, reused=reused, left_out=len(receipts) - len(given))
        # Skipped scenes are counted only now: a new threshold or neighbour changes their rows.
        names = json.loads(files.read(f"{self.uri}/{_skipped(run)}") or "[]")
        skipped = [merged[name] for name in names if name in merged]
        statuses = totals([as_input(entry) for entry in skipped])
        return with_inputs(run, skipped, reused=statuses.done, set_aside=statuses.failed)

    def _stage(
        self,
        commit: Commit,
        old: Manifest,
        new: Manifest,
        run: RunRecord,
        last: RunRecord | None,
        everything: bool,
    ) -> RunRecord:
        """Stage the merged files, and return the run with the folder's new totals."""
        rows = Rows(new.values(), self.stored, run.settings.threshold)
        geopackage = GeoPackageCopy(commit, self.uri, last.geopackage_digest if last else None)
        aircraft.rewrite(
            commit, self.uri, old, new, rows, everything, geopackage, self.watch_list(run)
        )
        if new != old or everything:
            with (
                commit.create(SCENES_PARQUET) as file,
                closing(GeoParquetWriter(file, SCENES_SCHEMA)) as parquet,
            ):
                parquet.write(manifest.to_table(new))
        for name, layer in _SIDECAR_STYLES.items():
            if not files.is_file(f"{self.uri}/{name}"):  # the user may have restyled it
                with commit.create(name) as file:
                    file.write(style(layer).encode())
        changes = {
            "totals": totals(new.values()),
            "geopackage_digest": geopackage.digest,
            "notes": (*run.notes, *geopackage.notes),
        }
        return run.model_copy(update=changes)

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


def _form_of_rows(run: RunRecord) -> tuple[object, ...]:
    return run.settings.threshold, run.settings.airports, run.format_version


def _skipped(run: RunRecord) -> str:
    return f"parts/skipped-{run.id}.json"


def _json(run: RunRecord) -> bytes:
    return run.model_dump_json(indent=2).encode() + b"\n"
