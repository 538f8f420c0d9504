"""Cameras keep a bounded sample of clear frames, and the adapt job trains on them."""

import io

import numpy as np
import pytest
from PIL import Image

import synthetic
from camera_helpers import LEFT, push_frame

DAY = 24 * 60
TINY = {"batch_size": 8, "epochs": 1}
TINY_SYNTHESIS = {"crop": 64, "epoch_samples": 32, "validation_samples": 16}


def push_frames(server, camera, minutes, *plumes):
    """A steady view: one scene, with new sensor noise in each frame."""
    scene = np.asarray(Image.open(io.BytesIO(synthetic.draw_frame(1, *plumes))))
    for minute in minutes:
        pixels = scene + np.random.default_rng(minute).normal(0, 2, scene.shape)
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        push_frame(server, camera, minute, file=synthetic.encode_image(image))


def list_runs(server, camera):
    return server.request_json("GET", f"/v1/cameras/{camera}/clear-frames")["runs"]


def test_frames_near_an_alert_count_only_once_it_is_a_false_alarm(start_camera_server):
    server = start_camera_server()
    server.request_json("PUT", "/v1/cameras/ridge", json={"model": "blobs"})
    push_frames(server, "ridge", [*range(12), *range(200, 208)])
    assert len(list_runs(server, "ridge")) == 2
    push_frames(server, "ridge", range(208, 212), LEFT)
    (alert,) = server.list_items("/v1/alerts")

    for verdict, expected_run_count in ((None, 1), ("false_alarm", 2), ("other_smoke", 1)):
        if verdict:
            server.request_json(
                "POST", f"/v1/alerts/{alert['id']}/verdict", json={"verdict": verdict}
            )
        assert len(list_runs(server, "ridge")) == expected_run_count


def test_sample_is_bounded_and_is_deleted_with_its_camera(start_camera_server):
    server = start_camera_server()
    server.request_json("PUT", "/v1/cameras/ridge", json={"model": "blobs"})
    starts = [6 * 60 * index for index in range(19)]
    push_frames(server, "ridge", [start + i for start in starts for i in range(8)])
    runs = list_runs(server, "ridge")
    times = [run["frames"][0]["time_ms"] for run in runs]
    assert [(time - times[0]) // 60000 for time in times] == starts[:16]

    path = f"/v1/files/{runs[0]['frames'][0]['image']}"
    assert server.send_request("GET", path).ok
    server.request_json("DELETE", "/v1/cameras/ridge")
    server.expect_error(404, "GET", path)


@pytest.mark.parametrize(
    ("status", "changes", "expected_message"),
    [
        (400, {}, "2 runs of clear frames"),
        (404, {"cameras": ["absent"]}, "no camera 'absent'"),
        (400, {"from": "ffdet-n"}, "not a camera model"),
        (400, {"size": 512}, "'size' does not apply"),
    ],
)
def test_invalid_adapt_job_is_rejected(server, status, changes, expected_message):
    server.request_json("PUT", "/v1/cameras/unadapted", json={})
    body = {"kind": "adapt", "cameras": ["unadapted"], **changes}
    assert expected_message in server.expect_error(status, "POST", "/v1/jobs", json=body)


def test_adapt_job_compares_both_models_on_a_held_out_day(start_server):
    server = start_server()
    server.request_json("PUT", "/v1/cameras/ridge", json={})
    push_frames(server, "ridge", [*range(10), *range(DAY, DAY + 8)])
    job = server.run_job("adapt", cameras=["ridge"], synthesis=TINY_SYNTHESIS, **TINY)

    result = job["result"]
    assert (result["model"], result["baseline"]["model"]) == ("site:1", "ffdet-tower:1")
    card, start = (server.request_json("GET", f"/v1/models/{n}") for n in ("site", "ffdet-tower"))
    adaptation = card["adaptation"]
    assert adaptation == result["adaptation"]
    assert [adaptation[key] for key in ("training_runs", "held_out_runs", "held_out_days")] == [
        1
    ] * 3
    assert 0 < adaptation["held_out_hours"] <= 7 / 60
    assert adaptation["baseline"]["min_score"] == start["min_score"]
    # Minutes of frames cannot justify a lower threshold.
    assert card["min_score"] == adaptation["adapted"]["min_score"] >= start["min_score"]
    assert adaptation["adapted"]["recall"] is not None
    assert start["precision"] == "int8"
    quantization = card["quantization"]
    is_within_tolerance = quantization["int8"] == pytest.approx(quantization["fp32"], abs=0.005)
    assert card["precision"] == ("int8" if is_within_tolerance else "fp32")

    server.request_json("PUT", "/v1/cameras/adapted", json={"model": "site"})
    push_frames(server, "adapted", range(6))
    assert server.list_items("/v1/alerts", camera="adapted") == []
