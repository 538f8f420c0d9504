"""Kills the server and its worker at random moments, then checks that nothing was lost."""

import argparse
import contextlib
import itertools
import os
import random
import signal
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
import safetensors.numpy

import synthetic
from camera_helpers import format_timestamp
from harness import Server, build_tar, get_child_pids, get_memory_mb, has_exited, wait_until
from mocks import MockHttpServer
from soak_cameras import CameraLedger, install_detector

JOB = {"kind": "train", "architecture": "ffdet", "dataset": "boxes", "backbone": "ghost"}
JOB |= {"size": 64, "batch_size": 4, "epochs": 12, "seed": 3, "checkpoint_seconds": 0.1}
# It sees something in every frame, so that each has evidence to store.
CAMERA = {"size": 64, "min_score": 0, "confirm_frames": 1, "frozen_frames": 100000}
IMAGES = [synthetic.draw_mixed_image(seed).to_jpeg() for seed in range(8)]
ARCHIVE = build_tar(synthetic.make_yolo_dataset(10, 2))


class Ledger:
    """Sends requests, and remembers what the server acknowledged."""

    def __init__(self, server):
        self.server, self.turns, self.done = server, itertools.count(), threading.Event()
        self.model = server.get_weights("stylizer")
        self.acknowledged = {kind: [] for kind in ("dataset", "model", "frame", "alert")}
        self.statuses = Counter()

    def request(self, session, turn):
        """One in ten writes."""
        url, image = self.server.url, IMAGES[turn % len(IMAGES)]
        if turn % 200 == 0:
            return "dataset", session.put(f"{url}/v1/datasets/set", data=ARCHIVE)
        if turn % 1000 == 1:
            return "model", session.put(f"{url}/v1/models/copy", data=self.model)
        if turn % 10 == 2:
            return "frame", session.post(
                f"{url}/v1/cameras/ridge/frames?time={format_timestamp(turn // 10)}", image
            )
        return None, session.post(f"{url}/v1/detect?size=64", data=image)

    def run_client(self, keep_going, pause=0):
        with requests.Session() as session:
            session.trust_env = False
            while keep_going():
                time.sleep(pause)
                try:
                    kind, response = self.request(session, next(self.turns))
                except requests.RequestException:
                    time.sleep(0.05)
                    continue
                self.statuses[response.status_code] += 1
                if kind and response.ok:
                    self.acknowledged[kind].append(response.json().get("version"))
                    self.acknowledged["alert"] += [
                        a["id"] for a in response.json().get("alerts", [])
                    ]


def ensure_job_is_running(server):
    """Three kills of its worker fail a job, which is then resumed."""
    job = server.list_items("/v1/jobs")[-1]
    if job["state"] == "failed":
        server.request_json("POST", f"/v1/jobs/{job['id']}/resume")
    elif job["state"] == "succeeded":
        server.request_json("POST", "/v1/jobs", json=JOB)


def kill_at_random(server, kills, cameras, has_jobs):
    chance, victims = random.Random(1), Counter()
    while victims.total() < kills:
        if has_jobs:
            ensure_job_is_running(server)
        cameras.wait_for_frames(chance.randint(0, 30))
        time.sleep(chance.uniform(0, 1.2))
        workers = get_child_pids(server.process.pid)
        if workers and chance.random() < 0.4:
            with contextlib.suppress(ProcessLookupError):
                os.kill(workers[0], signal.SIGKILL)
                victims["worker"] += 1
            continue
        server.stop(signal.SIGKILL)
        victims["server"] += 1
        wait_until(lambda workers=workers: all(map(has_exited, workers)), timeout=20)
        server.start()
    return victims


def read_tensors(server, job):
    loaded = safetensors.numpy.load(server.get_weights(job["result"]["model"]))
    return {name: values.tobytes() for name, values in loaded.items()}


