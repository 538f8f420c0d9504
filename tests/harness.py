"""Runs the real binary as a server, for the tests and the benchmark."""

import io
import os
import re
import signal
import socket
import subprocess
import tarfile
import time
from pathlib import Path
from urllib.parse import urlparse

import requests

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
BINARY = BUILD / "firetower"
SANITIZED = BUILD.name != "build"

# The fastest starter to fine-tune, for tests that do not depend on the detector.
SMALL_DETECTOR = {"architecture": "ffdet", "from": "ffdet-n"}


def build_tar(files, mode="w"):
    """Returns a tar archive of `files`, a dict of path to bytes or text."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.05)
    return result


def get_child_pids(pid):
    child_lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in child_lists for child in path.read_text().split()]


def has_exited(pid):
    try:
        return "\tZ (zombie)" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def get_memory_mb(processes, field="VmRSS"):
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes]
    return sum(int(status.split(f"{field}:")[1].split()[0]) for status in statuses) * 1024 / 1e6


class Server:
    def __init__(self, directory, *flags, env=None, on_response=None, wrapper=()):
        self.directory = Path(directory)
        self.data_directory = self.directory / "data"
        self.log_path = self.directory / "log"
        self.flags, self.wrapper = flags, wrapper
        # No test may depend on the real hub, so HF_ENDPOINT defaults to a closed port.
        self.env = {**os.environ, "HF_ENDPOINT": "http://127.0.0.1:1", **(env or {})}
        self.session = requests.Session()
        self.session.trust_env = False
        if on_response:
            self.session.hooks["response"].append(on_response)
        self.start()

    def start(self):
        command = [
            BINARY,
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--data",
            self.data_directory,
            *self.flags,
        ]
        self.log_path.touch()
        self.log_offset = self.log_path.stat().st_size
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen([*self.wrapper, *command], stderr=log, env=self.env)
        self.url = wait_until(self._read_url_from_log)

    def _read_url_from_log(self):
        assert self.process.poll() is None, self.log_path.read_text()
        match = re.search(r'listening at (\S+?)"', self.log_path.read_text()[self.log_offset :])
        return match and match[1]

    def stop(self, signal_number=signal.SIGTERM):
        self.session.close()
        self.process.send_signal(signal_number)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()
        assert not re.search("Sanitizer|runtime error:", self.log_path.read_text()), (
            self.log_path.read_text()
        )

    def send_request(self, method, path, **options):
        return self.session.request(method, self.url + path, timeout=900, **options)

    def request_json(self, method, path, **options):
        """Asserts a successful status and returns the parsed body."""
        response = self.send_request(method, path, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def expect_error(self, status, method, path, **options):
        """Asserts a problem response with `status` and returns its `detail`."""
        response = self.send_request(method, path, **options)
        assert response.status_code == status, response.text
        assert response.headers["Content-Type"] == "application/problem+json"
        return response.json()["detail"]

    def upload_dataset(self, name, files):
        return self.request_json("PUT", f"/v1/datasets/{name}", data=build_tar(files))

    def predict(self, task, image, **params):
        return self.request_json("POST", f"/v1/{task}", data=image, params=params)

    def submit_job(self, kind="train", **options):
        return self.request_json("POST", "/v1/jobs", json={"kind": kind, **options})["id"]

    def get_job(self, job_id, wait=0):
        return self.request_json("GET", f"/v1/jobs/{job_id}", params={"wait": wait})

    def wait_for_job(self, job_id):
        job = self.get_job(job_id, wait=800)
        assert job["state"] == "succeeded", job
        return job

    def run_job(self, kind="train", **options):
        return self.wait_for_job(self.submit_job(kind, **options))

    def get_weights(self, model):
        response = self.send_request("GET", f"/v1/models/{model}/weights")
        assert response.ok, response.text
        return response.content

    def list_items(self, path, **params):
        """Returns the items of every page of a paginated list."""
        items, cursor = [], None
        while True:
            page = self.request_json("GET", path, params={**params, "cursor": cursor})
            items += page["items"]
            if not (cursor := page["next"]):
                return items

    def open_socket(self):
        address = urlparse(self.url)
        return socket.create_connection((address.hostname, address.port), timeout=30)
