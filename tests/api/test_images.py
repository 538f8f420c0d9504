"""Image formats and request encodings. Each must give the result of the canonical form."""

import base64
import io
import itertools
import json
import struct
import subprocess
import textwrap
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import STRIPBYTECOUNTS, STRIPOFFSETS

import synthetic
from harness import BINARY
from synthetic import encode_image

SOURCE_IMAGE = synthetic.draw_image(1, ["fire", "smoke"], (320, 240)).image
JPEG = encode_image(SOURCE_IMAGE)
PNG = encode_image(SOURCE_IMAGE, "PNG")


def detect(server, image):
    return server.predict("detect", image, min_score=0.001, masks="true")


def get_scores(server, image):
    return list(server.predict("classify", image)["scores"].values())


def test_all_request_encodings_give_the_same_result(server):
    text = base64.b64encode(JPEG + b"\0").decode()
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    request_variants = [
        {"data": JPEG, "headers": form},
        {"data": JPEG, "headers": {"Content-Type": "image/png"}},
        {"data": iter([JPEG[:999], JPEG[999:]])},
        {"data": JPEG + b"trailer" + encode_image(SOURCE_IMAGE.rotate(90))},
        {"files": {"image": ("a.jpg", JPEG, "image/jpeg")}},
        {"files": {"upload": JPEG}, "data": {"note": "hello"}},
        {"json": {"base64": text}},
        {"json": {"base64": "data:image/jpeg;base64," + "\r\n".join(textwrap.wrap(text, 76))}},
        {"json": {"base64": base64.urlsafe_b64encode(JPEG).decode().rstrip("=")}},
        {"data": json.dumps({"base64": text}), "headers": form},
    ]
    expected = server.predict("classify", JPEG)
    for request_options in request_variants:
        assert server.request_json("POST", "/v1/classify", **request_options) == expected


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied(server, image_format, orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    (tmp_path / "stored").write_bytes(
        encoded := encode_image(SOURCE_IMAGE, image_format, exif=exif)
    )
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "stored"))
    assert upright.size == ((240, 320) if orientation > 4 else (320, 240))
    assert detect(server, encoded) == detect(server, encode_image(upright, "PNG"))


def test_lossless_formats_give_the_same_result(server):
    palette = SOURCE_IMAGE.quantize(200)
    gray = SOURCE_IMAGE.convert("L")
    gray_16_bit = Image.fromarray(np.asarray(gray).astype(np.uint16) * 257)
    pairs = [
        (encode_image(SOURCE_IMAGE.convert("RGBA"), "PNG"), SOURCE_IMAGE),
        (encode_image(SOURCE_IMAGE, "WEBP", lossless=True), SOURCE_IMAGE),
        (encode_image(SOURCE_IMAGE, "BMP"), SOURCE_IMAGE),
        (encode_image(palette, "BMP"), palette),
        (encode_image(SOURCE_IMAGE, "TIFF", compression="tiff_lzw"), SOURCE_IMAGE),
        (encode_image(palette, "PNG"), palette),
        (encode_image(palette, "PNG", transparency=3), palette),
        (encode_image(gray, "PNG"), gray),
        (encode_image(gray_16_bit, "PNG"), gray),
        (encode_image(gray_16_bit, "TIFF"), gray),
    ]
    for file, expected_image in pairs:
        assert get_scores(server, file) == get_scores(
            server, encode_image(expected_image.convert("RGB"), "PNG")
        )


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_variants_decode_like_pillow(server, mode, progressive, tmp_path):
    (tmp_path / "a").write_bytes(
        file := encode_image(SOURCE_IMAGE.convert(mode), progressive=progressive)
    )
    decoded = encode_image(Image.open(tmp_path / "a").convert("RGB"), "PNG")
    assert get_scores(server, file) == pytest.approx(get_scores(server, decoded), abs=1e-3)


