"""A real scheduler with two worker processes, on loopback."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import planespotter
from tests.kit.scenes import process, rows, wide_scene


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


@pytest.mark.parametrize("kill", [False, True])
def test_results_equal_the_local_runs(client, airport, airport_file, tmp_path, kill):
    archive, out = tmp_path / "in", tmp_path / "out"
    for number in range(2):
        wide_scene(archive / f"wide{number}.tif", airport, blocks=4)
        shutil.copy(airport_file, archive / f"small{number}.tif")
    (archive / "bad.tif").touch()
    workers = client.run(os.getpid)
    with ThreadPoolExecutor() as pool:
        flags = "--runner", "DaskRunner", "--dask_client_address", client.scheduler.address
        job = pool.submit(process, "detect", archive, "-o", out, *flags, capture_output=True)
        while kill and not (list(out.glob("parts/*/*.blocks/*.npz")) or job.done()):
            time.sleep(0.01)
        if kill:
            assert not job.done()
            os.kill(next(iter(workers.values())), signal.SIGKILL)
    assert job.result().returncode == 3, job.result().stderr
    with pytest.warns(planespotter.SceneWarning):
        planespotter.detect(archive, tmp_path / "local")
    for name in ("aircraft", "scenes"):
        assert rows(out, name).equals(rows(tmp_path / "local", name))
