import json
import lzma
import random
import signal
import sqlite3
import time
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook

from camera_helpers import push_frame, raise_alert
from harness import ROOT, wait_until
from notification_helpers import add_webhook, list_deliveries, wait_for_outbox


def add_receiver(mock_http_server, path, *statuses):
    """Responds with `statuses` in order, then 204. Returns the list of received requests."""
    received, pending = [], list(statuses)

    def respond(request):
        received.append((request.body, dict(request.headers)))
        return pending.pop(0) if pending else 204, {"Location": "/elsewhere"}, b""

    mock_http_server.routes[path] = respond
    return received


def create_webhook(server, mock_http_server, path, **options):
    return add_webhook(server, mock_http_server.url + path, **options)


def add_selective_receiver(server, mock_http_server, get_status):
    """Responds with get_status(event). Returns the webhook, and the list of accepted events."""
    accepted = []

    def respond(request):
        event = json.loads(request.body)
        status = get_status(event)
        if status == 204:
            accepted.append(event)
        return status, {}, b""

    mock_http_server.routes["/hook"] = respond
    return create_webhook(server, mock_http_server, "/hook"), accepted


def list_camera_events(events, camera):
    return [(e["type"], e["data"]["id"]) for e in events if e["data"].get("camera") == camera]


def test_events_are_signed_and_retried_with_the_same_id(start_camera_server, mock_http_server):
    server, received = (
        start_camera_server(),
        add_receiver(mock_http_server, "/hook?key=hunter2", 500, 302),
    )
    webhook = create_webhook(server, mock_http_server, "/hook?key=hunter2")
    alert = raise_alert(server, "ridge")
    wait_until(lambda: list_deliveries(server, webhook)[0]["state"] == "delivered")

    (delivery,) = list_deliveries(server, webhook)
    assert (delivery["attempts"], delivery["error"]) == (3, None)
    assert {headers["webhook-id"] for _, headers in received} == {delivery["message_id"]}
    for body, headers in received:
        event = Webhook(webhook["secret"]).verify(body, headers)
        assert (event["type"], event["data"]) == ("alert.opened", alert)
    assert "/elsewhere" not in mock_http_server.requested_paths
    exposed_text = server.send_request("GET", "/v1/webhooks").text
    assert webhook["secret"] not in exposed_text
    assert "hunter2" not in exposed_text


def test_hung_receiver_does_not_delay_others(start_camera_server, mock_http_server):
    server, received = start_camera_server(), add_receiver(mock_http_server, "/closings")
    mock_http_server.routes["/hang"] = mock_http_server.hang
    hung_webhook = create_webhook(server, mock_http_server, "/hang")
    create_webhook(server, mock_http_server, "/closings", events=["alert.closed"])
    raise_alert(server, "ridge")
    push_frame(server, "ridge", 60)
    wait_until(lambda: received)
    assert [b'"alert.closed"' in body for body, _ in received] == [True]
    assert [item["attempts"] for item in list_deliveries(server, hung_webhook)] == [0, 0]
    assert server.request_json("GET", f"/v1/webhooks/{hung_webhook['id']}")["pending"] == 2


def test_outbox_survives_sigkill(start_camera_server, mock_http_server):
    server = start_camera_server()
    webhook = create_webhook(server, mock_http_server, "/hook")
    raise_alert(server, "ridge")
    assert "404" in wait_until(lambda: list_deliveries(server, webhook)[0]["error"])
    server.stop(signal.SIGKILL)
    received = add_receiver(mock_http_server, "/hook")
    server.start()
    wait_until(lambda: list_deliveries(server, webhook)[0]["state"] == "delivered")
    assert len(received) == 1


def test_status_410_disables_a_webhook_until_it_is_tested(start_camera_server, mock_http_server):
    server, received = start_camera_server(), add_receiver(mock_http_server, "/hook", 410)
    webhook = create_webhook(server, mock_http_server, "/hook")
    path = f"/v1/webhooks/{webhook['id']}"
    raise_alert(server, "ridge")
    wait_until(lambda: not server.request_json("GET", path)["enabled"])
    push_frame(server, "ridge", 60)
    server.request_json("POST", f"{path}/test")
    wait_until(lambda: server.request_json("GET", path)["pending"] == 0)
    states = [(item["type"], item["state"]) for item in list_deliveries(server, webhook)]
    assert states == [("alert.opened", "failed"), ("webhook.test", "delivered")]
    assert len(received) == 2
    server.request_json("DELETE", path)
    server.expect_error(404, "GET", f"{path}/deliveries")


def test_each_cameras_events_arrive_in_order(start_camera_server, mock_http_server):
    server, generator, failure_counts = start_camera_server(), random.Random(1), {}

    def get_status(event):
        key = event["type"], event["data"]["id"]
        failure_counts.setdefault(key, generator.randrange(3) if failure_counts else 2)
        failure_counts[key] -= 1
        return 204 if failure_counts[key] < 0 else generator.choice([400, 500, 503])

    _, accepted = add_selective_receiver(server, mock_http_server, get_status)
    for start in (0, 100):
        for camera in ("ridge", "valley"):
            raise_alert(server, camera, start=start)
            push_frame(server, camera, start + 60)
    wait_for_outbox(server)
    for camera in ("ridge", "valley"):
        expected = list_camera_events(server.list_items("/v1/events"), camera)
        assert len(expected) == 4
        assert list_camera_events(accepted, camera) == expected


