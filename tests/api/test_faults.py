"""Worker failures, full disks, and model changes under load."""

import os
import resource
import shlex
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

import synthetic
from camera_helpers import LEFT, push_frame, raise_alert
from harness import BINARY, SANITIZED, build_tar, get_child_pids, has_exited, wait_until

IMAGE = synthetic.draw_mixed_image(0).to_jpeg()
ENDLESS_JOB = {"architecture": "ffdet", "dataset": "boxes", "backbone": "ghost", "size": 64}
ENDLESS_JOB |= {"epochs": 100000, "batch_size": 4}
UNLIMITED = resource.RLIM_INFINITY


def upload_boxes(server):
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(8, 2))
    return server


def wait_for_run(server, job, run_number):
    return wait_until(lambda: server.get_job(job)["runs"][run_number - 1 :])[0]


def test_stopped_worker_is_replaced_and_its_run_is_rejected(start_server):
    server = upload_boxes(start_server("--worker-timeout", "2"))
    job = server.submit_job(**ENDLESS_JOB)
    stale = wait_for_run(server, job, 1)["id"]
    (worker,) = get_child_pids(server.process.pid)
    os.kill(worker, signal.SIGSTOP)
    wait_for_run(server, job, 2)
    assert has_exited(worker)
    assert "went silent" in server.get_job(job)["runs"][0]["error"]
    run = f"/v1/runs/{stale}"
    server.expect_error(409, "PUT", f"{run}/checkpoint?epoch=1&step=1", data=b"stale")
    server.expect_error(409, "PUT", f"{run}/model", data=server.get_weights("ffdet"))
    server.expect_error(409, "POST", f"{run}/finish", json={"state": "failed"})


def test_hung_worker_is_ended_by_its_watchdog(start_server, mock_http_server):
    mock_http_server.routes["/timm/resnet18.a1_in1k/resolve/main/model.safetensors"] = (
        mock_http_server.hang
    )
    server = upload_boxes(
        start_server("--worker-timeout", "1", env={"HF_ENDPOINT": mock_http_server.url})
    )
    job = server.submit_job(**{**ENDLESS_JOB, "backbone": "timm/resnet18.a1_in1k"})
    wait_for_run(server, job, 2)
    first = server.get_job(job)["runs"][0]
    assert (first["state"], "hung" in first["error"]) == ("crashed", True)
    mock_http_server.closing.set()


def test_job_fails_after_three_worker_timeouts(start_server):
    server = upload_boxes(start_server("--workers", "0", "--worker-timeout", "1"))
    job = server.submit_job(**ENDLESS_JOB)
    for name in ("far", "server", "local-1"):
        assert (
            server.request_json("POST", "/v1/runs?wait=30", json={"worker": name})["job_id"] == job
        )
    ended = server.get_job(job, wait=30)
    assert (ended["state"], "went silent" in ended["error"]) == ("failed", True)


@pytest.mark.skipif(SANITIZED, reason="sanitizers map more memory than any limit allows")
def test_worker_out_of_memory_fails_only_its_job(start_server):
    server = upload_boxes(start_server())
    limit = 1_500_000_000  # which its workers inherit
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (limit, UNLIMITED))
    job = server.get_job(
        server.submit_job(**{**ENDLESS_JOB, "size": 2048, "batch_size": 8}), wait=200
    )
    assert [run["state"] for run in job["runs"]] == ["crashed"] * 3
    assert (job["state"], "lower 'batch_size'" in job["error"]) == ("failed", True)
    assert server.predict("detect", IMAGE)["model"] == "ffdet:1"


def test_failed_writes_return_507_until_the_limit_is_lifted(start_camera_server):
    server = upload_boxes(start_camera_server())
    server.request_json("PUT", "/v1/cameras/ridge", json={})
    result = server.predict("detect", IMAGE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (8192, UNLIMITED))
    for method, path, options in [
        ("PUT", "/v1/datasets/more", {"data": build_tar(synthetic.make_yolo_dataset(8, 2))}),
        ("POST", "/v1/jobs", {"json": {"kind": "train", **ENDLESS_JOB}}),
        ("POST", "/v1/cameras/ridge/frames", {"data": IMAGE}),
        ("DELETE", "/v1/datasets/boxes", {}),
    ]:
        for _ in range(10):  # more than the server has connections
            server.expect_error(507, method, path, **options)
    assert server.predict("detect", IMAGE) == result
    assert server.predict("detect", IMAGE, model="ffdet-n")["model"] == "ffdet-n:1"

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))
    server.upload_dataset("more", synthetic.make_yolo_dataset(8, 2))
    assert [item["name"] for item in server.list_items("/v1/datasets")] == ["boxes", "more"]
    assert server.list_items("/v1/jobs") == []


