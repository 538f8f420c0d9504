import base64
import hashlib
import os

import pytest

import contract
import synthetic
from browser import chromium, open_console  # noqa: F401 (fixtures)
from harness import BINARY, SMALL_DETECTOR, Server, build_tar
from mocks import MockHttpServer

# Many tests need int8 or deterministic results, which only the CPU has. See test_devices.py.
os.environ.setdefault("FIRETOWER_DEVICE", "cpu")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by the tests that need no flags. Each test must use unique resource names."""
    with Server(
        tmp_path_factory.mktemp("server"), on_response=contract.validate_response
    ) as instance:
        yield instance


@pytest.fixture
def start_server(tmp_path):
    """Returns a function that starts a server with the given flags, for this test only."""
    servers = []

    def start(*flags, **options):
        directory = tmp_path / f"server{len(servers)}"
        directory.mkdir(exist_ok=True)
        servers.append(Server(directory, *flags, on_response=contract.validate_response, **options))
        return servers[-1]

    yield start
    for instance in servers:
        instance.__exit__()


@pytest.fixture
def mock_http_server():
    with MockHttpServer() as mock:
        yield mock


@pytest.fixture(scope="session")
def blob_weights(server, pytestconfig):
    """The weights of a detector trained on the synthetic images, which `server` has as `blobs`.

    Training takes a minute, so pytest's cache keeps them until the binary or the job changes.
    """
    archive = build_tar(synthetic.make_yolo_dataset(192, 32))
    options = {**SMALL_DETECTOR, "size": 128, "epochs": 22, "tasks": ["detection"]}
    key = hashlib.sha256(BINARY.read_bytes() + archive + repr(options).encode()).hexdigest()
    if cached := pytestconfig.cache.get("firetower/blob_weights", {}).get(key):
        weights = base64.b64decode(cached)
        server.request_json("PUT", "/v1/models/blobs", data=weights)
        return weights
    server.request_json("PUT", "/v1/datasets/blobs", data=archive)
    job = server.run_job(dataset="blobs", model="blobs", **options)
    assert job["result"]["metrics"]["ap50"] > 0.95
    weights = server.get_weights("blobs")
    pytestconfig.cache.set("firetower/blob_weights", {key: base64.b64encode(weights).decode()})
    return weights


@pytest.fixture
def start_camera_server(start_server, blob_weights):
    """Like start_server, with the blob detector as the default and loopback URLs allowed."""

    def start(*flags, **options):
        instance = start_server("--allow-net", "127.0.0.0/8", *flags, **options)
        instance.request_json("PUT", "/v1/models/blobs", data=blob_weights)
        for task in ("detect", "camera"):
            instance.request_json("PUT", f"/v1/defaults/{task}", json={"model": "blobs"})
        return instance

    return start
