"""1,000 polled cameras on loopback, each with a 1080p frame every 30 s."""

import itertools
import tempfile
import time
from collections import Counter, defaultdict

from bench.load import CORES, get_cpu_seconds, load_frames
from harness import Server, get_memory_mb
from mocks import MockHttpServer

CAMERAS, INTERVAL, SECONDS = 1000, 30, 75


def main():
    frames, polls, request_counts = load_frames(__doc__), defaultdict(list), Counter()

    def serve_snapshot(request):
        """Never repeats a camera's previous image, which the server would skip."""
        polls[request.path].append(time.monotonic())
        request_counts[request.path] += 1
        return 200, {}, frames[(hash(request.path) + request_counts[request.path]) % len(frames)]

    with (
        tempfile.TemporaryDirectory() as directory,
        MockHttpServer() as mock_http_server,
        Server(directory, "--allow-net", "127.0.0.1") as server,
    ):
        mock_http_server.routes = {f"/{index}": serve_snapshot for index in range(CAMERAS)}
        for index in range(CAMERAS):
            settings = {"url": f"{mock_http_server.url}/{index}", "interval_seconds": INTERVAL}
            settings["model"] = "ffdet-n"
            server.request_json("PUT", f"/v1/cameras/{index}", json=settings)
        server.stop()
        server.start()  # measures the steady state, not camera creation
        polls.clear()
        before = sum(camera["frames"] for camera in server.list_items("/v1/cameras", limit=1000))
        start_cpu_seconds = get_cpu_seconds(server)
        time.sleep(SECONDS)
        cpu_fraction = (get_cpu_seconds(server) - start_cpu_seconds) / SECONDS / CORES
        fetched = sum(map(len, polls.values()))
        cameras = server.list_items("/v1/cameras", limit=1000)
        done = sum(camera["frames"] for camera in cameras) - before
        gaps = [b - a for times in polls.values() for a, b in itertools.pairwise(times)]
        print(f"{done} frames done of {fetched} fetched and {CAMERAS * SECONDS // INTERVAL} due")
        print(f"{sum(camera['status'] == 'ok' for camera in cameras)} cameras are ok")
        print(f"the longest gap between a camera's polls: {max(gaps):.2f} s")
        peak_mb = get_memory_mb([server.process], "VmHWM")
        print(f"{cpu_fraction:.0%} of the cores; {peak_mb:.0f} MB at the peak")


if __name__ == "__main__":
    main()
