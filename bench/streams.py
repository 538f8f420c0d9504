"""50 H.264 1080p RTSP streams from MediaMTX on loopback, a frame from each every 30 s."""

import contextlib
import tempfile
import time
from pathlib import Path

from bench.load import CORES, load_frames
from harness import Server, get_child_pids
from rtsp_helpers import RtspServer
from video_helpers import run_ffmpeg

STREAMS, INTERVAL = 50, 30
SAMPLE_PERIOD = 0.25


def encode_clip(directory, frame):
    """Returns 14 s of `frame` with sensor noise: 25 frames/s, 4 Mbit/s, a keyframe every 2 s."""
    (directory / "frame.jpg").write_bytes(frame)
    run_ffmpeg(
        *("-framerate", 1, "-loop", 1, "-t", 14, "-i", directory / "frame.jpg"),
        *("-vf", "scale=1920:1080,format=yuv420p,noise=alls=8:allf=t,fps=25"),
        *("-c:v", "libx264", "-preset", "ultrafast", "-coder", "cabac", "-g", 50),
        *("-b:v", "4M", "-maxrate", "4M", "-bufsize", "8M", directory / "clip.mp4"),
    )
    return directory / "clip.mp4"


def get_tree_cpu_seconds(pid):
    """Includes the child processes that have exited."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17])) / 100


def read_kilobytes(path, field):
    return int(Path(path).read_text().split(f"\n{field}:")[1].split()[0])


def get_tree_memory_mb(pid):
    """The server's resident set, plus its decoders' proportional sets, which share FFmpeg."""
    kilobytes = read_kilobytes(f"/proc/{pid}/status", "VmRSS")
    with contextlib.suppress(OSError):  # a thread has just exited
        for child_pid in get_child_pids(pid):
            with contextlib.suppress(OSError, IndexError):
                kilobytes += read_kilobytes(f"/proc/{child_pid}/smaps_rollup", "Pss")
    return kilobytes * 1024 / 1e6


def measure_phase(server, title, seconds):
    pid, start, memory_samples = server.process.pid, time.monotonic(), []
    frames_before = [camera["frames"] for camera in server.list_items("/v1/cameras")]
    cpu_before = get_tree_cpu_seconds(pid)
    while time.monotonic() < start + seconds:
        memory_samples.append(get_tree_memory_mb(pid))
        time.sleep(SAMPLE_PERIOD)
    cpu_seconds = get_tree_cpu_seconds(pid) - cpu_before
    cameras = server.list_items("/v1/cameras")
    counts = [c["frames"] - before for c, before in zip(cameras, frames_before, strict=True)]
    print(f"{title}, {seconds} s:")
    print(f"  {sum(counts)} frames, {min(counts)} to {max(counts)} for each camera")
    print(f"  {sum(camera['status'] == 'ok' for camera in cameras)} cameras are ok")
    print(f"  {1000 * cpu_seconds / sum(counts):.0f} ms of CPU for each frame", end="; ")
    print(f"{cpu_seconds / seconds / CORES:.0%} of {CORES} cores")
    print(f"  peak memory: {max(memory_samples):.0f} MB")


def main():
    frame = load_frames(__doc__)[0]
    with (
        tempfile.TemporaryDirectory() as media_directory,
        tempfile.TemporaryDirectory() as server_directory,
        RtspServer(media_directory) as rtsp_server,
        Server(server_directory, "--allow-net", "127.0.0.1") as server,
    ):
        # One source makes all keyframes simultaneous, which is the worst case for memory.
        url = rtsp_server.publish("tower", encode_clip(Path(media_directory), frame))
        for index in range(STREAMS):
            settings = {"url": url, "interval_seconds": INTERVAL}
            server.request_json("PUT", f"/v1/cameras/{index}", json=settings)
        measure_phase(server, "after adding all cameras at once", INTERVAL + 5)
        measure_phase(server, "steady state", 2 * INTERVAL)


if __name__ == "__main__":
    main()
