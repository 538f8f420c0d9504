"""Requests a second over HTTP: firetower beside its peers."""

import contextlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

from bench.load import CLIENTS, CORES, Result, get_process_cpu_seconds, load_frames, run_load
from harness import Server, get_memory_mb, wait_until

ROUNDS, SECONDS = 5, 1
RUNTIMES = ("openvino", "onnxruntime")

# firetower's routes, and the networks that they are compared with, on the faster runtime.
COMPARISONS = [
    (["detect?model=ffdet-n", "detect?model=ffdet"], ["yolo26n-int8", "yolo26n_320-int8"]),
    (["detect?model=ffdet"], ["ffdet", "ffdet-int8"]),
    (["classify?model=afn"], ["afn", "afn-int8"]),
]


@dataclass
class Endpoint:
    urls: list
    processes: list


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def start_peer(name, directory, count=CORES):
    """Each process has a port of its own, so that the clients are spread evenly."""
    env = {**os.environ, "PEER": name, "OMP_NUM_THREADS": "1"}
    env["TMPDIR"] = directory
    env = {key: value for key, value in env.items() if not key.startswith("OPENBLAS_")}
    processes = {}
    try:
        for _ in range(count):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            command = [sys.executable, "-m", "uvicorn", "bench.peers:app", "--port", str(port)]
            processes[port] = subprocess.Popen(
                [*command, "--log-level", "error"], env=env, stdout=subprocess.DEVNULL
            )
        wait_until(lambda: all(map(is_listening, processes)))
        urls = [f"http://127.0.0.1:{port}/" for port in processes]
        yield Endpoint(urls, list(processes.values()))
    finally:
        for process in processes.values():
            process.terminate()
            process.wait()


def measure_round(server, frames):
    """Returns the result, and the server's CPU milliseconds for each request."""
    start_seconds = sum(map(get_process_cpu_seconds, server.processes))
    result = run_load(server.urls, frames, SECONDS)
    seconds = sum(map(get_process_cpu_seconds, server.processes)) - start_seconds
    return result, 1000 * seconds / len(result.milliseconds)


def measure_servers(servers, frames):
    """Interleaves them, so that system noise affects all equally. Returns rates and CPU times."""
    for server in servers.values():
        run_load(server.urls, frames, 0.5)
    rounds = [
        {name: measure_round(server, frames) for name, server in servers.items()}
        for _ in range(ROUNDS)
    ]
    rates, cpu_times = {}, {}
    print(f"{'':26}CPU ms | {CLIENTS} clients: rate, p50, p99, kernels | 1 client")
    for name, server in servers.items():
        results, cpu_samples = zip(*(measured[name] for measured in rounds), strict=True)
        rates[name] = statistics.median(result.rate for result in results)
        cpu_times[name] = statistics.median(cpu_samples)
        times = [t for result in results for t in result.milliseconds]
        run_load(server.urls, frames, 0.3, clients=1)
        print(
            f"{name:26}{cpu_times[name]:6.1f}",
            f"| {Result(rates[name], times, results[0].kernel_fraction)}",
            f"| {run_load(server.urls, frames, 0.7, clients=1)}",
        )
    return rates, cpu_times


def list_peers(network):
    return [f"{runtime}:{network}" for runtime in RUNTIMES]


def compare_with_peers(server, directory, frames, paths, networks):
    with contextlib.ExitStack() as stack:
        servers = {path: Endpoint([f"{server.url}/v1/{path}"], [server.process]) for path in paths}
        for network in networks:
            for name in list_peers(network):
                servers[name] = stack.enter_context(start_peer(name, directory))
        rates, cpu_times = measure_servers(servers, frames)
    for network in networks:
        fastest = max(list_peers(network), key=rates.get)
        min_cpu_time = min(cpu_times[name] for name in list_peers(network))
        for path in paths:
            print(
                f"{path} against {fastest}: {rates[path] / rates[fastest]:.2f} in throughput,",
                f"{min_cpu_time / cpu_times[path]:.2f} in CPU time",
            )
    print(flush=True)


def main():
    frames = load_frames(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        start = time.monotonic()
        with Server(directory) as server:
            ready_seconds = time.monotonic() - start
            for paths, networks in COMPARISONS:
                compare_with_peers(server, directory, frames, paths, networks)
            memory_mb = get_memory_mb([server.process], "VmHWM")
            print(f"firetower was ready in {ready_seconds:.2f} s, and peaked at {memory_mb:.0f} MB")


if __name__ == "__main__":
    main()
