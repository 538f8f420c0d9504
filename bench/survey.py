"""`firetower survey` against SAHI and Ultralytics, and its memory over 10,000 photos.

A baseline runs YOLO26n with random weights, at the input size of firetower's model, in one
single-threaded process for each core. Its time leaves out its startup; firetower's does not.
"""

import argparse
import functools
import multiprocessing
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import scenes
from bench.load import CORES
from harness import BINARY, ROOT, Server
from synthetic import encode_image
from video_helpers import run_ffmpeg

MEDIA_DIRECTORY = ROOT / ".env" / "bench" / "survey"
MODELS = ("ffdet-n", "ffdet")
PHOTO_SIZE, PHOTOS_PER_CORE, TILE_OVERLAP = (5472, 3648), 3, 0.2
FRAME_RATE, VIDEO_SECONDS = 30, 21
# In frames. The first is survey's default, and also the interval between keyframes.
STRIDES = (30, 7)
PHOTO_COUNTS = (1000, 10_000)


def link_copies(source, directory, count):
    directory.mkdir()
    paths = [directory / f"{index:05}{source.suffix}" for index in range(count)]
    for path in paths:
        path.symlink_to(source)
    return paths


def create_media():
    """A photo of a forest with one flame, and a 1080p flight across it. They are kept."""
    photo, video = MEDIA_DIRECTORY / "photo.jpg", MEDIA_DIRECTORY / "video.mp4"
    if not video.exists():
        MEDIA_DIRECTORY.mkdir(exist_ok=True)
        forest = scenes.draw_flame(scenes.draw_forest(0, PHOTO_SIZE), (3100, 700, 3200, 800))
        grain = np.random.default_rng(0).integers(-4, 5, (*PHOTO_SIZE[::-1], 1), np.int16)
        grainy = (np.asarray(forest) + grain).clip(0, 255).astype(np.uint8)
        Image.fromarray(grainy).save(photo, quality=92)
        unfinished = video.with_name("unfinished.mp4")
        run_ffmpeg(
            *("-framerate", FRAME_RATE, "-i", photo, "-t", 3),
            *("-vf", "format=yuv420p,loop=-1:1,crop=1920:1080:1200+8*n:2*n"),
            *("-c:v", "libx264", "-preset", "superfast", "-bf", 0, "-g", 30, "-b:v", "20M"),
            unfinished,
        )
        run_ffmpeg("-stream_loop", -1, "-i", unfinished, "-t", VIDEO_SECONDS, "-c", "copy", video)
        unfinished.unlink()
    return photo, video


@functools.cache
def get_input_sizes():
    with tempfile.TemporaryDirectory() as directory, Server(directory) as server:
        return {name: server.request_json("GET", f"/v1/models/{name}")["size"] for name in MODELS}


def load_baseline(size):
    import cv2
    import torch
    from ultralytics import YOLO

    model = YOLO("yolo26n.yaml")
    model.predict(np.zeros((size, size, 3), np.uint8), imgsz=size, verbose=False)
    torch.set_num_threads(1)  # its first prediction resets the thread count
    cv2.setNumThreads(0)
    return model


def read_clocks():
    """Every duration here is such a pair: elapsed seconds, and CPU seconds."""
    return np.array([time.monotonic(), time.process_time()])


def time_sahi(barrier, paths, size, tile):
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model=load_baseline(size), image_size=size, device="cpu"
    )
    barrier.wait()
    start = read_clocks()
    for path in paths:
        get_sliced_prediction(str(path), model, tile, tile, TILE_OVERLAP, TILE_OVERLAP, verbose=0)
    return read_clocks() - start


def time_ultralytics(barrier, paths, size, stride):
    model = load_baseline(size)
    barrier.wait()
    start = read_clocks()
    for path in paths:
        results = model.predict(path, imgsz=size, vid_stride=stride, stream=True, verbose=False)
        assert sum(1 for _ in results) >= FRAME_RATE * VIDEO_SECONDS // stride - 1
    return read_clocks() - start


@functools.cache
def get_process_pool():
    """One for all baselines, since importing PyTorch takes seconds."""
    return ProcessPoolExecutor(CORES)


def time_baseline(function, paths, *arguments):
    with multiprocessing.Manager() as manager:
        barrier = manager.Barrier(CORES)
        futures = [
            get_process_pool().submit(function, barrier, paths[index::CORES], *arguments)
            for index in range(CORES)
        ]
        elapsed, cpu = np.transpose([future.result() for future in futures])
        return np.array([elapsed.max(), cpu.sum()])


def run_survey(directory, *flags):
    """Returns its duration, and its peak memory in MB."""
    command = [BINARY, "survey", directory, "--output", f"{directory}-output", *map(str, flags)]
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} ended with wait status {status}"
    seconds = np.array([time.monotonic() - start, usage.ru_utime + usage.ru_stime])
    return seconds, usage.ru_maxrss * 1024 / 1e6


def print_comparison(title, unit, count, seconds, baseline_seconds):
    speedup, cpu_speedup = baseline_seconds / seconds
    print(
        f"{title:36}{count / seconds[0]:6.2f} {unit}/s; baseline {count / baseline_seconds[0]:6.2f}"
        f"; {speedup:.2f}x, and {cpu_speedup:.2f}x in CPU time"
    )


def benchmark_photos(directory):
    paths = link_copies(create_media()[0], directory / "photos", PHOTOS_PER_CORE * CORES)
    for model, size in get_input_sizes().items():
        tile = max(2 * size, 640)  # what survey chooses
        seconds, _ = run_survey(directory / "photos", "--model", model)
        baseline_seconds = time_baseline(time_sahi, paths, size, tile)
        title = f"{model} at {size}, tiles of {tile}"
        print_comparison(title, "photos", len(paths), seconds, baseline_seconds)


def benchmark_video(directory):
    paths = link_copies(create_media()[1], directory / "videos", CORES)
    for model, size in get_input_sizes().items():
        for stride in STRIDES:
            flags = ("--model", model, "--stride", stride / FRAME_RATE)
            seconds, _ = run_survey(directory / "videos", *flags)
            baseline_seconds = time_baseline(time_ultralytics, paths, size, stride)
            title = f"{model} at {size}, one frame in {stride}"
            frame_count = len(paths) * FRAME_RATE * VIDEO_SECONDS / stride
            print_comparison(title, "frames", frame_count, seconds, baseline_seconds)


def benchmark_memory(directory):
    """Each photo has a flame and no position, so each is a finding of its own."""
    photo = directory / "small.jpg"
    forest = scenes.draw_forest(0, (416, 128))
    photo.write_bytes(encode_image(scenes.draw_flame(forest, (150, 10, 260, 120))))
    for count in PHOTO_COUNTS:
        link_copies(photo, directory / str(count), count)
        _, megabytes = run_survey(directory / str(count), "--model", "ffdet-n")
        geojson = (directory / f"{count}-output" / "detections.geojson").read_text()
        print(
            f"{count} photos, {geojson.count('"Feature"')} findings: {megabytes:.0f} MB at the peak"
        )


def main():
    parts = {"photos": benchmark_photos, "video": benchmark_video, "memory": benchmark_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_known_args()[0].only  # `make bench` passes frames to every benchmark
    print(f"\n{__doc__}\n{CORES} cores\n")
    with tempfile.TemporaryDirectory() as directory:
        for name in [only] if only else parts:
            parts[name](Path(directory))


if __name__ == "__main__":
    main()