def test_an_undeliverable_event_holds_back_no_new_alert(start_camera_server, mock_http_server):
    server = start_camera_server()
    webhook, accepted = add_selective_receiver(
        server,
        mock_http_server,
        lambda event: 500 if (event["type"], event["data"]["id"]) == ("alert.opened", 1) else 204,
    )
    raise_alert(server, "ridge")
    push_frame(server, "ridge", 60)
    raise_alert(server, "valley")
    wait_until(lambda: accepted)
    assert list_camera_events(accepted, "valley") == [("alert.opened", 2)]
    raise_alert(server, "ridge", start=100)
    wait_until(lambda: len(accepted) == 3, timeout=45)  # the normal backoff takes over a minute
    assert list_camera_events(accepted, "ridge") == [("alert.closed", 1), ("alert.opened", 3)]
    skipped = list_deliveries(server, webhook)[0]
    assert (skipped["state"], skipped["attempts"]) == ("failed", 8)
    assert "status 500; skipped" in skipped["error"]


def test_any_2xx_succeeds_whatever_its_body(start_server, mock_http_server):
    server = start_server("--allow-net", "127.0.0.0/8")
    mock_http_server.routes["/hook"] = lambda _: (201, {}, bytes(3_000_000))
    webhook = create_webhook(server, mock_http_server, "/hook")
    for _ in range(2):
        server.request_json("POST", f"/v1/webhooks/{webhook['id']}/test")
    wait_for_outbox(server)
    deliveries = server.list_items(f"/v1/webhooks/{webhook['id']}/deliveries", order="newest")
    outcomes = [(item["event_id"], item["state"], item["attempts"]) for item in deliveries]
    assert outcomes == [(2, "delivered", 1), (1, "delivered", 1)]


@pytest.mark.parametrize("is_date", [False, True], ids=["seconds", "date"])
def test_retry_after_pauses_the_receiver(start_server, mock_http_server, is_date):
    server, request_times = start_server("--allow-net", "127.0.0.0/8"), []

    def respond(_):
        request_times.append(time.time())
        delay = formatdate(time.time() + 4, usegmt=True) if is_date else 3
        return (429, {"Retry-After": delay}, b"") if len(request_times) == 1 else (204, {}, b"")

    mock_http_server.routes["/hook"] = respond
    webhook = create_webhook(server, mock_http_server, "/hook")
    for _ in range(2):
        server.request_json("POST", f"/v1/webhooks/{webhook['id']}/test")
    wait_for_outbox(server)
    assert len(request_times) == 3
    assert request_times[1] - request_times[0] > 2.9


def test_a_secret_in_the_path_is_never_shown(start_server, mock_http_server):
    server = start_server("--allow-net", "127.0.0.0/8")
    mock_http_server.routes["/hunter2"] = lambda _: (404, {}, b"Cannot POST /hunter2")
    webhook = create_webhook(server, mock_http_server, "/hunter2", name="Dispatch")
    assert (webhook["name"], webhook["url"]) == ("Dispatch", f"{mock_http_server.url}/...")
    server.request_json("POST", "/v1/webhooks/1/test")
    wait_until(lambda: list_deliveries(server, webhook)[0]["error"])
    for route in ("/v1/webhooks", "/v1/events", "/v1/webhooks/1/deliveries"):
        assert "hunter2" not in server.send_request("GET", route).text
    assert "hunter2" not in server.log_path.read_text()


def test_a_format_3_outbox_is_redacted_and_delivered(start_server, mock_http_server, tmp_path):
    received, url = add_receiver(mock_http_server, "/hunter2"), f"{mock_http_server.url}/hunter2"
    database = tmp_path / "server0" / "data" / "firetower.db"
    database.parent.mkdir(parents=True)
    database.write_bytes(lzma.decompress((ROOT / "tests/fixtures/format-3.db.xz").read_bytes()))
    record = {"url": url, "events": None}
    payload = {"type": "webhook.test", "timestamp": "2026-08-14T15:00:00Z", "data": record}
    with sqlite3.connect(database) as db:
        insert = "INSERT INTO webhooks (id, url, secret, record) VALUES (9, ?, 'whsec_AAAA', ?)"
        db.execute(insert, (url, json.dumps(record)))
        db.execute("INSERT INTO events (payload) VALUES (?)", (json.dumps(payload),))
        db.execute("INSERT INTO deliveries (webhook_id, event_id) SELECT 9, id FROM events")
        (event_count,) = db.execute("SELECT count(*) FROM events").fetchone()
    db.close()
    server = start_server("--allow-net", "127.0.0.0/8")
    wait_until(lambda: len(received) == event_count)
    webhook = server.request_json("GET", "/v1/webhooks/9")
    assert (webhook["format"], webhook["url"]) == ("json", f"{mock_http_server.url}/...")
    assert not any(b"hunter2" in body for body, _ in received)
