"""`serve --upstream`."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import synthetic
from harness import BINARY, wait_until

IMAGE = synthetic.draw_mixed_image(1).to_jpeg()


def get_serving_version(replica, **params):
    """Returns the X-Model header, or the status code of a failed request."""
    response = requests.post(f"{replica.url}/v1/detect", IMAGE, params=params, proxies={"http": ""})
    return response.headers.get("X-Model", response.status_code)


def test_replica_matches_upstream_and_stores_nothing(start_server):
    upstream = start_server("--token", "sesame")
    replica = start_server("--upstream", upstream.url, "--token", "sesame")
    assert get_serving_version(replica) == 401
    for instance in (upstream, replica):
        instance.session.headers["Authorization"] = "Bearer sesame"
    for task in ("detect", "classify"):
        assert replica.predict(task, IMAGE) == upstream.predict(task, IMAGE)
    assert replica.request_json("GET", "/v2/models/ffdet-n/ready")["ready"]
    assert "queue_depth" in replica.send_request("GET", "/metrics").text
    assert "upstream" in replica.expect_error(421, "PUT", "/v1/datasets/a", data=b"a")
    assert "upstream" in replica.expect_error(421, "GET", "/v1/alerts")
    assert replica.stop() == 0
    assert not replica.data_directory.exists()


def test_replica_follows_model_changes_without_failing_requests(start_server):
    upstream = start_server()
    for _ in range(2):
        upstream.request_json("PUT", "/v1/models/towers", data=upstream.get_weights("ffdet"))
    replica = start_server("--upstream", upstream.url)
    assert (
        get_serving_version(replica, model="towers:1")
        == get_serving_version(replica, model="towers")
        == "towers:1"
    )

    def poll_until_version(version):
        versions = set()
        wait_until(lambda: versions.add(get_serving_version(replica)) or version in versions)
        return versions

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(poll_until_version, "towers:2") for _ in range(2)]
        upstream.request_json("PUT", "/v1/defaults/detect", json={"model": "towers"})
        poll_until_version("towers:1")
        upstream.request_json("POST", "/v1/models/towers/promote", json={"version": 2})
        upstream.request_json("DELETE", "/v1/models/towers:1")
        assert all(instance.result() <= {"ffdet:1", "towers:1", "towers:2"} for instance in clients)
    wait_until(lambda: get_serving_version(replica, model="towers") == "towers:2")
    wait_until(lambda: get_serving_version(replica, model="towers:1") == 404)


def test_replica_serves_while_upstream_is_down_and_resynchronizes(start_server):
    upstream = start_server()
    replica = start_server("--upstream", upstream.url)
    assert get_serving_version(replica, model="ffdet-n") == "ffdet-n:1"
    upstream.stop()
    wait_until(lambda: "serving cached models" in replica.log_path.read_text())
    assert (get_serving_version(replica), get_serving_version(replica, model="ffdet-n")) == (
        "ffdet:1",
        "ffdet-n:1",
    )
    assert get_serving_version(replica, model="never-seen") == 503

    upstream.flags += ("--listen", upstream.url.removeprefix("http://"))
    with ThreadPoolExecutor(1) as pool:
        new_replica = pool.submit(start_server, "--upstream", upstream.url)
        upstream.start()
        assert get_serving_version(new_replica.result()) == "ffdet:1"
    upstream.request_json("PUT", "/v1/defaults/detect", json={"model": "ffdet-n"})
    wait_until(lambda: get_serving_version(replica) == "ffdet-n:1")


@pytest.mark.parametrize("token", [[], ["--token", "wrong"]])
def test_replica_exits_when_upstream_rejects_its_token(start_server, token):
    upstream = start_server("--token", "sesame")
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--upstream", upstream.url, *token]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (result.returncode, "--token" in result.stderr) == (1, True)
