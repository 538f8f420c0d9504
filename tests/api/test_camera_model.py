"""The default camera model: backgrounds, alerts on faint smoke, replay's curve and training."""

import json
import subprocess

import pytest
import safetensors.numpy

import landscape
import synthetic
from camera_helpers import LEFT, format_timestamp, push_frame
from harness import BINARY

CLEAR_MINUTES = 8


def push_landscape(server, camera, minute, **options):
    file = landscape.draw_frame(minute, **options)
    params = {"time": format_timestamp(minute)}
    return server.request_json("POST", f"/v1/cameras/{camera}/frames", data=file, params=params)


def watch_clear_view(server, camera, **settings):
    server.request_json("PUT", f"/v1/cameras/{camera}", json=settings)
    return [push_landscape(server, camera, minute) for minute in range(CLEAR_MINUTES)]


def push_ignition(server, camera, ages=range(1, 6)):
    return [push_landscape(server, camera, CLEAR_MINUTES + age, smoke_age=age) for age in ages]


def test_a_new_camera_alerts_once_on_a_plume_that_single_images_miss(server):
    clear = watch_clear_view(server, "ridge")
    assert [reply["has_background"] for reply in clear] == [False] * 3 + [True] * 5
    assert not any(reply["alerts"] for reply in clear)

    replies = push_ignition(server, "ridge", range(1, 13))
    [alert] = replies[4]["alerts"]
    assert (alert["model"], alert["label"]) == ("ffdet-tower:1", "smoke")
    box = alert["first_box"]
    assert box["x_min"] - 12 < landscape.SOURCE[0] < box["x_max"]
    assert box["y_min"] < landscape.SOURCE[1] < box["y_max"] + 12
    assert [later["id"] for later in replies[-1]["alerts"]] == [alert["id"]]
    assert replies[-1]["detections"][0]["model"] == "ffdet-tower:1"
    single_image = server.predict("detect", landscape.draw_frame(CLEAR_MINUTES + 5, smoke_age=5))
    assert single_image["detections"] == []


def test_the_background_survives_a_restart(start_server):
    server = start_server()
    watch_clear_view(server, "ridge")
    server.stop()
    server.start()
    replies = push_ignition(server, "ridge")
    assert replies[0]["has_background"]
    assert len(replies[-1]["alerts"]) == 1


@pytest.mark.parametrize(("first_minute", "scene"), [(CLEAR_MINUTES, 1), (90, 0)])
def test_the_background_resets_after_a_turn_or_a_gap(server, first_minute, scene):
    camera = f"reset-{scene}"
    watch_clear_view(server, camera)
    minutes = range(first_minute, first_minute + 7)
    replies = [push_landscape(server, camera, minute, scene=scene) for minute in minutes]
    assert not replies[0]["has_background"]
    assert replies[-1]["has_background"]
    assert not any(reply["detections"] for reply in replies)


def test_a_fire_that_burns_before_there_is_a_background_still_alerts(start_camera_server):
    server = start_camera_server()
    server.request_json("PUT", "/v1/defaults/camera", json={"model": "ffdet-tower"})
    server.request_json("PUT", "/v1/cameras/yard", json={})
    [alert] = [push_frame(server, "yard", minute, LEFT) for minute in range(3)][-1]
    assert alert["model"] == "blobs:1"


def test_a_camera_model_is_rejected_for_single_images(server):
    frame, model = landscape.draw_frame(0), {"model": "ffdet-tower"}
    for route in ("detect", "render", "explain"):
        detail = server.expect_error(400, "POST", f"/v1/{route}", data=frame, params=model)
        assert "camera model" in detail
    assert "camera model" in server.expect_error(400, "PUT", "/v1/defaults/detect", json=model)
    server.upload_dataset("single-images", synthetic.make_yolo_dataset(4, 2))
    job = {"kind": "evaluate", "dataset": "single-images", **model}
    assert "camera model" in server.expect_error(400, "POST", "/v1/jobs", json=job)


def test_each_point_of_the_curve_is_what_that_sensitivity_gives(tmp_path):
    for name, smoke_minutes in (("fire", 6), ("clear", 0)):
        (tmp_path / name).mkdir()
        for minute in range(CLEAR_MINUTES + 6):
            age = max(minute - CLEAR_MINUTES + 1, 0) if smoke_minutes else 0
            path = tmp_path / name / f"{1786719600 + 60 * minute}.jpg"
            path.write_bytes(landscape.draw_frame(minute, smoke_age=age))
            path.with_suffix(".txt").write_text("0 0.68 0.49 0.1 0.12" if age else "")

    def replay(**settings):
        (tmp_path / "camera.json").write_text(json.dumps(settings))
        command = [BINARY, "replay", "--camera", "camera.json", "fire", "clear"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path).splitlines()[-1])

    summary = replay()
    assert summary["alerts"]["fires_found_within_15_frames"] == 1
    assert summary["alerts"]["false_alerts"] == 0
    curve = {point.pop("sensitivity"): point for point in summary["curve"]}
    assert curve[0.5] == summary["alerts"]
    assert curve[0] == replay(sensitivity=0)["alerts"]
    assert curve[1] == replay(sensitivity=1)["alerts"]


def upload_textures(server):
    photos = {
        f"{'val' if n < 2 else 'train'}/land/{n}.jpg": landscape.make_photo(n) for n in range(6)
    }
    server.upload_dataset("textures", photos)


def test_calibration_on_synthetic_frames_keeps_the_weights_and_thresholds(server):
    upload_textures(server)
    options = {"from": "ffdet-tower", "dataset": "textures", "model": "calibrated-tower"}
    job = server.run_job("calibrate", synthesis={"crop": 64, "validation_samples": 16}, **options)
    assert job["result"]["metrics"]["images"] == 16
    names = ("ffdet-tower", "calibrated-tower")
    old_card, new_card = (server.request_json("GET", f"/v1/models/{name}") for name in names)
    assert new_card["quantization"]["layers"] > 0
    assert all(new_card[key] == old_card[key] for key in ("min_score", "temperature"))
    before, after = (safetensors.numpy.load(server.get_weights(name)) for name in names)
    assert all((after[key] == before[key]).all() for key in before if not key.startswith("int8/"))


def test_training_on_synthetic_frames_is_repeatable(server):
    upload_textures(server)
    synthesis = {"crop": 64, "epoch_samples": 32, "validation_samples": 16}
    options = {"dataset": "textures", "from": "ffdet-tower", "synthesis": synthesis}
    options |= {"epochs": 1, "batch_size": 8, "learning_rate": 1e-4, "model": "own-tower"}
    options["min_score"] = 0.4
    jobs = [server.run_job(**options) for _ in range(2)]
    assert jobs[0]["result"]["metrics"]["images"] == 16
    assert server.request_json("GET", "/v1/models/own-tower")["min_score"] == 0.4
    first, second = (
        safetensors.numpy.load(server.get_weights(job["result"]["model"])) for job in jobs
    )
    assert all((first[name] == second[name]).all() for name in first)
    watch_clear_view(server, "own-tower", model="own-tower")
    assert push_ignition(server, "own-tower")[-1]["alerts"][0]["model"] == "own-tower:1"
