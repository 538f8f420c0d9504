"""Polled cameras and their health statuses."""

import base64
import hashlib
import itertools
import json
from urllib.request import parse_http_list, parse_keqv_list

import pytest

import synthetic
from camera_helpers import LEFT, get_camera_status, list_event_types, push_frame
from harness import wait_until

FAST_POLLING = {"interval_seconds": 0.1, "silent_seconds": 600}
USER, PASSWORD = "ranger", "p@ss:w/ord"


def make_live_route(*plumes):
    seeds = itertools.count()
    return lambda _: (200, {}, synthetic.draw_frame(next(seeds), *plumes))


def compute_md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def has_digest_auth(request):
    scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
    if scheme != "Digest":
        return False
    sent = parse_keqv_list(parse_http_list(rest))
    secret, target = compute_md5(USER, "cam", PASSWORD), compute_md5("GET", request.path)
    return sent["response"] == compute_md5(secret, "n1", sent["nc"], sent["cnonce"], "auth", target)


def has_basic_auth(request):
    expected = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    return request.headers.get("Authorization") == f"Basic {expected}"


@pytest.mark.parametrize(
    ("challenge", "check"),
    [
        ('Basic realm="cam"', has_basic_auth),
        ('Digest realm="cam", nonce="n1", qop="auth"', has_digest_auth),
    ],
    ids=["basic", "digest"],
)
def test_camera_is_polled_with_credentials_that_are_not_exposed(
    start_camera_server, mock_http_server, challenge, check
):
    frames, unauthorized = make_live_route(LEFT), (401, {"WWW-Authenticate": challenge}, b"")
    mock_http_server.routes["/snap?key=hunter2"] = lambda request: (
        frames(request) if check(request) else unauthorized
    )
    server, responses = start_camera_server(), []
    server.session.hooks["response"].append(lambda response, **_: responses.append(response.text))
    settings = {**FAST_POLLING, "url": f"{mock_http_server.url}/snap?key=hunter2", "username": USER}
    server.request_json("PUT", "/v1/cameras/ridge", json={**settings, "password": "hunter2"})
    wait_until(lambda: get_camera_status(server, "ridge") == "unreachable")
    assert "password" in server.request_json("GET", "/v1/cameras/ridge")["error"]

    server.request_json("PATCH", "/v1/cameras/ridge", json={"password": PASSWORD})
    wait_until(lambda: server.list_items("/v1/alerts"))
    assert list_event_types(server) == ["camera.unreachable", "camera.recovered", "alert.opened"]
    server.expect_error(
        400, "PUT", "/v1/cameras/ridge", data=json.dumps({"password": PASSWORD})[:-2]
    )
    server.expect_error(400, "PUT", "/v1/cameras/ridge", json={"password": ["hunter2"]})
    server.list_items("/v1/cameras")
    exposed_text = "".join(responses) + server.log_path.read_text()
    assert "hunter2" not in exposed_text
    assert PASSWORD not in exposed_text


def test_each_failure_mode_has_a_status_and_an_event(start_camera_server, mock_http_server):
    mock_http_server.routes = {
        "/frozen": synthetic.draw_frame(0, LEFT),
        "/login": b"<html>",
        "/hang": mock_http_server.hang,
    }
    mock_http_server.routes["/live"] = make_live_route()
    server = start_camera_server()
    for name in ("hang", "frozen", "login", "gone", "live"):
        server.request_json(
            "PUT",
            f"/v1/cameras/{name}",
            json={**FAST_POLLING, "url": f"{mock_http_server.url}/{name}"},
        )
    server.request_json("PUT", "/v1/cameras/mute", json={"silent_seconds": 1})
    expected = {"hang": "waiting", "frozen": "frozen", "login": "failing", "gone": "unreachable"}
    expected |= {"live": "ok", "mute": "silent"}
    wait_until(
        lambda: {c["name"]: c["status"] for c in server.list_items("/v1/cameras")} == expected
    )
    assert "HTML" in server.request_json("GET", "/v1/cameras/login")["error"]
    assert server.list_items("/v1/alerts") == []  # an identical image counts as one frame

    server.request_json("PATCH", "/v1/cameras/mute", json={"silent_seconds": 600})
    push_frame(server, "mute", 0)
    events = sorted(
        (event["data"]["name"], event["type"]) for event in server.list_items("/v1/events")
    )
    assert events == [
        ("frozen", "camera.frozen"),
        ("gone", "camera.unreachable"),
        ("login", "camera.failing"),
        ("mute", "camera.recovered"),
        ("mute", "camera.silent"),
    ]


def test_address_policy_applies_to_cameras_and_webhooks(start_server, mock_http_server):
    server = start_server()
    webhook = server.request_json(
        "POST", "/v1/webhooks", json={"url": f"{mock_http_server.url}/hook"}
    )
    server.request_json(
        "PUT", "/v1/cameras/lan", json={**FAST_POLLING, "url": f"{mock_http_server.url}/snap"}
    )
    wait_until(lambda: get_camera_status(server, "lan") == "unreachable")
    assert "--allow-net" in server.request_json("GET", "/v1/cameras/lan")["error"]
    error = wait_until(
        lambda: server.list_items(f"/v1/webhooks/{webhook['id']}/deliveries")[0]["error"]
    )
    assert "--allow-net" in error
    assert mock_http_server.requested_paths == []
