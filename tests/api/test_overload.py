"""Overload, stalled and disconnected clients, and input that exceeds a limit."""

import contextlib
import gzip
import json
import resource
import struct
import tarfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

import synthetic
from harness import SANITIZED, Server, build_tar, get_memory_mb, wait_until

IMAGE = synthetic.draw_mixed_image(0).to_jpeg()
FRAME = synthetic.draw_image(3, ["fire", "smoke"], (1920, 1080)).to_jpeg()


def test_tenfold_overload_is_shed_in_bounded_memory(start_server):
    server = start_server("--threads", "1", "--queue", "4")
    result = server.predict("classify", FRAME)
    before = get_memory_mb([server.process], "VmHWM")

    def post_frame(_):
        return requests.post(f"{server.url}/v1/classify", data=FRAME, proxies={"http": ""})

    with ThreadPoolExecutor(50) as clients:
        pending = clients.map(post_frame, range(500))
        assert all(server.send_request("GET", probe).ok for probe in ["/healthz", "/readyz"] * 10)
        responses = list(pending)
    assert {response.status_code for response in responses} == {200, 503}
    assert all(r.json() == result if r.ok else r.headers["Retry-After"] for r in responses)
    assert SANITIZED or get_memory_mb([server.process], "VmHWM") < before + 100


@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"GET /v1/mod",
        b"POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n1",
    ],
    ids=["no data", "partial headers", "partial body"],
)
def test_stalled_clients_do_not_block_others(start_server, start):
    server = start_server("--max-connections", "20")
    with contextlib.ExitStack() as stalled:
        for _ in range(200):
            stalled.enter_context(server.open_socket()).sendall(start)
        assert server.send_request("GET", "/healthz").ok
        assert server.predict("detect", IMAGE)["model"] == "ffdet:1"


def test_stalled_large_uploads_do_not_block_frames(start_server):
    server = start_server("--max-image-mb", "8")
    head = b"POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8000000\r\n\r\n"
    with contextlib.ExitStack() as stalled:
        for _ in range(20):
            stalled.enter_context(server.open_socket()).sendall(head + bytes(7_900_000))
        assert server.predict("detect", FRAME)["model"] == "ffdet:1"
        assert SANITIZED or get_memory_mb([server.process], "VmHWM") < 400


@pytest.mark.parametrize("suffix", ["?wait=3600", "/events"])
def test_long_polls_are_bounded_and_released_on_disconnect(start_server, suffix):
    server = start_server("--workers", "0")
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))
    job = server.submit_job(architecture="ffdet", dataset="boxes")
    request = f"GET /v1/jobs/{job}{suffix} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

    def get_long_poll_status():
        return server.send_request("GET", f"/v1/jobs/{job}?wait=0.01").status_code

    with contextlib.ExitStack() as waiting:
        for _ in range(220):
            waiting.enter_context(server.open_socket()).sendall(request)
        wait_until(lambda: get_long_poll_status() == 503)
        assert server.get_job(job)["state"] == "queued"
        assert server.predict("detect", IMAGE)["model"] == "ffdet:1"
    wait_until(lambda: get_long_poll_status() == 200, timeout=30)


@pytest.fixture(scope="module")
def limited_server(tmp_path_factory):
    """The kernel ends this server if it exceeds the limits of set_resource_limits()."""
    limits = ["--max-archive-gb", "1", "--max-archive-entries", "20000", "--threads", "2"]
    with Server(tmp_path_factory.mktemp("capped"), *limits) as server:
        server.upload_dataset("warm", synthetic.make_yolo_dataset(2, 2))
        yield server


def set_resource_limits(server):
    pid = server.process.pid
    cpu_seconds = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) // 100
    resource.prlimit(pid, resource.RLIMIT_CPU, (cpu_seconds + (60 if SANITIZED else 5), -1))
    if not SANITIZED:
        data_limit = int(get_memory_mb([server.process], "VmData") * 1e6) + 200_000_000
        resource.prlimit(pid, resource.RLIMIT_DATA, (data_limit, -1))


