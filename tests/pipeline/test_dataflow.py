"""The job that Dataflow would be sent, built offline."""

import json
import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner

from planespotter.pipeline.dataflow import source_archive
from tests.kit.scenes import command

DEPLOY = Path(__file__).parents[2] / "deploy"
CLOUD = [
    "--runner=DataflowRunner",
    "--project=some-project",
    "--region=us-central1",
    "--temp_location=gs://bucket/temp",
    "--dry_run=True",
    "--no_auth",
]
SCENE = ["gs://bucket/a.tif", "-o", "gs://bucket/out"]
ACCELERATOR = "beam:resources:accelerator:v1"


@pytest.fixture
def jobs(gcs, airport_file, monkeypatch):
    gcs.files.pipe_file("bucket/a.tif", airport_file.read_bytes())
    real, sent = DataflowRunner.run_pipeline, []

    def record(*given, **named):
        result = real(*given, **named)
        sent.append(result.job)
        return result

    monkeypatch.setattr(DataflowRunner, "run_pipeline", record)
    return sent


def test_the_job_carries_the_package_and_finishes_by_itself(jobs):
    result = command("detect", *SCENE, *CLOUD)
    assert (result.exit_code, "planespotter status gs://bucket/out" in result.stdout) == (0, True)
    graph = jobs[0].proto_pipeline.components
    assert "WriteResults" in {step.unique_name for step in graph.transforms.values()}
    assert b"planespotter-0.1.0.tar.gz" in b"".join(
        each.SerializeToString() for each in graph.environments.values()
    )
    assert not any(ACCELERATOR in each.resource_hints for each in graph.environments.values())
    assert command("status", "gs://bucket/out").exit_code == 4


def test_only_inference_asks_for_the_gpu(jobs):
    assert (
        command(
            "detect",
            *SCENE,
            *CLOUD,
            "--gpu",
            "nvidia-l4",
            "--sdk_container_image",
            "example/image:1",
        ).exit_code
        == 0
    )
    graph, options = jobs[0].proto_pipeline.components, jobs[0].options.get_all_options()
    hints = {
        step.unique_name: hint
        for step in graph.transforms.values()
        if step.environment_id
        and (hint := graph.environments[step.environment_id].resource_hints.get(ACCELERATOR))
    }
    assert hints == {"DetectBlocks/Inference": b"type:nvidia-l4;count:1;install-nvidia-driver"}
    assert "no_use_multiple_sdk_containers" in options["experiments"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([*SCENE, CLOUD[0]], "needs --project, --region, --temp_location"),
        ([__file__, *SCENE, *CLOUD], "cannot reach a local path"),
        ([*SCENE, *CLOUD, "--gpu", "nvidia-l4"], "needs --sdk_container_image"),
        ([*SCENE, *CLOUD, "--gpu", "L4", "--sdk_container_image", "image"], "such as nvidia-l4"),
        ([*SCENE, *CLOUD, "--model", "gs://bucket/none"], "cannot be read as a model"),
    ],
)
def test_options_are_checked_before_launch(jobs, words, cause):
    result = command("detect", *words)
    assert (result.exit_code, cause in result.stderr, jobs) == (2, True, [])


def test_the_template_makes_a_job_even_on_an_idle_night(jobs, monkeypatch):
    assert command("detect", *SCENE).exit_code == 0
    values = {
        "input": SCENE[0],
        "out": SCENE[2],
        "threshold": "0.6",
        "template_location": "gs://bucket/job",
    }
    declared = {
        each["name"] for each in json.loads((DEPLOY / "metadata.json").read_text())["parameters"]
    }
    assert {"input", "out", "threshold"} <= declared
    monkeypatch.setattr(
        sys,
        "argv",
        ["template.py", *(f"--{name}={value}" for name, value in values.items()), *CLOUD],
    )
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(DEPLOY / "template.py"))
    assert "WriteResults" in {
        step.unique_name for step in jobs[0].proto_pipeline.components.transforms.values()
    }


def test_the_archive_for_workers_builds_with_its_model(tmp_path):
    subprocess.run(
        ["tar", "xf", source_archive(tmp_path), "--strip-components=1"], cwd=tmp_path, check=True
    )
    subprocess.run([sys.executable, "setup.py", "-q", "build"], cwd=tmp_path, check=True)
    assert (tmp_path / "build/lib/planespotter/model/shipped/1/saved_model.pb").exists()


def test_the_image_has_the_pinned_beam():
    assert f"_sdk:{version('apache-beam')} " in (DEPLOY / "Dockerfile").read_text()
