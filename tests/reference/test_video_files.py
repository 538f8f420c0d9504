"""Reading video files: times, strides, colors, rotation and damage."""

import json
import random
import subprocess

import numpy as np
import pytest
from PIL import Image

from harness import BUILD
from video_helpers import encode_video, run_ffmpeg

START_CODE = b"\0\0\1"


def read_videos(stride_seconds, *paths):
    command = [BUILD / "video_probe", str(stride_seconds), *paths]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def get_values(video, key):
    return [frame[key] for frame in video["frames"]]


def draw_panning_images(count, size=(200, 136)):
    noise = np.random.default_rng(0).integers(0, 256, (size[1] // 4, size[0] // 2, 3), np.uint8)
    scene = Image.fromarray(noise).resize((2 * size[0], size[1]), Image.BICUBIC)
    return [scene.crop((3 * i, 0, 3 * i + size[0], size[1])) for i in range(count)]


@pytest.mark.parametrize(
    ("name", "codec", "parameters"),
    [
        ("a.mp4", "h264", ""),
        ("a.mkv", "h264", "open-gop=1:b-adapt=0"),
        ("a.ts", "h264", "interlaced=1"),
        ("a.avi", "h264", "bframes=0"),
        ("a.h264", "h264", ""),
        ("a.mov", "h265", "open-gop=1:b-adapt=0"),
    ],
)
def test_a_stride_selects_its_first_keyframe_or_else_its_first_frame(
    tmp_path, name, codec, parameters
):
    path = encode_video(tmp_path / name, draw_panning_images(55), codec, parameters=parameters)
    [full] = read_videos(0, path)
    assert get_values(full, "seconds") == pytest.approx([i / 10 for i in range(55)])
    assert len(set(get_values(full, "checksum"))) == 55
    assert (full["error"], full["damaged_count"]) == (None, 0)
    # Without presentation times, a keyframe's time is unknown until all before it are decoded.
    keyframes = [] if path.suffix in (".h264", ".avi") else range(0, 55, 10)
    for step in (3, 7, 19, 22):
        indices = [
            next((index for index in keyframes if start <= index < start + step), start)
            for start in range(0, 55, step)
        ]
        expected = {**full, "frames": [full["frames"][index] for index in indices]}
        assert read_videos(step / 10, path) == [expected]


def test_colors_follow_the_videos_matrix_range_and_depth(tmp_path):
    orange = (250, 130, 20)
    variants = [
        (),
        ("-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"),
        ("-vf", "scale=out_range=pc", "-color_range", "pc"),
        ("-pix_fmt", "yuv420p10le"),
    ]
    images = [Image.new("RGB", (64, 48), orange)]
    paths = [encode_video(tmp_path / f"{i}.mp4", images, flags=f) for i, f in enumerate(variants)]
    for video in read_videos(0, *paths):
        assert get_values(video, "top_left") == [pytest.approx(orange, abs=4)]


def test_a_rotated_video_is_upright(tmp_path):
    image = Image.new("RGB", (64, 48))
    image.paste((255, 255, 255), (32, 0, 64, 24))  # the top right quarter
    stored, rotated = encode_video(tmp_path / "a.mp4", [image]), tmp_path / "rotated.mp4"
    run_ffmpeg("-display_rotation", 90, "-i", stored, "-c", "copy", rotated)  # counterclockwise
    [[frame]] = [video["frames"] for video in read_videos(0, rotated)]
    assert frame["size"] == [48, 64]
    assert min(frame["top_left"]) > 240


def test_concatenated_recordings_are_all_read(tmp_path):
    path = encode_video(tmp_path / "a.ts", draw_panning_images(20))
    path.write_bytes(path.read_bytes() * 2)
    assert get_values(read_videos(1, path)[0], "seconds") == pytest.approx([0, 1, 2, 3])


def test_unreadable_files_have_errors_that_name_the_cause(tmp_path):
    whole = encode_video(tmp_path / "whole.mkv", draw_panning_images(50))
    (tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "playlist.mp4").write_text("ffconcat version 1.0\nfile whole.mkv\n")
    encode_video(tmp_path / "large.mp4", [Image.new("RGB", (2048, 1536))])
    run_ffmpeg("-f", "lavfi", "-i", "sine=duration=0.1", tmp_path / "audio.mp4")
    expected = {
        "cut.mkv": "truncated at",
        "empty.mp4": "not an MP4",
        "playlist.mp4": "not an MP4",
        "missing.mp4": "No such file",
        "large.mp4": "--max-megapixels",
        "audio.mp4": "no video stream",
    }
    videos = read_videos(0, *(tmp_path / name for name in expected))
    for video, message in zip(videos, expected.values(), strict=True):
        assert message in video["error"]
    assert len(videos[0]["frames"]) > 10


def damage_slice(stream, codec, kind, generator):
    """Returns an Annex B `stream` with one of its larger slices dropped, truncated or spliced."""
    units = stream.split(START_CODE)
    is_slice = (lambda unit: unit[0] & 31 <= 5) if codec == "h264" else (lambda unit: unit[0] < 64)
    index = generator.choice([i for i, u in enumerate(units) if len(u) > 150 and is_slice(u)])
    unit = units[index]
    cut = generator.randrange(20, len(unit) - 60)
    replacements = {"drop": [], "truncate": [unit[:cut]], "splice": [unit[:cut] + unit[cut + 30 :]]}
    return START_CODE.join(units[:index] + replacements[kind] + units[index + 1 :])


# Entropy decoders can run on through such a gap. In a stream, RTP's sequence numbers reveal it.
UNDETECTABLE = pytest.mark.xfail(strict=True, reason="bytes missing inside a slice of a file")


@pytest.mark.parametrize("kind", ["drop", "truncate", pytest.param("splice", marks=UNDETECTABLE)])
@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_damaged_frame_is_never_returned(tmp_path, codec, kind):
    images = draw_panning_images(20, (320, 256))
    intact = encode_video(tmp_path / f"intact.{codec}", images, codec, parameters="slices=2")
    generator = random.Random(0)
    paths = [tmp_path / f"{i}.{codec}" for i in range(25)]
    for path in paths:
        path.write_bytes(damage_slice(intact.read_bytes(), codec, kind, generator))
    reference, *videos = read_videos(0, intact, *paths)
    checksums = set(get_values(reference, "checksum"))
    assert len(checksums) == 20
    assert [len(set(get_values(v, "checksum")) - checksums) for v in videos] == [0] * len(videos)
    assert all(video["damaged_count"] > 0 for video in videos)
    assert all(video["frames"] for video in videos)  # the other GOP is still read
