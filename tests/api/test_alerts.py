"""Pushed frames and the alert lifecycle."""

import random
import signal

import pytest

import synthetic
from camera_helpers import (
    LEFT,
    RIGHT,
    format_timestamp,
    get_camera_status,
    list_event_types,
    push_frame,
    raise_alert,
)


@pytest.fixture
def create_camera(server, blob_weights, request):
    """Returns a function that creates a camera unique to this test and returns its name."""

    def create(**settings):
        name = f"tower{abs(hash(request.node.name))}"
        server.request_json("PUT", f"/v1/cameras/{name}", json={"model": "blobs", **settings})
        return name

    return create


def test_growing_plume_is_one_alert_until_quiet_seconds_elapse(server, create_camera):
    camera = create_camera(azimuth=10, field_of_view=60, latitude=34.5, longitude=-117.25)
    plume_boxes = [(40 - 2 * i, 90 - 5 * i, 90 + 3 * i, 140) for i in range(10)]
    open_alerts = [
        push_frame(server, camera, minute, plume) for minute, plume in enumerate(plume_boxes)
    ]
    assert [len(alerts) for alerts in open_alerts] == [0, 0] + [1] * 8
    (alert,) = open_alerts[-1]
    assert {alerts[0]["id"] for alerts in open_alerts[2:]} == {alert["id"]}
    assert [alert[key] for key in ("first_seen", "opened_at", "last_seen")] == [
        format_timestamp(0),
        format_timestamp(2),
        format_timestamp(9),
    ]
    assert (alert["model"], alert["label"], alert["sightings"]) == ("blobs:1", "smoke", 10)
    assert list(alert["box"].values()) == pytest.approx(plume_boxes[-1], abs=14)
    assert alert["bearing"] == pytest.approx(360 + 10 + 60 * (65 / 256 - 0.5), abs=2)
    assert (alert["latitude"], alert["longitude"]) == (34.5, -117.25)
    assert [item["time"] for item in alert["evidence"]] == [
        format_timestamp(minute) for minute in range(9)
    ]
    first_frame = server.send_request("GET", f"/v1/files/{alert['evidence'][0]['image']}")
    assert first_frame.content == synthetic.draw_frame(1000, plume_boxes[0])

    assert push_frame(server, camera, 23) == [alert]
    assert push_frame(server, camera, 24) == []
    closed = server.request_json("GET", f"/v1/alerts/{alert['id']}")
    assert (closed["state"], closed["closed_at"]) == ("closed", format_timestamp(24))
    assert [len(push_frame(server, camera, minute, LEFT)) for minute in (25, 26, 27)] == [0, 0, 1]


def test_intermittent_or_moving_detections_open_no_alert(server, create_camera):
    camera = create_camera()
    for minute, plumes in enumerate([[LEFT], [RIGHT], [], [LEFT], [RIGHT], [], [LEFT], [RIGHT]]):
        assert push_frame(server, camera, minute, *plumes) == []


def test_two_fires_open_two_alerts(server, create_camera):
    camera = create_camera()
    for minute in range(4):
        alerts = push_frame(server, camera, minute, LEFT, RIGHT)
    assert sorted(alert["box"]["x_min"] > 128 for alert in alerts) == [False, True]
    assert alerts[0]["bearing"] is None


def test_ignore_zone_suppresses_only_boxes_mostly_inside_it(server, create_camera):
    halves = [{"x_min": 0, "y_min": y, "x_max": 0.68, "y_max": y + 0.5} for y in (0, 0.5)]
    camera = create_camera(ignore_zones=halves)
    for minute in range(3):
        alerts = push_frame(server, camera, minute, LEFT, RIGHT)
    assert [alert["box"]["x_min"] > 128 for alert in alerts] == [True]


