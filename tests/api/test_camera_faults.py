"""Views, clocks, unusable frames and settings, through the API. tests/unit has the finer cases."""

import io
import lzma
import sqlite3
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import numpy as np
import pytest
from PIL import Image, ImageDraw

import synthetic
from camera_helpers import LEFT, format_timestamp, list_event_types, push_frame
from harness import ROOT


@pytest.fixture
def camera(server, blob_weights, request):
    """The name of a new camera on the shared server."""
    name = f"camera{abs(hash(request.node.name))}"
    if server.send_request("GET", "/v1/models/plumes").status_code == 404:
        server.request_json("PUT", "/v1/models/plumes", data=blob_weights)
    server.request_json("PUT", f"/v1/cameras/{name}", json={"model": "plumes"})
    return name


def push_view(server, camera, minute, *plumes, landscape=0, view=None):
    file = synthetic.draw_view(landscape, minute, *plumes)
    return push_frame(server, camera, minute, file=file, view=view)


def list_camera_events(server, camera):
    events = server.list_items("/v1/events")
    return [e["type"] for e in events if camera in (e["data"].get("camera"), e["data"].get("name"))]


@pytest.mark.parametrize(
    "names", [["north", "east", "south"], [None] * 3], ids=["named", "unnamed"]
)
def test_each_view_of_a_tour_is_tracked_separately(server, camera, names):
    for minute in range(15):
        plumes = [LEFT] * (minute % 3 == 1 and minute > 6)
        alerts = push_view(
            server, camera, minute, *plumes, landscape=minute % 3, view=names[minute % 3]
        )
        assert len(alerts) == (minute >= 13)
    described = server.request_json("GET", f"/v1/cameras/{camera}")
    assert [view["frames"] for view in described["views"]] == [5, 5, 5]
    assert (described["status"], described["moving"]) == ("ok", False)
    (alert,) = alerts
    assert alert["view"] == described["views"][1]["name"] == (names[1] or "auto-2")
    assert [frame["time"] for frame in alert["preceding_frames"]] == [
        format_timestamp(m) for m in (1, 4)
    ]
    preceding = server.send_request("GET", f"/v1/files/{alert['preceding_frames'][0]['image']}")
    assert preceding.content == synthetic.draw_view(1, 1)

    path = f"/v1/cameras/{camera}/snapshot"
    snapshot = server.send_request("GET", path)
    assert snapshot.content == synthetic.draw_view(2, 14)
    captured = parsedate_to_datetime(snapshot.headers["Last-Modified"])
    assert captured == datetime.fromisoformat(format_timestamp(14))
    view_snapshot = server.send_request("GET", path, params={"view": alert["view"]})
    assert view_snapshot.content == synthetic.draw_view(1, 13, LEFT)
    server.expect_error(404, "GET", path, params={"view": "west"})


def test_future_frame_is_rejected_and_shown_on_the_camera(server, camera):
    path = f"/v1/cameras/{camera}"
    server.expect_error(404, "GET", f"{path}/snapshot")
    for minute in range(3):
        push_view(server, camera, minute, LEFT)
    request = {
        "data": synthetic.draw_view(0, 3),
        "params": {"time": (datetime.now(UTC) + timedelta(hours=1)).isoformat()},
    }
    for expected_status in ("ok", "failing"):
        assert "in the future" in server.expect_error(400, "POST", f"{path}/frames", **request)
        described = server.request_json("GET", path)
        assert "in the future" in described["error"]
        assert (described["status"], described["open_alerts"]) == (expected_status, 1)


