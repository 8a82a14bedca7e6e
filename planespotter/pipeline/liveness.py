"""Tell an unfinished run that is still going from one that has died."""

from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from pydantic import BaseModel

from planespotter.results.folder import ResultFolder
from planespotter.schemas.run import RunRecord
from planespotter.storage import files, locks, stores, uris

_DATAFLOW_API = "https://dataflow.googleapis.com"
_ENDED = ("DONE", "FAILED", "CANCELLED", "DRAINED", "UPDATED")


class DataflowJob(BaseModel):
    """A job that was submitted. A Flex Template's launcher knows its name, but not its id."""

    project: str
    region: str
    name: str
    id: str | None = None
    endpoint: str = _DATAFLOW_API

    def __str__(self) -> str:
        path = f"/{self.region}/{self.id}" if self.id else ""
        console = f"https://console.cloud.google.com/dataflow/jobs{path}?project={self.project}"
        return f"Dataflow job {self.id or self.name}: {console}"


class Liveness(NamedTuple):
    state: Literal["running", "dead", "unknown"]
    detail: str
    job: DataflowJob | None = None


def running(folder: ResultFolder, run: RunRecord) -> AbstractContextManager[object]:
    """Show, for as long as this process holds it, that the run is alive."""
    return locks.lock(_file(folder, run, "lock"), leave_file=False)


def note_job(folder: ResultFolder, run: RunRecord, job: DataflowJob) -> None:
    files.write(_file(folder, run, "json"), job.model_dump_json().encode())


def job_of(folder: ResultFolder, run: RunRecord) -> DataflowJob | None:
    noted = files.read(_file(folder, run, "json"))
    return DataflowJob.model_validate_json(noted) if noted else None


def liveness(folder: ResultFolder, run: RunRecord) -> Liveness:
    if job := job_of(folder, run):
        return _ask_dataflow(job)
    if locks.is_held(_file(folder, run, "lock")):
        return Liveness("running", "its process is alive")
    return Liveness("dead", "its process has gone")


def _file(folder: ResultFolder, run: RunRecord, suffix: str) -> str:
    return f"{folder.uri}/parts/jobs/{run.id}.{suffix}"


def _ask_dataflow(job: DataflowJob) -> Liveness:
    import google.auth
    import requests
    from google.auth.transport.requests import AuthorizedSession

    jobs = f"{job.endpoint.rstrip('/')}/v1b3/projects/{job.project}/locations/{job.region}/jobs"
    try:
        # The endpoint comes from a stored file, so only Google's own is sent credentials.
        session = requests.Session()
        if job.endpoint == _DATAFLOW_API:
            scopes = ["https://www.googleapis.com/auth/cloud-platform"]
            session = AuthorizedSession(google.auth.default(scopes)[0])
        address, query = (f"{jobs}/{job.id}", {}) if job.id else (jobs, {"name": job.name})
        response = session.get(address, params=query, timeout=stores.TIMEOUT_S)
        response.raise_for_status()
        found = (
            response.json()
            if job.id
            else max(response.json()["jobs"], key=lambda each: each["createTime"])
        )
        state = found["currentState"].removeprefix("JOB_STATE_")
    except (OSError, ValueError, KeyError, google.auth.exceptions.GoogleAuthError) as error:
        return Liveness("unknown", f"Dataflow could not be asked: {uris.scrub(str(error))}", job)
    job = job.model_copy(update={"id": job.id or found["id"]})
    return Liveness("dead" if state in _ENDED else "running", f"Dataflow says {state}", job)
