"""Test frames and the HTTP load generator, shared by the benchmarks."""

import argparse
import http.client
import itertools
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse

import numpy as np

import synthetic
from harness import BUILD

NETWORK_DIRECTORY = BUILD / "peer-networks"
CORES = len(os.sched_getaffinity(0))
CLIENTS = 4 * CORES


def get_process_cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / 100


def get_cpu_seconds(server):
    return get_process_cpu_seconds(server.process)


def generate_frames():
    """Yields 1080p JPEGs with noise, so that their size matches a real camera's."""
    for seed in range(8):
        pixels = np.asarray(synthetic.draw_mixed_image(seed, (1920, 1080)).image)
        grainy = pixels + np.random.default_rng(seed).normal(0, 4, (1080, 1920, 1))
        yield synthetic.encode_image(
            synthetic.Image.fromarray(grainy.clip(0, 255).astype(np.uint8)), quality=85
        )


def load_frames(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("frames", nargs="*", type=Path, help="1080p JPEGs; generated if none")
    frames = [path.read_bytes() for path in parser.parse_args().frames] or list(generate_frames())
    size = statistics.mean(map(len, frames)) / 1000
    print(f"\n{description}\n{CORES} cores, {len(frames)} frames of {size:.0f} kB on average\n")
    return frames


@dataclass
class Result:
    rate: float
    milliseconds: list
    kernel_fraction: float  # of the time spent computing; 0 for a peer

    def percentile(self, percent):
        return np.percentile(self.milliseconds, percent)

    def __str__(self):
        fraction = f"{self.kernel_fraction:4.0%}" if self.kernel_fraction else "    "
        return (
            f"{self.rate:6.1f}/s {self.percentile(50):6.1f} {self.percentile(99):6.1f} {fraction}"
        )


def run_load(urls, frames, seconds, clients=CLIENTS, pause=0):
    start, stages = time.monotonic(), {"network": 0, "compiled": 1e-9}

    def run_client(index):
        url = urlparse(urls[index % len(urls)])
        connection = http.client.HTTPConnection(url.netloc)
        times = []
        for request_index in itertools.count(index):
            sent_at = time.monotonic()
            if sent_at > start + seconds:
                return times
            connection.request(
                "POST", f"{url.path}?{url.query}", frames[request_index % len(frames)]
            )
            response = connection.getresponse()
            assert response.status == 200, response.read()
            response.read()
            times.append(1000 * (time.monotonic() - sent_at))
            for entry in response.getheader("Server-Timing", "").split(", "):
                stage, _, duration = entry.partition(";dur=")
                if stage in stages:
                    stages[stage] += float(duration)
            time.sleep(pause)

    with ThreadPoolExecutor(clients) as pool:
        times = list(itertools.chain(*pool.map(run_client, range(clients))))
    rate = len(times) / (time.monotonic() - start)
    return Result(rate, times, stages["network"] / stages["compiled"])
