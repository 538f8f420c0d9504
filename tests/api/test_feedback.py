"""Training on alert verdicts, and the replay command."""

import io
import itertools
import json
import subprocess
from datetime import datetime

import pytest
from PIL import Image, ImageDraw

import synthetic
from camera_helpers import LEFT, RIGHT, format_timestamp, push_frame, raise_alert
from dataset_helpers import list_samples
from harness import BINARY


def post_verdict(server, alert, **verdict):
    return server.request_json("POST", f"/v1/alerts/{alert['id']}/verdict", json=verdict)


def draw_frame_with_roof(seed, *plumes):
    """Draws a pale, ribbed roof, which the detector misclassifies as smoke."""
    image = Image.open(io.BytesIO(synthetic.draw_frame(seed, *plumes)))
    canvas = ImageDraw.Draw(image)
    canvas.rectangle(RIGHT, synthetic.COLORS["smoke"])
    for x in range(RIGHT[0] + 6, RIGHT[2], 12):
        canvas.line((x, RIGHT[1], x, RIGHT[3]), (175, 175, 190), 3)
    return synthetic.encode_image(image)


def push_roof_frames(server, camera, minutes, *plumes):
    server.request_json("PUT", f"/v1/cameras/{camera}", json={})
    for minute in minutes:
        push_frame(server, camera, minute, file=draw_frame_with_roof(minute, *plumes))
    return server.list_items("/v1/alerts", camera=camera)


def test_hard_negatives_remove_a_recurring_false_alarm(start_camera_server):
    server = start_camera_server()
    server.upload_dataset("blobs", synthetic.make_yolo_dataset(64, 16))
    for split, start in (("train", 0), ("train", 100), ("val", 200)):
        (alert,) = push_roof_frames(server, f"day{start}", range(start, start + 9))
        reviewed = post_verdict(
            server, alert, verdict="false_alarm", dataset="mistakes", split=split
        )
    assert (reviewed["verdict"], reviewed["dataset"]) == ("false_alarm", "mistakes:3")

    data = {"datasets": ["blobs", "mistakes"], "model": "blobs"}
    tuned = server.run_job(**data, epochs=25, **{"from": "blobs"})["result"]["model"]
    compared = server.run_job("evaluate", **{**data, "model": tuned}, baseline="blobs")["result"]
    assert compared["baseline"]["model"] == "blobs:1"
    assert (
        compared["metrics"]["false_alarm_rate"]
        < compared["baseline"]["metrics"]["false_alarm_rate"]
    )

    server.request_json("POST", "/v1/models/blobs/promote", json={"version": 2})
    assert push_roof_frames(server, "after", range(300, 309)) == []
    (real,) = push_roof_frames(server, "burning", range(400, 405), LEFT)
    assert (real["model"], real["box"]["x_max"] < 128) == ("blobs:2", True)
    server.request_json("POST", "/v1/models/blobs/promote", json={"version": 1})
    assert len(push_roof_frames(server, "rolled-back", range(300, 309))) == 1


def test_fire_verdict_adds_frames_with_boxes_once(start_camera_server):
    server = start_camera_server()
    server.upload_dataset("towers", synthetic.make_yolo_dataset(4, 2))
    server.upload_dataset("folders", synthetic.make_class_dataset(3, 3))
    alert = raise_alert(server, "ridge")
    path = f"/v1/alerts/{alert['id']}/verdict"
    invalid_body = {"verdict": "fire", "dataset": "folders"}
    assert "no boxes" in server.expect_error(400, "POST", path, json=invalid_body)
    for _ in range(2):
        assert (
            post_verdict(server, alert, verdict="fire", dataset="towers")["dataset"] == "towers:2"
        )
    added = list_samples(server, "towers")[6:]
    assert [(s["image"], s["boxes"][0]["box"]) for s in added] == [
        (item["image"], item["box"]) for item in alert["evidence"]
    ]
    server.expect_error(409, "POST", path, json={"verdict": "false_alarm", "dataset": "other"})


def count_boxes(server, dataset):
    return [len(sample["boxes"]) for sample in list_samples(server, dataset)]


def test_dataset_follows_a_corrected_or_withdrawn_verdict(start_camera_server):
    server = start_camera_server()
    alert = raise_alert(server, "ridge")
    post_verdict(server, alert, verdict="false_alarm", dataset="mistakes")
    assert post_verdict(server, alert, verdict="fire")["dataset"] == "mistakes:2"
    assert count_boxes(server, "mistakes:1") == [0, 0, 0]
    assert count_boxes(server, "mistakes") == [1, 1, 1]
    assert server.request_json("DELETE", f"/v1/alerts/{alert['id']}/verdict")["dataset"] is None
    assert count_boxes(server, "mistakes") == []

    for _ in range(2):
        post_verdict(server, alert, verdict="false_alarm", dataset="deleted")
        assert count_boxes(server, "deleted") == [0, 0, 0]
        server.request_json("DELETE", "/v1/datasets/deleted")


