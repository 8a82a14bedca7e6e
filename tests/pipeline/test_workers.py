"""What a remote worker really gets: a clean environment, with only what it is told to install."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from planespotter.detection.options import load_options
from planespotter.pipeline import job
from planespotter.pipeline.plan import plan_run
from planespotter.pipeline.workers import source_archive
from tests.kit.buckets import upload

ROOT = Path(__file__).parents[2]
RUN_GRAPH = """
import importlib.util, sys
from apache_beam.portability.api import beam_runner_api_pb2 as api
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.options.pipeline_options import PipelineOptions
assert not any(map(importlib.util.find_spec, ["fastapi", "optuna", "matplotlib", *sys.argv[1:]]))
graph = api.Pipeline.FromString(sys.stdin.buffer.read())
FnApiRunner().run_via_runner_api(graph, PipelineOptions([]))
"""


def from_the_staged_archive(install, folder):
    install(source_archive(folder))
    return ["tensorflow"]


def as_the_dockerfile_does(install, folder):
    shutil.copytree(ROOT / "planespotter", folder / "source/planespotter")
    dockerfile = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
    for name in re.search(r"COPY (.*) source/\n", dockerfile)[1].split():
        shutil.copy(ROOT / name, folder / "source")
    for words in re.findall(
        r"pip install --no-cache-dir ([^&]*)", re.sub(r"\$\(.*?\)", "tensorflow", dockerfile)
    ):
        install(*shlex.split(words))
    return []


@pytest.mark.skipif(
    not importlib.util.find_spec("uv"), reason="needs uv, which `make test` installs"
)
@pytest.mark.parametrize("set_up", [from_the_staged_archive, as_the_dockerfile_does])
def test_a_clean_worker_runs_the_pickled_job_to_its_end(
    set_up, gcs, airport_file, tmp_path, monkeypatch
):
    python, uv = tmp_path / "worker/bin/python", (sys.executable, "-m", "uv", "--quiet")
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "worker"], check=True)
    absent = set_up(
        lambda *words: subprocess.run(
            [*uv, "pip", "install", "--python", python, *words], cwd=tmp_path, check=True
        ),
        tmp_path,
    )
    upload(gcs, airport_file.parent, "in")
    plan = plan_run(["gs://bucket/in"], "gs://bucket/out", load_options(report=True))
    options = job.checked_options(plan)
    monkeypatch.setattr(job, "runner_of", lambda _: "remote")
    graph = job.build(plan, options).to_runner_api(
        default_environment=job.beam.transforms.environments.EmbeddedPythonEnvironment()
    )
    with plan.begun():
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(
            [python, "-P", "-c", RUN_GRAPH, *absent],
            input=graph.SerializeToString(),
            env=environment,
            check=True,
        )
    assert plan.folder.required_run().totals.aircraft == 22
    assert b"22 aircraft" in gcs.files.cat_file("bucket/out/report.html")
    shutil.rmtree(tmp_path / "worker")
