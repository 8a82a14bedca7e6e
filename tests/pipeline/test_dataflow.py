"""The job that Dataflow would be sent, built offline."""

import json
import re
import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from apache_beam.internal.cloudpickle import cloudpickle
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator
from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner

from planespotter.pipeline import workers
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
    assert "https://console.cloud.google.com/dataflow/jobs" in result.stdout


@pytest.mark.parametrize(
    ("state", "said", "status"), [("RUNNING", "still going", 4), ("FAILED", "died", 1)]
)
@pytest.mark.usefixtures("jobs")
def test_status_asks_dataflow_whether_the_job_is_alive(
    web, tmp_path, monkeypatch, state, said, status
):
    # Beam refuses an endpoint with a port.
    monkeypatch.setattr(PipelineOptionsValidator, "validate_endpoint_url", lambda *_: True)
    listed = tmp_path / "v1b3/projects/some-project/locations/us-central1/jobs"
    listed.parent.mkdir(parents=True)
    listed.write_text(
        json.dumps(
            {"jobs": [{"id": "job-7", "createTime": "1", "currentState": f"JOB_STATE_{state}"}]}
        )
    )
    launched = command("detect", *SCENE, *CLOUD, f"--dataflow_endpoint={web.url}")
    assert launched.exit_code == 0, launched.stderr
    result = command("status", "gs://bucket/out")
    assert (result.exit_code, said in result.stdout, "us-central1/job-7" in result.stdout) == (
        status,
        True,
        True,
    )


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


def test_a_worker_that_differs_from_the_launcher_is_refused(monkeypatch):
    check, own = workers.identity_check(), workers.identity()
    assert check(b"scene") == b"scene"
    for name in own:
        monkeypatch.setattr(workers, "identity", lambda name=name: own | {name: "older"})
        with pytest.raises(RuntimeError, match=f"{name} is older there"):
            check(b"scene")
    sent = cloudpickle.dumps(check)
    monkeypatch.setitem(sys.modules, "planespotter.pipeline.workers", None)
    with pytest.raises(RuntimeError, match="an earlier release"):
        cloudpickle.loads(sent)(b"scene")


def test_the_nightly_script_can_run_twice_and_grants_no_writes_to_the_imagery(tmp_path):
    """Its two tools are stand-ins here, which record their arguments and remember what exists."""
    (tmp_path / "docker").write_text(f'#!/bin/sh\necho "docker $*" >> {tmp_path}/log\n')
    (tmp_path / "gcloud").write_text(
        f'#!/bin/sh\necho "$*" >> {tmp_path}/log\ncase "$*" in\n'
        '*"describe roles/"*) echo "dataflow.workItems.lease;storage.objects.create";;\n'
        f'*" describe "*) test -e {tmp_path}/deployed;;\n'
        f'*" create "*) test ! -e {tmp_path}/deployed;;\nesac\n'
    )
    (tmp_path / "git").write_text("#!/bin/sh\necho abc\n")
    for tool in tmp_path.iterdir():
        tool.chmod(0o755)
    settings = {
        "PROJECT": "p",
        "REGION": "r",
        "IMAGERY": "images",
        "WORK": "work",
        "GPU": "nvidia-l4",
    }
    for _ in range(2):
        subprocess.run(
            [DEPLOY / "nightly.sh"],
            env=settings | {"PATH": f"{tmp_path}:/usr/bin:/bin"},
            check=True,
        )
        (tmp_path / "deployed").touch()
    log = (tmp_path / "log").read_text()
    assert "--permissions dataflow.workItems.lease\n" in log
    assert "--role roles/dataflow.worker" not in log
    assert set(re.findall(r"gs://images .*--role (.*)", log)) == {"roles/storage.objectViewer"}
    launch = json.loads(log.rpartition("--message-body ")[2])["launchParameter"]["parameters"]
    assert (launch["gpu"], launch["sdk_container_image"][-7:]) == ("nvidia-l4", "abc-gpu")
    assert "planespotter:abc --sdk-language" in log


def test_the_image_has_the_pinned_beam():
    assert f"_sdk:{version('apache-beam')} " in (DEPLOY / "Dockerfile").read_text()