def make_mount_namespace_wrapper(setup):
    """Returns a command prefix that runs the shell command `setup` in a new mount namespace."""
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        pytest.skip("user namespaces are unavailable")
    return [*unshare, "sh", "-c", f'{setup} && exec "$@"', "sh"]


def test_low_disk_space_rejects_uploads_before_alerts(start_camera_server, tmp_path):
    data = shlex.quote(str(tmp_path / "server0" / "data"))
    wrapper = make_mount_namespace_wrapper(
        f"mkdir {data} && mount -t tmpfs -o size=300m disk {data}"
    )
    server = start_camera_server("--reserve-mb", "20", wrapper=wrapper)
    filler = Path(f"/proc/{server.process.pid}/root{server.data_directory}/filler")
    archive = build_tar(synthetic.make_yolo_dataset(8, 2))

    def set_free_bytes(size):
        disk = os.statvfs(filler.parent)
        with filler.open("ab") as file:
            os.posix_fallocate(file.fileno(), file.tell(), disk.f_bavail * disk.f_frsize - size)

    set_free_bytes(10_000_000)
    assert "disk is full" in server.expect_error(507, "PUT", "/v1/datasets/set", data=archive)
    assert raise_alert(server, "ridge")["evidence"] == []
    set_free_bytes(0)
    assert server.predict("classify", IMAGE)["model"] == "afn:1"
    assert server.send_request("GET", "/readyz").ok

    filler.unlink()
    assert server.request_json("PUT", "/v1/datasets/set", data=archive)["version"] == 1
    assert len(push_frame(server, "ridge", 3, LEFT)[0]["evidence"]) == 1


def test_read_only_data_directory_is_rejected_at_startup(tmp_path):
    directory = shlex.quote(str(tmp_path))
    command = [
        *make_mount_namespace_wrapper(f"mount -t tmpfs -o ro disk {directory}"),
        BINARY,
        "serve",
    ]
    command += ["--listen", "127.0.0.1:0", "--data", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (result.returncode, "Read-only file system" in result.stderr) == (1, True)


def test_promotion_and_deletion_under_load_fail_no_request(start_camera_server, blob_weights):
    server = start_camera_server()
    files = [blob_weights, server.get_weights("ffdet")]
    expected = [server.predict("detect", IMAGE, model=name) for name in ("blobs", "ffdet")]
    done, responses = threading.Event(), []

    def run_client():
        with requests.Session() as session:
            session.trust_env = False
            while not done.is_set():
                responses.append(session.post(f"{server.url}/v1/detect", data=IMAGE))

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(run_client) for _ in range(4)]
        try:
            for version in range(2, 14):
                server.request_json("PUT", "/v1/models/blobs", data=files[1 - version % 2])
                server.request_json("POST", "/v1/models/blobs/promote", json={"version": version})
                server.request_json("DELETE", f"/v1/models/blobs:{version - 1}")
        finally:
            done.set()
        assert [future.result() for future in clients] == [None] * 4
    assert {response.status_code for response in responses} == {200}
    results = [response.json() for response in responses]
    assert len({result["model"] for result in results}) > 2
    for result in results:
        version = int(result["model"].split(":")[1])
        assert result == {**expected[1 - version % 2], "model": result["model"]}


def test_sigterm_completes_requests_and_checkpoints_training(start_server):
    server = upload_boxes(start_server())
    job = server.submit_job(**ENDLESS_JOB)
    wait_until(lambda: server.get_job(job)["progress"]["epoch"] > 2)
    with server.open_socket() as run_client:
        head = f"POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(IMAGE)}\r\n"
        run_client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert run_client.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        wait_until(lambda: not get_child_pids(server.process.pid))
        run_client.sendall(IMAGE)
        assert run_client.recv(100).startswith(b"HTTP/1.1 200")
    assert server.process.wait(60) == 0
    server.start()
    assert wait_for_run(server, job, 2)["first_epoch"] > 2
