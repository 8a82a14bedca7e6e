import os

# Set before any cloud library loads, so that none probes the cloud metadata address.
os.environ |= {"NO_GCE_CHECK": "true", "CPL_GCE_SKIP": "YES", "NO_PROXY": "127.0.0.1"}
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true"}
# Two test processes share two cores, and threads that wait by spinning would only slow them.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

import threading
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from RangeHTTPServer import RangeRequestHandler

from planespotter.model import machine
from planespotter.model.folder import SHIPPED_MODEL
from planespotter.model.loading import load_detector
from planespotter.storage import stores
from planespotter.training.synthetic.airport import draw_airport, write_airport
from tests.kit import buckets

machine.configure_tensorflow()
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The tests that train go first, so that neither core is left waiting for them at the end."""
    items.sort(key=lambda item: "walkthrough" not in item.nodeid and "training" not in item.nodeid)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real imagery in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def detector():
    return load_detector(SHIPPED_MODEL)


@pytest.fixture(scope="session")
def airport():
    return draw_airport()


@pytest.fixture(scope="session")
def airport_file(airport, tmp_path_factory):
    file = tmp_path_factory.mktemp("airport") / "airport.tif"
    write_airport(airport, file)
    return file


@pytest.fixture
def web(tmp_path):
    """Serve `tmp_path` on loopback, with range reads. `requests` lists each path and range.

    Give a raster's address a query: rasterio holds the GIL while it asks for sidecars.
    """

    class Handler(RangeRequestHandler):
        def log_request(self, *_):
            server.requests.append((self.command, self.path, self.headers.get("Range")))

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def gcs(monkeypatch):
    """An empty gs://bucket, for this process and its children."""
    with buckets.serving() as proxy:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", proxy.url)
        proxy.files = stores.filesystem("gs://")
        yield proxy


@pytest.fixture
def s3(monkeypatch):
    """An empty s3://bucket on a real server, behind the same kind of proxy."""
    # Only here, since with keys in the environment rasterio starts boto3 in many of its calls.
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    with buckets.serving_s3() as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        proxy.files = stores.filesystem("s3://")
        proxy.files.mkdir(buckets.BUCKET)
        yield proxy