def check_nothing_is_lost(server, ledger, received):
    acknowledged = {kind: set(values) for kind, values in ledger.acknowledged.items()}
    datasets = [
        item["version"] for item in server.list_items("/v1/datasets") if item["name"] == "set"
    ]
    assert acknowledged["dataset"] <= set(datasets)
    assert all(len(server.list_items(f"/v1/datasets/set:{v}/samples")) == 12 for v in datasets)
    models = [item["version"] for item in server.list_items("/v1/models") if item["name"] == "copy"]
    assert acknowledged["model"] <= set(models)
    assert all(server.get_weights(f"copy:{version}") == ledger.model for version in models)
    frames = len(ledger.acknowledged["frame"])
    assert server.request_json("GET", "/v1/cameras/ridge")["frames"] >= frames

    alerts = [alert["id"] for alert in server.list_items("/v1/alerts")]
    events = server.list_items("/v1/events")
    assert acknowledged["alert"] <= set(alerts)
    assert [event["data"]["id"] for event in events if event["type"] == "alert.opened"] == alerts
    wait_until(lambda: server.request_json("GET", "/v1/webhooks/1")["pending"] == 0)
    assert received == {
        item["message_id"] for item in server.list_items("/v1/webhooks/1/deliveries")
    }

    print(f"{len(datasets)} datasets, {len(models)} models, {frames} frames, {len(alerts)} alerts")


def check_jobs_are_reproducible(server, first_job_id):
    while (last := server.get_job(server.list_items("/v1/jobs")[-1]["id"], 300))[
        "state"
    ] != "succeeded":
        server.request_json("POST", f"/v1/jobs/{last['id']}/resume")
    undisturbed, *jobs = [job for job in server.list_items("/v1/jobs") if job["id"] >= first_job_id]
    assert all(read_tensors(server, job) == read_tensors(server, undisturbed) for job in jobs)
    runs = sum(len(job["runs"]) for job in jobs)
    print(f"{len(jobs)} jobs took {runs} runs, and ended with the weights of an undisturbed one")


def check_memory_is_flat(server, ledger, total):
    """In one process, over the second half of the requests or more."""
    start, sizes = ledger.statuses.total(), []
    length = max(total - start, total // 2)
    for tenth in range(1, 11):
        goal = start + length * tenth // 10
        with ThreadPoolExecutor(4) as pool:
            going = [lambda goal=goal: ledger.statuses.total() < goal] * 4
            list(pool.map(ledger.run_client, going))
        sizes.append(round(get_memory_mb([server.process])))
    print(f"resident after each tenth of {length} requests, MB: {sizes}")
    assert min(sizes[-3:]) < max(sizes[1:4]) * 1.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--requests", type=int, default=50_000)
    parser.add_argument("--detector", type=Path, help="its weights, to skip training one")
    parser.add_argument("--no-jobs", action="store_true", help="run no training jobs")
    options, received = parser.parse_args(), set()
    with (
        tempfile.TemporaryDirectory() as directory,
        MockHttpServer() as mock_http_server,
        Server(directory, "--allow-net", "127.0.0.1") as server,
    ):
        mock_http_server.routes["/"] = lambda hook: (
            received.add(hook.headers["webhook-id"]) or (200, {}, b"")
        )
        server.request_json("POST", "/v1/webhooks", json={"url": f"{mock_http_server.url}/"})
        server.request_json("PUT", "/v1/cameras/ridge", json=CAMERA)
        install_detector(server, options.detector)
        cameras = CameraLedger(server)
        if not options.no_jobs:
            server.upload_dataset("boxes", synthetic.make_yolo_dataset(16, 4))
            first_job = server.run_job(**JOB)
        ledger = Ledger(server)
        with ThreadPoolExecutor(2) as pool:
            client = pool.submit(ledger.run_client, lambda: not ledger.done.is_set(), 0.005)
            camera_client = pool.submit(cameras.run_episodes, ledger.done)
            try:
                victims = kill_at_random(server, options.kills, cameras, not options.no_jobs)
                print("killed:", dict(victims), flush=True)
            finally:
                ledger.done.set()
            client.result()
            camera_client.result()
        cameras.check_events()
        if not options.no_jobs:
            check_jobs_are_reproducible(server, first_job["id"])

        check_memory_is_flat(server, ledger, options.requests)
        print("replies:", dict(ledger.statuses))
        assert set(ledger.statuses) <= {200, 201}
        check_nothing_is_lost(server, ledger, received)
        assert server.stop() == 0
        with sqlite3.connect(server.data_directory / "firetower.db") as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        print("nothing was lost, and memory was flat")


if __name__ == "__main__":
    main()
