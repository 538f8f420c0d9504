"""Kills a replica and disconnects a worker during a job, in real containers under load."""

import os
import secrets
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

import synthetic
from harness import ROOT, build_tar, wait_until

PROJECT, TOKEN = "firetower-cluster-test", secrets.token_hex()
COMPOSE = ["compose", "-p", PROJECT, "-f", ROOT / "docker" / "cluster" / "compose.yaml"]
JOB = {"kind": "train", "from": "ffdet-n", "dataset": "boxes", "model": "towers"}
JOB |= {"size": 64, "batch_size": 4, "epochs": 25, "checkpoint_seconds": 0.5}


def run_docker(*arguments):
    env = {"FIRETOWER_TOKEN": TOKEN, "FIRETOWER_WORKER_TIMEOUT": "8"}
    env |= {"FIRETOWER_PUBLISH": "127.0.0.1:"}
    return subprocess.check_output(["docker", *arguments], env=os.environ | env, text=True).strip()


def send_request(method, url, **options):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return requests.request(method, url, headers=headers, proxies={"http": ""}, **options)


def predict_until(done, url):
    image, statuses = synthetic.draw_mixed_image(0).to_jpeg(), Counter()
    while not done.wait(0.1):
        statuses[send_request("POST", f"{url}/v1/detect", data=image, timeout=30).status_code] += 1
    return statuses


def inject_faults(url):
    send_request(
        "PUT", f"{url}/v1/datasets/boxes", data=build_tar(synthetic.make_yolo_dataset(16, 4))
    )
    assert send_request("POST", f"{url}/v1/jobs", json=JOB).ok
    wait_until(lambda: send_request("GET", f"{url}/v1/jobs/1").json()["progress"]["epoch"] > 5)
    # A worker's name is its hostname, which is its container id.
    worker = send_request("GET", f"{url}/v1/jobs/1").json()["runs"][0]["worker"]
    run_docker("network", "disconnect", f"{PROJECT}_default", worker)
    run_docker("kill", run_docker(*COMPOSE, "ps", "-q", "replica").split()[0])

    job = send_request("GET", f"{url}/v1/jobs/1?wait=300").json()
    print("runs:", [(run["worker"], run["state"], run["first_epoch"]) for run in job["runs"]])
    assert job["state"] == "succeeded"
    assert job["runs"][-1]["worker"] != worker
    assert job["runs"][-1]["first_epoch"] > 1
    time.sleep(1)
    response = send_request(
        "POST", f"{url}/v1/detect?model=towers", data=synthetic.draw_mixed_image(1).to_jpeg()
    )
    assert response.json()["model"] == "towers:1"


def main():
    done = threading.Event()
    try:
        run_docker(*COMPOSE, "up", "--detach")
        url = f"http://{run_docker(*COMPOSE, 'port', 'proxy', '8080')}"
        time.sleep(1)
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(predict_until, done, url) for _ in range(4)]
            try:
                inject_faults(url)
            finally:
                done.set()
        statuses = sum((client.result() for client in clients), Counter())
        print("replies:", dict(statuses))
        assert set(statuses) == {200}
    finally:
        run_docker(*COMPOSE, "down", "--volumes", "--timeout", "2")


if __name__ == "__main__":
    main()
