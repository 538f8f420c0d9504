"""The CPU time of one pushed 1080p frame, from its JPEG to stored alert state, on one core."""

import contextlib
import io
import statistics
import tempfile

import numpy as np
import requests
from PIL import Image

import synthetic
from bench.load import get_process_cpu_seconds, load_frames
from bench.serving import list_peers, start_peer
from camera_helpers import push_frame
from harness import Server

WARM_UP_FRAMES, ROUNDS, FRAMES_PER_ROUND = 6, 3, 20
MODELS = ("ffdet-tower", "ffdet", "ffdet-n")
PEERS = list_peers("yolo11s-int8")


def add_sensor_noise(frame, seed):
    """A fixed view needs one scene, and the server skips frames that repeat exactly."""
    pixels = np.asarray(Image.open(io.BytesIO(frame)).convert("RGB"))
    noisy = pixels + np.random.default_rng(seed).normal(0, 1.5, (*pixels.shape[:2], 1))
    return synthetic.encode_image(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), quality=80)


def measure_milliseconds(process, send_frame, frames, minutes):
    start_seconds = get_process_cpu_seconds(process)
    for minute in minutes:
        send_frame(minute, frames[minute])
    return (get_process_cpu_seconds(process) - start_seconds) * 1000 / len(minutes)


def create_camera(server, model):
    """Returns the process that does the work, and a function that sends it a frame."""
    server.request_json("PUT", f"/v1/cameras/{model}", json={"model": model})
    return server.process, lambda minute, frame: push_frame(server, model, minute, file=frame)


def connect_to_peer(peer_server):
    session = requests.Session()
    session.trust_env = False
    (process,), (url,) = peer_server.processes, peer_server.urls
    return process, lambda _, frame: session.post(url, data=frame).raise_for_status()


def main():
    scene = load_frames(__doc__)[0]
    frame_count = WARM_UP_FRAMES + ROUNDS * FRAMES_PER_ROUND
    frames = [add_sensor_noise(scene, seed) for seed in range(frame_count)]
    with contextlib.ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context(Server(directory, "--threads", "1"))
        targets = {model: create_camera(server, model) for model in MODELS}
        for name in PEERS:
            targets[name] = connect_to_peer(stack.enter_context(start_peer(name, directory, 1)))
        for target in targets.values():
            measure_milliseconds(*target, frames, range(WARM_UP_FRAMES))
        rounds = {name: [] for name in targets}
        for first in range(WARM_UP_FRAMES, frame_count, FRAMES_PER_ROUND):
            for name, target in targets.items():
                minutes = range(first, first + FRAMES_PER_ROUND)
                rounds[name].append(measure_milliseconds(*target, frames, minutes))
        for model in MODELS:
            assert server.request_json("GET", f"/v1/cameras/{model}")["status"] == "ok"

    milliseconds = {name: statistics.median(values) for name, values in rounds.items()}
    fastest_peer = min(milliseconds[name] for name in PEERS)
    for name, value in milliseconds.items():
        print(f"{name:26}{value:5.0f} ms a frame; {fastest_peer / value:5.2f} times the best peer")


if __name__ == "__main__":
    main()
