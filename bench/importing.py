"""Seconds and memory to import a YOLO set, beside Ultralytics' scan of the same files."""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import synthetic
from harness import Server, get_memory_mb

SCAN = """
import sys, time
from ultralytics.data.dataset import YOLODataset
start = time.monotonic()
found = YOLODataset(sys.argv[1], data={"names": {0: "fire", 1: "smoke"}}, augment=False)
print(len(found), time.monotonic() - start)
"""


def write_dataset(directory, count, size):
    """Writes `count` distinct files from 200 images by varying a JPEG comment."""
    images = [synthetic.draw_mixed_image(seed, size) for seed in range(200)]
    files = [(image.to_jpeg(), image.format_yolo_rows()) for image in images]
    for kind in ("images", "labels"):
        (directory / kind / "train").mkdir(parents=True)
    (directory / "data.yaml").write_text("names: [fire, smoke]\n")
    for index in range(count):
        jpeg, rows = files[index % len(files)]
        unique = jpeg[:2] + b"\xff\xfe\0\x0a" + b"%08d" % index + jpeg[2:]
        (directory / "images" / "train" / f"{index}.jpg").write_bytes(unique)
        (directory / "labels" / "train" / f"{index}.txt").write_text(rows)


def time_import(directory, count):
    archive = directory / "set.tar"
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(directory / "set", "set")
    os.sync()
    with Server(directory) as server:
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # resets the peak
        before, start = get_memory_mb([server.process]), time.monotonic()
        command = ["curl", "-sf", "--noproxy", "*", "-T", archive, f"{server.url}/v1/datasets/set"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        assert server.request_json("GET", "/v1/datasets/set")["images"] == count
        return seconds, get_memory_mb([server.process], "VmHWM") - before


def time_scan(directory, count):
    env = {**os.environ, "YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(directory)}
    command = [sys.executable, "-c", SCAN, directory / "set" / "images" / "train"]
    output = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    image_count, seconds = output.split()[-2:]
    assert int(image_count) == count
    return float(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(320, 240), help="of each image")
    options, _ = parser.parse_known_args()  # ignores the other benchmarks' frame arguments
    times = []
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            write_dataset(directory / "set", count, tuple(options.size))
            seconds, added_mb = time_import(directory, count)
            scan = time_scan(directory, count)
        times.append(seconds)
        print(
            f"import {count:7} images: {seconds:5.1f} s and {added_mb:.0f} MB more memory; "
            f"Ultralytics' scan: {scan:5.1f} s; ratio {scan / seconds:.2f} (target 1)",
            flush=True,
        )
    print(f"ten times the images take {times[1] / times[0]:.1f} times as long (target 12 at most)")


if __name__ == "__main__":
    main()