def test_recoverable_jpeg_defects_are_accepted(server):
    tables = JPEG.index(b"\xff\xdb")
    for variant in (JPEG[:-2], JPEG[:tables] + b"\0\0\0" + JPEG[tables:]):
        assert get_scores(server, variant) == get_scores(server, JPEG)


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (1, 3000), (417, 233), (8000, 6000)])
def test_any_image_size_gives_a_result(server, size):
    file = encode_image(Image.new("RGB", size, "orange"))
    result = server.predict("detect", file, min_score=0, masks="true")
    assert (result["width"], result["height"]) == size
    assert result["masks"][0]["size"] == [size[1], size[0]]
    assert 0 < len(result["detections"]) <= 300
    for box in (detection["box"] for detection in result["detections"]):
        assert 0 <= box["x_min"] <= box["x_max"] <= size[0]
        assert 0 <= box["y_min"] <= box["y_max"] <= size[1]
    assert sum(get_scores(server, file)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "file",
    [
        JPEG,
        encode_image(SOURCE_IMAGE, progressive=True),
        encode_image(SOURCE_IMAGE, restart_marker_rows=1),
        PNG,
        encode_image(SOURCE_IMAGE, "WEBP"),
        encode_image(SOURCE_IMAGE, "TIFF"),
        encode_image(SOURCE_IMAGE, "BMP"),
    ],
    ids=["jpeg", "progressive", "restarts", "png", "webp", "tiff", "bmp"],
)
def test_truncated_image_is_rejected(server, file):
    for length in np.random.default_rng(0).integers(30, len(file) - 40, 25):
        assert "truncated" in server.expect_error(400, "POST", "/v1/detect", data=file[:length])