def test_frame_of_a_validation_split_is_not_filed_for_training(start_camera_server):
    server = start_camera_server()
    alert = raise_alert(server, "ridge")
    files = synthetic.make_yolo_dataset(2, 1) | {"labels/val/frame.txt": ""}
    files["images/val/frame.jpg"] = synthetic.draw_frame(1001, LEFT)
    server.upload_dataset("towers", files)
    post_verdict(server, alert, verdict="fire", dataset="fires")
    assert [sample["split"] for sample in list_samples(server, "fires")] == [
        "train",
        "val",
        "train",
    ]


def test_frame_with_another_unreviewed_alert_is_not_added_as_a_negative(start_camera_server):
    server = start_camera_server()
    one, other = push_roof_frames(server, "ridge", range(3), LEFT)
    verdict = {"verdict": "false_alarm", "dataset": "mistakes"}
    assert "another alert" in server.expect_error(
        409, "POST", f"/v1/alerts/{one['id']}/verdict", json=verdict
    )
    post_verdict(server, other, verdict="false_alarm")
    post_verdict(server, one, **verdict)
    assert [sample["boxes"] for sample in list_samples(server, "mistakes")] == [[]] * 3
    post_verdict(server, other, verdict="fire")
    assert list_samples(server, "mistakes") == []


def test_replay_matches_the_server_alerts(start_camera_server, blob_weights, tmp_path):
    server, label = start_camera_server(), "0 0.203 0.495 0.25 0.365\n"
    sequences = {
        "fire": [[RIGHT], [], [], [LEFT], [LEFT], [], [LEFT], [LEFT]],
        "roof": [[RIGHT]] * 4 + [[]] * 3,
    }
    for camera, frames in sequences.items():
        server.request_json("PUT", f"/v1/cameras/{camera}", json={})
        (tmp_path / "frames" / camera).mkdir(parents=True)
        for index, plumes in enumerate(frames):
            push_frame(server, camera, 2 * index, *plumes)
            path = (
                tmp_path
                / "frames"
                / camera
                / f"{format_timestamp(2 * index).replace(':', '-')}.jpg"
            )
            path.write_bytes(synthetic.draw_frame(1000 + 2 * index, *plumes))
            path.with_suffix(".txt").write_text(label * (camera == "fire" and index >= 3))
    (tmp_path / "blobs").write_bytes(blob_weights)

    command = [BINARY, "replay", "--weights", "blobs", "frames"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    *reports, summary = map(json.loads, lines.splitlines())
    for report, camera in zip(reports, sequences, strict=True):
        (actual,), (expected,) = report["raised"], server.list_items("/v1/alerts", camera=camera)
        assert {**expected, "model": "blobs"}.items() >= actual.items()
    assert (summary["fires"], summary["hours"]) == (1, 0.43)
    assert summary["alerts"] == {
        "fires_found": 1,
        "fires_found_within_15_frames": 1,
        "median_frames_to_alert": 3,
        "median_minutes_to_alert": 6,
        "false_alerts": 1,
        "before_smoke": 1,
        "false_alerts_per_camera_day": 55.81,
    }
    points = {point.pop("sensitivity"): point for point in summary["curve"]}
    assert (len(points), points[0.5]) == (11, summary["alerts"])
    assert summary["single_frames"]["median_frames_to_alert"] == 0
    assert summary["single_frames"]["false_alerts"] == 5

    (tmp_path / "frames" / "roof" / "last.jpg").write_bytes(synthetic.draw_frame(0))
    failed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (failed.returncode, "last.jpg is not named by its time" in failed.stderr) == (1, True)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d/%H-%M-%S",
        "%Y%m%d/img_%H%M%S",
        "%Y/%m/%d/%H/%M.%S",
        "%Y/%m/%d/%H/%H-%M-%S",
        "%Y-%m-%d/%Y%m%d_%H%M%S",
    ],
)
def test_replay_joins_date_directories_across_midnight(blob_weights, tmp_path, layout):
    """The second camera's fire is missed, which leaves the median defined."""
    for camera, minute in itertools.product(("found", "missed"), range(538, 542)):
        name = datetime.fromisoformat(format_timestamp(minute)).strftime(layout)
        path = tmp_path / "frames" / camera / f"{name}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(synthetic.draw_view(0, minute, *[LEFT] * (camera == "found")))
        path.with_suffix(".txt").write_text("0 0.203 0.495 0.25 0.365\n")
    (tmp_path / "blobs").write_bytes(blob_weights)
    command = [BINARY, "replay", "--weights", "blobs", "frames"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    found, _, summary = map(json.loads, lines.splitlines())
    assert (found["camera"], found["frames"], found["views"]) == ("frames/found", 4, 1)
    assert found["raised"][0]["opened_at"] == "2026-08-15T00:00:00Z"
    assert (summary["fires"], summary["alerts"]["median_frames_to_alert"]) == (2, 2)
