"""`firetower survey`, and video and options in `detect` and `classify`."""

import base64
import io
import json
import math
import random
import re
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image

import scenes
from harness import BINARY
from synthetic import encode_image
from video_helpers import encode_video

WIDTH, HEIGHT = 960, 640
FOCAL_PIXELS = 24 / 36 * WIDTH
FOREST = scenes.draw_forest(0, (WIDTH, HEIGHT))
METERS_PER_DEGREE = 111_200


def run_firetower(command, *arguments):
    line = [BINARY, command, *map(str, arguments)]
    if command != "classify":
        line += ["--model", "ffdet-n"]
    return subprocess.run(line, capture_output=True, errors="replace", check=False)


def run_survey(directory, *flags):
    output = directory / "output"
    process = run_firetower("survey", directory / "flight", "--output", output, *flags)
    collection = json.loads((output / "detections.geojson").read_text())
    return process, collection, (output / "report.html").read_text()


@pytest.fixture
def flight(tmp_path):
    (tmp_path / "flight").mkdir()
    return tmp_path / "flight"


def draw_frame(*bases):
    """Each flame stands on its (x, y)."""
    image = FOREST.copy()
    for x, y in bases:
        scenes.draw_flame(image, (round(x) - 55, round(y) - 110, round(x) + 55, round(y)))
    return image


def split_degrees(angle):
    minutes, seconds = divmod(round(abs(angle) * 3600, 4), 60)
    return (*map(float, divmod(minutes, 60)), round(seconds, 4))


def encode_photo(image, position=None, gimbal=None, image_format="JPEG", as_elements=False):
    """`gimbal` is (height, yaw, pitch)."""
    exif, options = Image.Exif(), {}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 24}
    if position:
        latitude, longitude = position
        exif[ExifTags.IFD.GPSInfo] = {
            1: "NS"[latitude < 0],
            2: split_degrees(latitude),
            3: "EW"[longitude < 0],
            4: split_degrees(longitude),
        }
    if gimbal:
        names = ("RelativeAltitude", "GimbalYawDegree", "GimbalPitchDegree")
        fields = [(f"drone-dji:{n}", f"{v:+.2f}") for n, v in zip(names, gimbal, strict=True)]
        attributes = "" if as_elements else "".join(f' {n}="{v}"' for n, v in fields)
        elements = "".join(f"<{n}>{v}</{n}>" for n, v in fields) if as_elements else ""
        options["xmp"] = (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="urn:rdf"><rdf:Description'
            f' xmlns:drone-dji="urn:dji"{attributes}>{elements}</rdf:Description></rdf:RDF>'
            "</x:xmpmeta>"
        ).encode()
    return encode_image(image, image_format, exif=exif.tobytes(), **options)


def displace(position, east, north):
    latitude, longitude = position
    longitude += east / METERS_PER_DEGREE / math.cos(math.radians(latitude))
    return latitude + north / METERS_PER_DEGREE, (longitude + 180) % 360 - 180


def get_distance(feature, position):
    longitude, latitude = feature["geometry"]["coordinates"]
    east = ((longitude - position[1] + 180) % 360 - 180) * math.cos(math.radians(latitude))
    return METERS_PER_DEGREE * math.hypot(east, latitude - position[0])