def draw_noise(level, seed):
    pixels = np.random.default_rng(seed).normal(level, 6, (192, 256, 3))
    return synthetic.encode_image(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


def draw_stuck_image(seed):
    image = Image.open(io.BytesIO(synthetic.draw_view(0, 999)))
    ImageDraw.Draw(image).text((4, 2), f"2026-08-14 15:{seed:02}:00", "white")
    return synthetic.encode_image(image)


@pytest.mark.parametrize(
    ("status", "draw"),
    [
        ("night", lambda seed: draw_noise(4, seed)),
        ("blank", lambda seed: draw_noise(128, seed)),
        ("blank", lambda seed: draw_noise(250, seed)),
        ("frozen", draw_stuck_image),
    ],
    ids=["black", "gray", "white", "stuck"],
)
def test_unusable_frames_have_a_status_and_close_no_alert(server, camera, status, draw):
    for minute in range(3):
        push_view(server, camera, minute, LEFT)
    for minute in range(5, 45, 5):
        assert len(push_frame(server, camera, minute, file=draw(minute))) == 1
    assert server.request_json("GET", f"/v1/cameras/{camera}")["status"] == status
    assert list_camera_events(server, camera) == ["alert.opened", f"camera.{status}"]


def test_gap_and_operator_close_alerts_with_their_reasons(server, camera):
    for minute in (0, 1, 2, 5000, 5001, 5002):
        alerts = push_view(server, camera, minute, LEFT)
    for _ in range(2):
        closed = server.request_json("POST", f"/v1/alerts/{alerts[0]['id']}/close")
        assert closed["state"] == "closed"
    for minute in range(5003, 5006):
        push_view(server, camera, minute, LEFT)
    reasons = [alert["close_reason"] for alert in server.list_items("/v1/alerts", camera=camera)]
    assert reasons == ["gap", "operator", None]
    assert list_camera_events(server, camera) == ["alert.opened", "alert.closed"] * 2 + [
        "alert.opened"
    ]


def test_fire_inside_a_dismissed_alert_opens_another_after_a_restart(start_camera_server):
    server, cloud, fire = start_camera_server(), (20, 30, 150, 160), (60, 80, 120, 140)
    server.request_json("PUT", "/v1/cameras/ridge", json={})
    for minute in range(3):
        push_view(server, "ridge", minute, cloud)
    for _ in range(2):
        server.request_json("POST", "/v1/alerts/1/verdict", json={"verdict": "false_alarm"})
    server.stop()
    server.start()
    assert server.send_request("GET", "/v1/cameras/ridge/snapshot").ok
    for minute in range(3, 10):
        push_view(server, "ridge", minute, cloud if minute < 7 else fire)
    assert list_event_types(server) == ["alert.opened", "alert.judged", "alert.opened"]
    assert [alert["id"] for alert in server.list_items("/v1/alerts", judged=False)] == [2]
    assert server.request_json("DELETE", "/v1/alerts/1/verdict")["verdict"] is None
    assert server.list_items("/v1/alerts", judged=True) == []


def test_null_resets_a_setting(server):
    path = "/v1/cameras/resets"
    defaults = server.request_json("PUT", path, json={})["settings"]
    changes = {"min_score": 0.5, "tile": 640, "model": "ffdet-n", "quiet_seconds": 60}
    changes |= {"views": [{"name": "north", "azimuth": 10}], "projection": "panorama"}
    assert server.request_json("PATCH", path, json=changes)["settings"] == defaults | changes
    assert server.request_json("PATCH", path, json=dict.fromkeys(changes))["settings"] == defaults
    invalid = {"projection": "pinhole", "field_of_view": 200}
    assert "under 180" in server.expect_error(400, "PATCH", path, json=invalid)


def read_stored_settings(server):
    with sqlite3.connect(server.data_directory / "firetower.db") as db:
        return db.execute("SELECT settings FROM cameras").fetchone()[0]


def test_settings_that_are_read_and_sent_back_keep_their_secrets(start_server):
    server, url = start_server(), "http://127.0.0.1:9/hunter2/snap.jpg?channel=2"
    settings = {"url": url, "username": "viewer", "password": "swordfish"}
    shown = server.request_json("PUT", "/v1/cameras/ridge", json=settings)["settings"]
    assert shown["url"] == "http://127.0.0.1:9/***"
    for method in ("PUT", "PATCH"):
        server.request_json(method, "/v1/cameras/ridge", json=shown | {"azimuth": 5})
        assert url in read_stored_settings(server)
        assert "swordfish" in read_stored_settings(server)
    moved = shown | {"url": "http://127.0.0.1:10/***"}
    assert "whole URL" in server.expect_error(400, "PUT", "/v1/cameras/ridge", json=moved)
    assert "whole URL" in server.expect_error(400, "PUT", "/v1/cameras/copy", json=shown)
    server.request_json("PATCH", "/v1/cameras/ridge", json={"url": "http://127.0.0.1:10/snap"})
    assert "swordfish" not in read_stored_settings(server)


def test_upgrade_redacts_stored_url_paths(start_server, tmp_path):
    path = tmp_path / "server0" / "data" / "firetower.db"
    path.parent.mkdir(parents=True)
    path.write_bytes(lzma.decompress((ROOT / "tests/fixtures/format-3.db.xz").read_bytes()))
    url = "http://127.0.0.1:9/hunter2/snap.jpg"
    with sqlite3.connect(path) as db:
        db.execute(
            "INSERT INTO cameras (name, settings, heard_ms)"
            " VALUES ('old', json_object('url', ?1, 'private_url', ?1), 0)",
            (url,),
        )
        db.execute(
            "INSERT INTO events (payload) SELECT json_object('type', 'camera.silent', 'timestamp',"
            " created_at, 'data',"
            " json_object('settings', json(json_remove(settings, '$.private_url'))))"
            " FROM cameras WHERE name = 'old'"
        )
    db.close()
    server = start_server("--workers", "0")
    assert (
        server.request_json("GET", "/v1/cameras/old")["settings"]["url"] == "http://127.0.0.1:9/***"
    )
    assert "hunter2" not in str(server.list_items("/v1/events"))