def make_oversized_png():
    def make_chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = make_chunk(b"IHDR", struct.pack(">IIBBBBB", 60000, 60000, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + make_chunk(b"IDAT", zlib.compress(bytes(9999)))


def make_oversized_jpeg():
    size = IMAGE.index(b"\xff\xc0") + 5
    return IMAGE[:size] + struct.pack(">HH", 60000, 60000) + IMAGE[size + 4 :]


def make_oversized_archive():
    entry = tarfile.TarInfo("a.jpg")
    entry.size = 5_000_000_000
    return gzip.compress(entry.tobuf()) + gzip.compress(bytes(10_000_000)) * 500


def make_million_entry_archive():
    return gzip.compress(tarfile.TarInfo("a.txt").tobuf() * 1000) * 1000


def make_labeled_archive(name, text):
    return build_tar({"a.jpg": IMAGE, "classes.txt": "fire", name: text})


BOX = {"label": "fire", "box": {"x_min": 1, "y_min": 1, "x_max": 9, "y_max": 9}}
ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
BILLION_LAUGHS = (
    f'<!DOCTYPE annotation [<!ENTITY e0 "ha">{ENTITIES}]><annotation>&e10;</annotation>'
)
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))
DETECT, UPLOAD = ("POST", "/v1/detect"), ("PUT", "/v1/datasets/past")
OVER_LIMIT_CASES = {
    "png pixels": (DETECT, make_oversized_png, "--max-megapixels"),
    "jpeg pixels": (DETECT, make_oversized_jpeg, "--max-megapixels"),
    "pixels in an archive": (
        UPLOAD,
        lambda: build_tar({"a.png": make_oversized_png()}),
        "--max-megapixels",
    ),
    "archive size": (UPLOAD, make_oversized_archive, "--max-archive-gb"),
    "archive entries": (UPLOAD, make_million_entry_archive, "--max-archive-entries"),
    "json depth": (("POST", "/v1/jobs"), lambda: "[" * 900_000, "depth"),
    "json depth in an image": (DETECT, lambda: '{"url":' + "[" * 900_000, "depth"),
    "json width in an image": (DETECT, lambda: '{"url":[' + "[]," * 20_000_000, "--max-json-mb"),
    "label json depth": (
        UPLOAD,
        lambda: make_labeled_archive("a.json", '{"shapes":' + "[" * 10**6),
        "a.json",
    ),
    "xml depth": (
        UPLOAD,
        lambda: make_labeled_archive("a.xml", "<annotation>" + "<a>" * 10**6),
        "a.xml",
    ),
    "xml entities": (UPLOAD, lambda: make_labeled_archive("a.xml", BILLION_LAUGHS), "a.xml"),
    "yaml depth": (
        UPLOAD,
        lambda: make_labeled_archive("data.yaml", "names: " + "[" * 10**6),
        "data.yaml",
    ),
    "yaml aliases": (
        UPLOAD,
        lambda: make_labeled_archive("data.yaml", ALIASES + "names: *a12"),
        "data.yaml",
    ),
    "boxes": (UPLOAD, lambda: make_labeled_archive("a.txt", "0 .5 .5 .1 .1\n" * 10**6), "10000"),
    "boxes of a sample": (
        ("POST", "/v1/datasets/warm/samples"),
        lambda: json.dumps({"base64": "", "boxes": [BOX] * 10001}),
        "10000",
    ),
}


@pytest.mark.parametrize("case", OVER_LIMIT_CASES)
def test_over_limit_input_is_rejected_within_resource_limits(limited_server, case):
    (method, path), make_body, expected_message = OVER_LIMIT_CASES[case]
    body = make_body()
    set_resource_limits(limited_server)
    response = limited_server.send_request(method, path, data=body)
    assert response.status_code in (400, 413), response.text[:300]
    assert expected_message in response.json()["detail"]
    assert [item["name"] for item in limited_server.list_items("/v1/datasets")] == ["warm"]
