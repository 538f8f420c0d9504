"""Backups, migrations, idempotent submission and retention."""

import hashlib
import json
import lzma
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import synthetic
from camera_helpers import push_frame, raise_alert
from harness import BINARY, ROOT, SMALL_DETECTOR, wait_until

FIXTURES = ROOT / "tests" / "fixtures"
JOB = {"kind": "train", **SMALL_DETECTOR, "dataset": "boxes", "size": 64, "epochs": 1}


def start_with_database(start_server, tmp_path, server_index, content):
    """Starts the test's server `server_index` on a data directory with only this database."""
    (tmp_path / f"server{server_index}" / "data").mkdir(parents=True)
    (tmp_path / f"server{server_index}" / "data" / "firetower.db").write_bytes(content)
    return start_server()


def run_backup(server, path):
    command = [BINARY, "backup", "--data", server.data_directory, path]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_backup_of_a_busy_server_restores_completely(start_camera_server, start_server, tmp_path):
    server, file = start_camera_server(), tmp_path / "backup"
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(8, 2))
    server.run_job(**JOB)
    raise_alert(server, "ridge")
    list_paths = [
        "/v1/models",
        "/v1/jobs",
        "/v1/alerts",
        "/v1/cameras",
        "/v1/datasets/boxes/samples",
    ]
    with ThreadPoolExecutor(1) as pool:
        uploads = pool.map(
            lambda _: server.upload_dataset("busy", synthetic.make_yolo_dataset(30, 2)), range(8)
        )
        for _ in range(2):
            assert run_backup(server, file).returncode == 0
        assert len(list(uploads)) == 8
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "itself" in run_backup(server, server.data_directory / "firetower.db").stderr

    restored_server = start_with_database(start_server, tmp_path, 1, file.read_bytes())
    assert [restored_server.list_items(path) for path in list_paths] == [
        server.list_items(path) for path in list_paths
    ]
    for dataset in restored_server.list_items("/v1/datasets")[1:]:
        assert (
            len(restored_server.list_items(f"/v1/datasets/busy:{dataset['version']}/samples")) == 32
        )
    image = synthetic.draw_mixed_image(1).to_jpeg()
    assert restored_server.predict("detect", image) == server.predict("detect", image)


def add_new_fields(route, response):
    if route == "/v1/defaults":
        return response | {"camera": "ffdet-tower"}
    if not route.startswith("/v1/alerts"):
        return response
    added = {"view": None, "close_reason": None, "preceding_frames": []}
    return response | {"items": [alert | added for alert in response["items"]]}


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format-*.db.xz")), ids=lambda p: p.name)
def test_released_database_opens_intact(start_server, tmp_path, path):
    """Each database has a JSON file with the responses of the release that wrote it."""
    recorded = json.loads(path.with_name(path.name.replace("db.xz", "json")).read_text())
    server = start_with_database(start_server, tmp_path, 0, lzma.decompress(path.read_bytes()))
    for route, expected in recorded["json"].items():
        assert server.request_json("GET", route) == add_new_fields(route, expected)
    for route, digest in recorded["files"].items():
        assert hashlib.sha256(server.send_request("GET", route).content).hexdigest() == digest

    image = server.send_request("GET", recorded["image"]).content
    result = server.predict("detect", image, model="towers", min_score=0.001)
    assert result["fire_probability"] == pytest.approx(recorded["fire_probability"], abs=1e-3)
    assert result["detections"][0]["box"] == pytest.approx(recorded["best_box"], abs=0.5)
    server.request_json("POST", f"/v1/jobs/{recorded['cancelled_job']}/resume")
    server.wait_for_job(recorded["cancelled_job"])
    server.stop()
    with sqlite3.connect(server.data_directory / "firetower.db") as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []


def test_idempotency_key_creates_one_job(start_server):
    server, key = start_server("--workers", "0"), {"Idempotency-Key": "night 1"}
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))

    def submit_job(_):
        response = requests.post(
            f"{server.url}/v1/jobs", json=JOB, headers=key, proxies={"http": ""}
        )
        return response.status_code, response.json()["id"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(submit_job, range(8))) == {(202, 1)}
    assert "different" in server.expect_error(
        422, "POST", "/v1/jobs", json={**JOB, "seed": 1}, headers=key
    )
    assert (
        server.request_json("POST", "/v1/jobs", json=JOB, headers={"Idempotency-Key": "2"})["id"]
        == 2
    )
    for job in (1, 2):
        server.request_json("POST", f"/v1/jobs/{job}/cancel")
    server.request_json("DELETE", "/v1/datasets/boxes")
    server.stop()
    server.start()
    reordered = dict(reversed(JOB.items()))
    assert server.request_json("POST", "/v1/jobs", json=reordered, headers=key)["id"] == 1


def test_retention_deletes_the_oldest_records(start_camera_server):
    server = start_camera_server("--workers", "0")
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))
    for job in (1, 2, 3):
        server.submit_job(**JOB)
        run = server.request_json("POST", "/v1/runs", json={"worker": "test"})["id"]
        points = [{"step": step, "epoch": 1} for step in (1, 2)]
        server.request_json(
            "POST", f"/v1/runs/{run}/progress", json={"steps": points, "epochs": points}
        )
        server.request_json("PUT", f"/v1/runs/{run}/checkpoint?epoch=1&step=2", data=bytes(600_000))
        if job < 3:
            server.request_json("POST", f"/v1/jobs/{job}/cancel")
    for start in range(0, 400, 100):
        frame_hash = raise_alert(server, "ridge", start=start)["evidence"][1]["image"]
        push_frame(server, "ridge", start + 50)
    last = raise_alert(server, "valley")
    server.request_json("DELETE", "/v1/cameras/ridge")

    server.stop()
    server.flags += ("--keep-checkpoints-mb", "1", "--keep-frames-mb", "0", "--keep-records", "2")
    server.start()
    wait_until(
        lambda: [alert["id"] for alert in server.list_items("/v1/alerts")] == [4, last["id"]]
    )
    assert [alert["evidence"] for alert in server.list_items("/v1/alerts")] == [[], []]
    server.expect_error(404, "GET", f"/v1/files/{frame_hash}")
    assert len(server.list_items("/v1/events")) == 2
    series = [server.request_json("GET", f"/v1/jobs/{job}/metrics") for job in (1, 2, 3)]
    assert [(len(metrics["steps"]), len(metrics["epochs"])) for metrics in series] == [
        (0, 2),
        (0, 2),
        (2, 2),
    ]
    for job in (1, 2):
        server.request_json("POST", f"/v1/jobs/{job}/resume")
    claims = [server.request_json("POST", "/v1/runs", json={"worker": "test"}) for _ in range(3)]
    assert [claim["has_checkpoint"] for claim in claims] == [False, True, True]