def test_duplicate_frame_does_not_confirm_a_detection(server, create_camera):
    camera = create_camera()
    assert [push_frame(server, camera, 0, LEFT) for _ in range(4)] == [[]] * 4
    assert server.request_json("GET", f"/v1/cameras/{camera}")["frames"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_and_duplicated_frames_open_one_alert(server, create_camera, seed):
    camera, minutes = create_camera(), list(range(12)) * 2
    random.Random(seed).shuffle(minutes)
    for minute in minutes:
        push_frame(server, camera, minute, *[LEFT] * (4 <= minute <= 9))
    (alert,) = server.list_items("/v1/alerts", camera=camera)
    assert (alert["first_seen"], alert["last_seen"]) == (format_timestamp(4), format_timestamp(9))


def test_frames_delayed_by_hours_still_open_an_alert(server, create_camera):
    camera = create_camera()
    for minute in range(300, 306):
        push_frame(server, camera, minute)
    for minute in range(3):
        push_frame(server, camera, minute, LEFT)
    assert push_frame(server, camera, 306) == []
    for minute in range(4):
        push_frame(server, camera, minute, LEFT)
    (alert,) = server.list_items("/v1/alerts", camera=camera)
    assert (alert["state"], alert["opened_at"]) == ("closed", format_timestamp(2))


def test_frozen_image_does_not_close_an_alert(server, create_camera):
    camera = create_camera()
    for minute in range(3):
        push_frame(server, camera, minute, LEFT)
    for minute in range(3, 40, 2):
        assert len(push_frame(server, camera, minute, file=synthetic.draw_frame(1))) == 1
    assert get_camera_status(server, camera) == "frozen"
    assert push_frame(server, camera, 41) == []
    assert get_camera_status(server, camera) == "ok"


def test_sigkill_between_frames_neither_loses_nor_duplicates_an_alert(start_camera_server):
    server = start_camera_server()
    server.request_json("PUT", "/v1/cameras/ridge", json={})
    for minute in range(4):
        assert len(push_frame(server, "ridge", minute, LEFT)) == (minute >= 2)
        server.stop(signal.SIGKILL)
        server.start()
        assert len(push_frame(server, "ridge", minute, LEFT)) == (minute >= 2)
    assert list_event_types(server) == ["alert.opened"]
    assert server.request_json("GET", "/v1/cameras/ridge")["frames"] == 4
    assert len(server.request_json("GET", "/v1/alerts/1")["evidence"]) == 4


def test_camera_blocks_model_deletion_and_alerts_survive_camera_deletion(start_camera_server):
    server = start_camera_server()
    alert = raise_alert(server, "ridge")
    server.request_json("PATCH", "/v1/cameras/ridge", json={"model": "ffdet-n"})
    assert "camera 'ridge'" in server.expect_error(409, "DELETE", "/v1/models/ffdet-n")
    server.request_json("DELETE", "/v1/cameras/ridge")
    server.request_json("DELETE", "/v1/models/ffdet-n")
    (stored_alert,) = server.list_items("/v1/alerts", order="newest")
    assert (stored_alert["state"], stored_alert["evidence"]) == ("closed", alert["evidence"])
    assert server.send_request("GET", f"/v1/files/{stored_alert['evidence'][0]['image']}").ok
    assert "PUT /v1/cameras" in server.expect_error(
        404, "POST", "/v1/cameras/ridge/frames", data=b"\0"
    )


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"model": "afn"}, "must be an ffdet"),
        ({"confirm_frames": 6}, "at most 'window_frames'"),
        ({"url": "ftp://admin:hunter2@camera/live"}, "http, https, rtsp or rtsps"),
        ({"ignore_zones": [{"x_min": 0.5, "y_min": 0, "x_max": 0.5, "y_max": 1}]}, "no area"),
        ({"ignore_zones": [{"x_min": 0, "y_min": 0, "x_max": 640, "y_max": 1}]}, "from 0 to 1"),
    ],
)
def test_invalid_settings_are_rejected(server, settings, expected_message):
    assert expected_message in server.expect_error(400, "PUT", "/v1/cameras/refused", json=settings)


def test_frame_time_requires_a_utc_offset(server, create_camera):
    path, file = f"/v1/cameras/{create_camera()}", synthetic.draw_frame(0)
    assert "zone" in server.expect_error(
        400, "POST", f"{path}/frames?time=2026-08-14T15:00:00", data=file
    )
    server.request_json("POST", f"{path}/frames?time=2026-08-14T17:00:00+02:00", data=file)
    assert server.request_json("GET", path)["last_frame_time"] == format_timestamp(0)