def make_noisy_image():
    noise = np.random.default_rng(2).normal(0, 60, (240, 320, 3))
    return Image.fromarray((np.asarray(SOURCE_IMAGE) + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("image_format", "options"),
    [
        ("JPEG", {"quality": 100, "subsampling": 0}),
        ("JPEG", {"quality": 75}),
        ("JPEG", {"quality": 98, "optimize": True}),
        ("JPEG", {"quality": 100, "progressive": True}),
        ("JPEG", {"quality": 100, "restart_marker_rows": 4}),
        ("PNG", {}),
        ("WEBP", {"quality": 95}),
        ("WEBP", {"lossless": True}),
    ],
)
def test_filler_in_place_of_image_data_is_rejected(server, image_format, options):
    file = encode_image(make_noisy_image(), image_format, **options)
    assert get_scores(server, file)
    for filler, fraction in itertools.product((b"\0", b"\xff"), (0.3, 0.7, 0.97)):
        start = int(len(file) * fraction)
        variants = [file[:start].ljust(len(file), filler)]
        if image_format == "JPEG":
            variants.append(variants[0][:-2] + file[-2:])  # the end marker survives
            variants.append(file[: start - 4096] + filler * 4096 + file[start:])  # a lost block
        for variant in variants:
            assert "damaged" in server.expect_error(400, "POST", "/v1/classify", data=variant)


def test_zero_tail_of_any_length_is_rejected(server):
    file = encode_image(SOURCE_IMAGE.resize((128, 96)), quality=90)
    for length in range(48, 400, 3):
        server.expect_error(400, "POST", "/v1/classify", data=file[:-length] + bytes(length))


def test_padding_and_flat_regions_are_not_taken_for_filler(server):
    for padded in (JPEG + bytes(999), JPEG[:-2] + bytes(999), JPEG[:-2] + bytes(999) + JPEG[-2:]):
        assert get_scores(server, padded) == get_scores(server, JPEG)
    letterboxed = Image.new("RGB", (1280, 960))
    letterboxed.paste(SOURCE_IMAGE)
    for image_format, options in [
        ("JPEG", {"optimize": True}),
        ("JPEG", {"progressive": True}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("TIFF", {"compression": "jpeg"}),
    ]:
        assert get_scores(server, encode_image(letterboxed, image_format, **options))


@pytest.mark.parametrize("compression", ["jpeg", "tiff_lzw", "tiff_adobe_deflate", "group4"])
def test_tiff_with_a_damaged_strip_is_rejected(server, compression):
    source = make_noisy_image().convert("1" if compression == "group4" else "RGB")
    file = encode_image(source, "TIFF", compression=compression)
    assert get_scores(server, file)
    tags = Image.open(io.BytesIO(file)).tag_v2
    offset, length = tags[STRIPOFFSETS][0], tags[STRIPBYTECOUNTS][0]
    damaged = file[: offset + length // 2].ljust(offset + length, b"\0") + file[offset + length :]
    assert "damaged" in server.expect_error(400, "POST", "/v1/classify", data=damaged)


def test_corrupted_files_do_not_crash_the_server(server):
    random = np.random.default_rng(1)
    small = SOURCE_IMAGE.resize((48, 32))
    for image_format in ["JPEG", "PNG", "WEBP", "TIFF", "BMP"] * 40:
        file = np.frombuffer(encode_image(small, image_format), np.uint8).copy()
        file[random.integers(0, min(len(file), 700), 3)] = random.integers(0, 256, 3)
        response = server.send_request("POST", "/v1/detect?size=64", data=file.tobytes())
        assert response.status_code in (200, 400, 413, 415)


def make_png_with_size(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


@pytest.mark.parametrize(
    ("status", "request_options", "expected_message"),
    [
        (400, {"data": b""}, "empty"),
        (415, {"data": b"<!DOCTYPE html><title>Log in</title>"}, "HTML"),
        (415, {"data": b"\0\0\0\x18ftypheic" + bytes(99)}, "HEIC image; send a JPEG, PNG"),
        (415, {"data": b"\0\0\0\x18ftypisom" + bytes(99)}, "video"),
        (413, {"data": make_png_with_size(50000, 50000)}, "100 megapixels (--max-megapixels)"),
        (400, {"json": {"base64": "not base64!"}}, "not base64"),
        (400, {"json": {"image": "abc"}}, "its fields are base64, url"),
        (400, {"json": {"url": "file:///photo.jpg"}}, "http or https"),
        (400, {"data": b'{"base64": '}, "not valid JSON"),
        (400, {"files": {"a": JPEG, "b": JPEG}}, "2 files"),
        (400, {"data": JPEG, "params": {"min_score": 50}}, "from 0 to 1, not 50"),
        (400, {"data": JPEG, "params": {"minscore": 0.5}}, "min_score"),
        (400, {"data": JPEG, "params": {"nms": "soft"}}, "one of joint, plain"),
        (400, {"data": JPEG, "params": {"model": "afn"}}, "classifier"),
        (404, {"data": JPEG, "params": {"model": "ffdet:9"}}, "no model 'ffdet:9'"),
    ],
)
def test_invalid_requests_report_the_error(server, status, request_options, expected_message):
    assert expected_message in server.expect_error(status, "POST", "/v1/detect", **request_options)


@pytest.mark.parametrize(
    ("flags", "expected_hint"),
    [(["-d", "@a.jpg"], "--data-binary @"), (["-F", "image=a.jpg"], "-F image=@")],
)
def test_curl_usage_errors_suggest_the_correct_flag(server, tmp_path, flags, expected_hint):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    command = ["curl", "-s", "--noproxy", "*", *flags, server.url + "/v1/detect"]
    problem = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert problem["status"] == 400
    assert expected_hint in problem["detail"]


def test_command_line_matches_the_server(server, tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    (tmp_path / "cut.jpg").write_bytes(JPEG[:900])
    command = [BINARY, "classify", "cut.jpg", "a.jpg"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    truncated, complete = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert "truncated" in truncated["error"]
    assert list(complete["scores"].values()) == pytest.approx(get_scores(server, JPEG), abs=1e-5)