def project_to_pixel(east, north, gimbal):
    """The pinhole projection of a ground point, which is given relative to the aircraft."""
    height, yaw, pitch = gimbal[0], *np.radians(gimbal[1:])
    axis = np.array([np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.array([np.cos(yaw), -np.sin(yaw), 0])
    point = np.array([east, north, -height])
    x, y = np.array([right, np.cross(axis, right)]) @ point * FOCAL_PIXELS / (axis @ point)
    return WIDTH / 2 + x, HEIGHT / 2 + y


def photograph_fire(fire, east, north, gimbal, **options):
    """The fire is `east` and `north` meters from the aircraft."""
    x, y = project_to_pixel(east, north, gimbal)
    base = y + 55 * (1 - math.cos(math.radians(gimbal[2])))  # from above, a flame is centered
    return encode_photo(draw_frame((x, base)), displace(fire, -east, -north), gimbal, **options)


def test_photos_from_any_direction_give_one_finding_for_each_fire(flight, tmp_path):
    generator = random.Random(1)
    fires = [(47.3, 8.5), (47.304, 8.5), (-33.9, -70.6), (-16.8, 179.9999)]
    for number in range(3 * len(fires)):
        gimbal = (80, generator.uniform(-180, 180), (-90, -60, -40)[number % 3])
        distance = 80 / math.tan(math.radians(-gimbal[2]))
        east = distance * math.sin(math.radians(gimbal[1])) + generator.uniform(-18, 18)
        north = distance * math.cos(math.radians(gimbal[1])) + generator.uniform(-18, 18)
        photo = photograph_fire(fires[number // 3], east, north, gimbal, as_elements=number % 2)
        (flight / f"{number:02}.JPG").write_bytes(photo)
    (flight / "clear.jpg").write_bytes(encode_photo(FOREST, fires[0]))

    process, collection, report = run_survey(tmp_path)
    assert process.returncode == 0, process.stderr
    assert (collection["photos"], len(collection["features"])) == (13, len(fires))
    for fire in fires:
        feature = min(collection["features"], key=lambda feature: get_distance(feature, fire))
        properties = feature["properties"]
        assert get_distance(feature, fire) < 4 < properties["radius_meters"] < 25
        assert (properties["label"], properties["position"]) == ("fire", "ground")
        assert properties["frames"] == len(properties["files"]) == 3
    crops = re.findall(r'src="data:image/jpeg;base64,([^"]+)"', report)
    assert len(crops) == report.count('class="ground"') == len(fires)
    red, _, blue = Image.open(io.BytesIO(base64.b64decode(crops[0]))).getpixel((240, 200))
    assert red > 200 > blue, "the crop is centered on the flame"
    assert not re.search("https?:|<script", report)


def test_each_finding_says_which_kind_of_position_it_has(flight, tmp_path):
    frame = draw_frame((480, 300))
    photos = {
        "gps.jpg": encode_photo(frame, (10, 20)),
        "gps-nearby.jpg": encode_photo(frame, displace((10, 20), 20, 0)),
        "gps.png": encode_photo(frame, (11, 20), image_format="PNG"),
        "gps.webp": encode_photo(frame, (12, 20), image_format="WEBP"),
        "horizon.jpg": encode_photo(frame, (13, 20), (80, 0, 0)),
        "landed.jpg": encode_photo(frame, (14, 20), (-3, 0, -90)),
        "no-fix.jpg": encode_photo(frame, (0, 0), (80, 0, -90)),
        "two-fires.jpg": encode_photo(draw_frame((150, 300), (800, 500))),
    }
    for name, content in photos.items():
        (flight / name).write_bytes(content)
    features = run_survey(tmp_path)[1]["features"]
    latitudes = [
        round(feature["geometry"]["coordinates"][1], 5)
        for feature in features
        if feature["properties"]["position"] == "camera"
    ]
    assert sorted(latitudes) == [10, 11, 12, 13, 14]
    assert [f["geometry"] for f in features if f["properties"]["position"] == "none"] == [None] * 3
    assert len(features) == 8


def test_skipped_and_unreadable_files_are_named_and_stay_text(flight, tmp_path):
    photo = encode_photo(draw_frame((480, 300)), (10, 20))
    files = {"<b>&fire.jpg": photo, "<i>cut.jpg": photo[:9000], "cut.mp4": b"\0\0\0\x18ftypmp42"}
    files |= {"raw.DNG": b"", "orphan.SRT": b"", "caf\udce9.txt": b""}
    for name, content in files.items():
        (flight / name).write_bytes(content)
    process, collection, report = run_survey(tmp_path)
    assert process.returncode == 1
    assert "2 of the files failed" in process.stderr
    assert [len(collection[key]) for key in ("features", "failed", "skipped")] == [1, 2, 3]
    for name in ("cut.jpg", "cut.mp4", "raw.DNG", "orphan.SRT"):
        assert name in process.stderr
        assert name in report
    assert "&lt;b&gt;&amp;fire.jpg" in report
    assert "<i>" not in report


def test_corrupted_metadata_never_crashes_or_gives_an_invalid_position(flight, tmp_path):
    generator = random.Random(2)
    small = scenes.draw_flame(scenes.draw_forest(0, (96, 32)), (30, 0, 60, 32))
    photo = encode_photo(small, (10, 20), (80, 0, -90))
    for number in range(60):
        damaged = bytearray(photo)
        for _ in range(4):
            damaged[generator.randrange(30, photo.index(b"</x:xmpmeta>"))] = generator.randrange(
                256
            )
        (flight / f"{number}.jpg").write_bytes(damaged)
    process, collection, _ = run_survey(tmp_path, "--size", 96, "--min-score", 0.01)
    assert process.returncode in (0, 1)
    points = [f["geometry"]["coordinates"] for f in collection["features"] if f["geometry"]]
    assert points
    assert all(abs(x) <= 180 and abs(y) <= 90 for x, y in points)


SUBTITLE_DIALECTS = {
    "gimbal": "<font>FrameCnt: 1\r\n[focal_len: 24.00] [dzoom_ratio: 1.00] [latitude: {0}]"
    " [longitude: {1}] [rel_alt: 80.000 abs_alt: 500.0] [gb_yaw: 0.0 gb_pitch: -90.0 gb_roll: 0.0]",
    "misspelled": "[focal_len : 240] [latitude : {0}] [longtitude : {1}] [altitude: 500.0]",
    "tuple": "HOME(8.0,47.0) 2026.08.05 14:11:51\r\nGPS({1},{0},16) BAROMETER:80.0",
    "matrice": "GPS({0},{1},0.0M) BAROMETER:80.0M",
}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Twelve seconds, with a fire in the center during 1-3 and 9-10."""
    fire = draw_frame((480, 375))
    frames = [fire if second in (1, 2, 3, 9, 10) else FOREST for second in range(12)]
    return encode_video(tmp_path_factory.mktemp("video") / "DJI_0001.MP4", frames, frame_rate=1)


@pytest.mark.parametrize("dialect", [*SUBTITLE_DIALECTS, None])
def test_a_video_is_located_by_its_subtitles(flight, tmp_path, video, dialect):
    (flight / video.name).symlink_to(video)
    fires = [(47.3, 8.5), (47.31, 8.5)]
    if dialect:
        (flight / "DJI_0001.SRT").write_text(
            "".join(
                f"{s + 1}\r\n00:00:{s:02},000 --> 00:00:{s + 1:02},000\r\n"
                f"{SUBTITLE_DIALECTS[dialect].format(*fires[s >= 9])}\r\n\r\n"
                for s in range(12)
            )
        )
    process, collection, _ = run_survey(tmp_path, "--threads", 1)
    assert (process.returncode, collection["video_frames"], collection["skipped"]) == (0, 12, [])
    assert re.search(r"\d+%.* s left", process.stderr)
    features = sorted(collection["features"], key=lambda feature: feature["properties"]["seconds"])
    assert [feature["properties"]["frames"] for feature in features] == [3, 2]
    for feature, fire in zip(features, fires, strict=True):
        expected_kind = {"gimbal": "ground", None: "none"}.get(dialect, "camera")
        assert feature["properties"]["position"] == expected_kind
        assert not dialect or get_distance(feature, fire) < 4


def parse_lines(process):
    assert process.returncode == 0, process.stderr
    return [json.loads(line) for line in process.stdout.splitlines()]


def test_detect_and_classify_read_video_at_a_stride(video):
    lines = parse_lines(run_firetower("detect", video.parent))
    assert [line["seconds"] for line in lines if line["detections"]] == [1, 2, 3, 9, 10]
    lines = parse_lines(run_firetower("classify", video, "--stride", 5))
    assert [line["seconds"] for line in lines] == [0, 5, 10]
    assert lines[2]["scores"]["fire"] > lines[0]["scores"]["fire"]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("detect", {"size": 320, "tile": 600, "min_score": 0.01, "iou": 0.7, "nms": "plain"}),
        ("classify", {"tile": 600}),
    ],
)
def test_flags_match_the_api_parameters(server, tmp_path, command, options):
    (tmp_path / "a.jpg").write_bytes(encode_image(draw_frame((480, 300))))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    if command == "detect":
        flags, options = [*flags, "--masks"], options | {"masks": "true", "model": "ffdet-n"}
    (actual,) = parse_lines(run_firetower(command, tmp_path / "a.jpg", *flags))
    expected = server.predict(command, (tmp_path / "a.jpg").read_bytes(), **options)
    assert actual == expected | {"file": actual["file"], "model": actual["model"]}


@pytest.mark.parametrize("flag", ["--min-score=50", "--size=big", "--stride=-1"])
def test_an_invalid_flag_is_named(tmp_path, flag):
    process = run_firetower("detect", tmp_path, flag)
    assert process.returncode == 1
    assert flag.split("=")[0] in process.stderr
