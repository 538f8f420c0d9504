"""The safe defaults. Everything here talks only to servers that the test started on loopback."""

import socket
import sqlite3
import stat
import subprocess
from urllib.parse import urlparse

import pytest

import synthetic
from harness import BINARY

IMAGE = synthetic.draw_mixed_image(0).to_jpeg()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example:8080"},
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_host_and_origin_are_rejected_without_a_token(server, headers):
    server.expect_error(403, "GET", "/v1/models", headers=headers)
    assert server.send_request("GET", "/healthz", headers=headers).ok


def test_local_host_and_origin_are_accepted(server):
    assert server.send_request("GET", "/v1/models", headers={"Origin": server.url}).ok
    for host in ("localhost:8080", "[::1]:8080"):
        assert server.send_request("GET", "/v1/models", headers={"Host": host}).ok


def test_non_loopback_listener_generates_and_requires_a_token(start_server):
    server = start_server("--listen", "0.0.0.0:0")
    token_file = server.data_directory / "token"
    token = token_file.read_text()
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    assert token not in server.log_path.read_text()
    for authorization in (None, "Bearer ", f"Bearer {token[:-1]}", token):
        server.expect_error(
            401, "POST", "/v1/detect", data=IMAGE, headers={"Authorization": authorization}
        )
    assert server.send_request("GET", "/readyz").ok

    server.stop()
    server.start()
    server.session.headers["Authorization"] = f"Bearer {token}"
    server.upload_dataset("set", synthetic.make_class_dataset(6, 3))
    server.run_job(architecture="afn", dataset="set", backbone="ghost", size=64, epochs=1)


def test_private_addresses_are_blocked_by_default(server, mock_http_server):
    mock_http_server.routes["/a.jpg"] = IMAGE
    for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
        url = f"http://camera:hunter2@{host}:{mock_http_server.server_port}/a.jpg"
        detail = server.expect_error(403, "POST", "/v1/detect", json={"url": url})
        assert "--allow-net" in detail
        assert "hunter2" not in detail
    assert mock_http_server.requested_paths == []


def test_address_policy_applies_to_each_redirect(start_server, mock_http_server):
    server = start_server("--allow-net", "127.0.0.1/32", "--max-image-mb", "1")
    mock_http_server.routes |= {
        "/a.jpg": IMAGE,
        "/moved": mock_http_server.url + "/a.jpg",
        "/away": f"http://127.0.0.2:{mock_http_server.server_port}/a.jpg",
        "/huge": IMAGE + bytes(1_000_000),
    }
    for path in ("/a.jpg", "/moved"):
        result = server.request_json(
            "POST", "/v1/classify", json={"url": mock_http_server.url + path}
        )
        assert result == server.predict("classify", IMAGE)
    for status, path, expected_message in [
        (403, "/away", "not public"),
        (413, "/huge", "1 MB"),
        (502, "/x", "404"),
    ]:
        assert expected_message in server.expect_error(
            status, "POST", "/v1/classify", json={"url": mock_http_server.url + path}
        )


def test_oversized_body_is_rejected_with_the_limit_name(start_server):
    server = start_server(env={"FIRETOWER_MAX_IMAGE_MB": "1"})
    for body in (IMAGE + bytes(1_000_000), bytes(3_000_000), iter([bytes(100_000)] * 30)):
        assert "1 MB (--max-image-mb)" in server.expect_error(413, "POST", "/v1/detect", data=body)
    assert "--max-json-mb" in server.expect_error(413, "POST", "/v1/jobs", data=b" " * 1_000_001)

    address = urlparse(server.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as client:
        client.sendall(
            b"PUT /v1/datasets/oversized HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Length: 51000000000\r\nExpect: 100-continue\r\n\r\n"
        )
        assert client.recv(100).startswith(b"HTTP/1.1 413")


def get_startup_error(*flags):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1
    return result.stderr


def test_locked_or_newer_data_directory_is_rejected(start_server):
    server = start_server()
    assert "another firetower" in get_startup_error("--data", server.data_directory)
    server.stop()
    with sqlite3.connect(server.data_directory / "firetower.db") as db:
        db.execute("PRAGMA user_version = 999")
    assert "newer firetower" in get_startup_error("--data", server.data_directory)


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--engine", "fast"], "compiled or torch"),
        (["--device", "cuda:99"], "no cuda:99"),
        (["--allow-net", "lan"], "not a network"),
        (["--listen", "8080"], "--listen must be"),
    ],
)
def test_invalid_flags_are_rejected(tmp_path, flags, expected_message):
    assert expected_message in get_startup_error("--data", tmp_path, *flags)
