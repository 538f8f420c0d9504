"""Metrics, logs and the command line."""

import json
import os
import pty
import re
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

import synthetic
from camera_helpers import raise_alert
from harness import BINARY

IMAGE = synthetic.draw_mixed_image(0).to_jpeg()


def test_metrics_parse_as_prometheus_text(start_camera_server):
    server = start_camera_server("--workers", "0")
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))
    server.submit_job(architecture="ffdet", dataset="boxes")
    raise_alert(server, "ridge")
    server.predict("detect", IMAGE)
    server.expect_error(404, "GET", '/v1/"odd"\n')
    families = text_string_to_metric_families(server.send_request("GET", "/metrics").text)
    values = {
        (sample.name.removeprefix("firetower_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }
    assert (
        values.items()
        >= {
            ("request_seconds_count", "200", "detect"): 1,
            ("request_seconds_bucket", "+Inf", "200", "pushFrame"): 3,
            ("request_seconds_count", "404", "none"): 1,
            ("stage_seconds_count", "network"): 4,
            ("queue_depth",): 0,
            ("jobs", "queued"): 1,
            ("jobs", "failed"): 0,
            ("cameras", "ok"): 1,
            ("cameras", "silent"): 0,
            ("alerts", "open"): 1,
        }.items()
    )
    assert values["stage_seconds_sum", "network"] > 0


def test_each_request_is_logged_as_json_with_its_id(start_server):
    server = start_server()
    responses = [
        server.send_request("POST", "/v1/detect", data=IMAGE),
        server.send_request("GET", "/v1/x?key=hunter2"),
    ]
    server.send_request("GET", "/healthz")
    entries = [json.loads(line) for line in server.log_path.read_text().splitlines()]
    assert [(e["request_id"], e["status"], e["message"]) for e in entries if "request_id" in e] == [
        (responses[0].headers["X-Request-Id"], 200, "POST /v1/detect"),
        (responses[1].headers["X-Request-Id"], 404, "GET /v1/x"),
    ]


def run_binary(*arguments, **options):
    return subprocess.run(
        [BINARY, *arguments], text=True, check=False, stdout=subprocess.PIPE, **options
    )


@pytest.mark.parametrize("command", ["serve", "worker", "detect", "replay", "health", "backup"])
def test_help_lists_each_command_and_its_flags(command):
    assert f"\n  {command} " in run_binary("--help").stdout
    result = run_binary(command, "--help", env={**os.environ, "FIRETOWER_TOKEN": "hunter2"})
    assert (result.returncode, "  --" in result.stdout, "hunter2" in result.stdout) == (
        0,
        True,
        False,
    )


def test_health_command_reports_readiness(start_server):
    server = start_server()
    flags = ["health", "--listen", server.url.removeprefix("http://")]
    assert run_binary(*flags).returncode == 0
    server.stop()
    assert run_binary(*flags).returncode == 1


@pytest.mark.parametrize("command", ["detect", "classify"])
def test_directory_input_matches_the_server_and_shows_progress_on_a_tty(server, tmp_path, command):
    (tmp_path / "a" / "b").mkdir(parents=True)
    paths = [tmp_path / "a" / name for name in [f"{i:02}.JPG" for i in range(20)] + ["b/last.jpg"]]
    for seed, path in enumerate(paths):
        path.write_bytes(synthetic.draw_mixed_image(seed).to_jpeg())
    (tmp_path / "a" / "00.txt").write_text("not an image")
    paths[3].write_bytes(IMAGE[:900])

    pty_master, pty_slave = pty.openpty()
    result = run_binary(command, "--threads", "1", tmp_path / "a", stderr=pty_slave)
    assert re.search(r"\] +\d+%, .* s left", os.read(pty_master, 9999).decode())
    assert "]" not in run_binary(command, "--threads", "1", tmp_path, stderr=subprocess.PIPE).stderr
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line.pop("file") for line in lines] == list(map(str, paths))
    assert (result.returncode, "truncated" in lines[3]["error"]) == (1, True)
    expected = server.predict(command, paths[-1].read_bytes())
    assert lines[-1] == {**expected, "model": expected["model"].removesuffix(":1")}
