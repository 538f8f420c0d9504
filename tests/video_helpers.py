"""Encodes test videos with the ffmpeg of the test environment."""

import subprocess
import sys
from pathlib import Path

TOOL_DIRECTORY = Path(sys.executable).parent
FFMPEG = [TOOL_DIRECTORY / "ffmpeg", "-nostdin", "-y", "-loglevel", "error"]


def run_ffmpeg(*arguments, stdin=None):
    subprocess.run([*FFMPEG, *map(str, arguments)], input=stdin, check=True)


def encode_video(path, images, codec="h264", frame_rate=10, gop_size=10, parameters="", flags=()):
    """Encodes equally sized Pillow `images` into the container that `path`'s extension names.

    `codec` is "h264" or "h265", `parameters` are x264's or x265's, and `flags` are ffmpeg's.
    """
    library = {"h264": "x264", "h265": "x265"}[codec]
    width, height = images[0].size
    fixed_gop = f"keyint={gop_size}:min-keyint={gop_size}:scenecut=0"
    quiet = ":log-level=error:pools=1:frame-threads=1" if codec == "h265" else ":threads=1"
    run_ffmpeg(
        *("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", frame_rate),
        *("-i", "-", "-c:v", f"lib{library}", "-preset", "veryfast", "-pix_fmt", "yuv420p"),
        *(f"-{library}-params", f"{fixed_gop}{quiet}:{parameters}", *flags, path),
        stdin=b"".join(image.tobytes() for image in images),
    )
    return path
