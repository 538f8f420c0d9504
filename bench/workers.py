"""Server load from remote workers, simulated with a real job's reports and checkpoints."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import requests

import synthetic
from bench.load import CORES, get_cpu_seconds
from harness import Server

WORKERS, SECONDS, CHECKPOINT_SECONDS, CHECKPOINT_BYTES = 50, 30, 120, 100_000_000
STEP = {"epoch": 1, "learning_rate": 0.001} | {f"loss_{term}": 0.123456 for term in range(8)}


def simulate_worker(server, index):
    """Sends two reports a second, of two steps each. Returns the run URL and latencies."""
    session, latencies = requests.Session(), []
    session.trust_env = False
    claim = {"worker": str(index), "device": "cpu"}
    run = f"{server.url}/v1/runs/{session.post(f'{server.url}/v1/runs', json=claim).json()['id']}"
    for report_index in range(2 * SECONDS):
        steps = [{"step": 2 * report_index + step, **STEP} for step in (1, 2)]
        start = time.monotonic()
        session.post(f"{run}/progress", json={"steps": steps, "epochs": []}).raise_for_status()
        latencies.append(time.monotonic() - start)
        time.sleep(max(0, 0.5 - latencies[-1]))
    return run, latencies


def main():
    print(f"\n{__doc__}\n")
    with tempfile.TemporaryDirectory() as directory, Server(directory, "--workers", "0") as server:
        server.upload_dataset("boxes", synthetic.make_yolo_dataset(8, 4))
        for _ in range(WORKERS):
            server.submit_job(architecture="ffdet", dataset="boxes")
        start_cpu_seconds = get_cpu_seconds(server)
        with ThreadPoolExecutor(WORKERS) as pool:
            results = list(pool.map(lambda index: simulate_worker(server, index), range(WORKERS)))
        cpu_fraction = (get_cpu_seconds(server) - start_cpu_seconds) / SECONDS / CORES
        longest = max(latency for _, latencies in results for latency in latencies)
        print(f"{WORKERS} workers' reports: {cpu_fraction:.1%} of the cores")
        print(f"the slowest report took {longest:.2f} s")

        times = []
        for run, _ in results[:7]:
            file, start = os.urandom(CHECKPOINT_BYTES), time.monotonic()
            path = f"{run.removeprefix(server.url)}/checkpoint?epoch=1&step={4 * SECONDS}"
            server.request_json("PUT", path, data=file)
            times.append(time.monotonic() - start)
        median_seconds = statistics.median(times)
        print(f"a checkpoint of {CHECKPOINT_BYTES / 1e6:.0f} MB takes {median_seconds:.2f} s")
        print(
            f"so {CHECKPOINT_SECONDS / median_seconds:.0f} workers would store them without a pause"
        )


if __name__ == "__main__":
    main()
