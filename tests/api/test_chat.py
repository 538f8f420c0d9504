"""Messages for people: ntfy against a real server, and the other services against strict mocks."""

import io
import json
import time

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import synthetic
from brokers import NtfyServer
from camera_helpers import list_event_types, push_frame, raise_alert
from chat_mocks import DiscordMock, SlackMock, TelegramMock
from harness import wait_until
from notification_helpers import (
    add_webhook,
    judge_alert,
    list_deliveries,
    raise_aimed_alert,
    wait_for_outbox,
)

PUBLIC_URL = "https://fire.example.org/tower"
FIRE, SOUTH, WEST = (37.4, -122.1), (37.3, -122.1), (37.4, -122.2)
BOX_COLOR = (255, 214, 0)


@pytest.fixture
def chats():
    with SlackMock() as slack, DiscordMock() as discord, TelegramMock() as telegram:
        yield slack, discord, telegram


@pytest.fixture
def ntfy(tmp_path):
    with NtfyServer(tmp_path / "ntfy") as running:
        yield running


def subscribe_all(server, chats, ntfy):
    for chat in chats:
        add_webhook(server, chat.url, format=chat.format)
    add_webhook(server, f"{ntfy.url}/s3cretTopic", format="ntfy")


def get_last_message(chat):
    return chat.messages[max(chat.messages)]


def list_last_texts(chats, ntfy):
    published = ntfy.list_messages("s3cretTopic")[-1]
    ntfy_text = "\n".join([published["title"], published["message"], published.get("click", "")])
    return [get_last_message(chat).text for chat in chats] + [ntfy_text]


def find_box_pixels(image):
    return np.abs(np.asarray(image).astype(int) - BOX_COLOR).max(axis=2) < 40


def test_an_incident_is_one_message_that_is_updated(start_camera_server, chats, ntfy):
    server, (slack, discord, telegram) = start_camera_server("--public-url", PUBLIC_URL), chats
    subscribe_all(server, chats, ntfy)
    alert = raise_aimed_alert(server, "south_ridge", SOUTH, FIRE)
    wait_for_outbox(server)
    for text in list_last_texts(chats, ntfy):
        assert "camera south_ridge" in text
        assert "2026-08-14 15:00:00 UTC" in text
        assert f"{alert['bearing']:.1f} degrees (N)" in text
        assert text.endswith(f"{PUBLIC_URL}/#/alerts/{alert['id']}")
    (published,) = ntfy.list_messages("s3cretTopic")
    attachment = Image.open(io.BytesIO(ntfy.session.get(published["attachment"]["url"]).content))
    for image in (attachment, get_last_message(discord).image, get_last_message(telegram).image):
        assert image.width == 960
        assert find_box_pixels(image).sum() > 1000

    raise_aimed_alert(server, "west", WEST, FIRE)
    wait_for_outbox(server)
    (incident,) = server.list_items("/v1/incidents")
    position = f"{incident['latitude']:.5f}, {incident['longitude']:.5f}"
    for text in list_last_texts(chats, ntfy):
        assert f"Position: {position} (within {incident['radius_meters']} m)" in text
        assert "cameras south_ridge, west" in text

    for camera in ("south_ridge", "west"):
        server.request_json("DELETE", f"/v1/cameras/{camera}")
    wait_for_outbox(server)
    assert all("Closed incident" in text for text in list_last_texts(chats, ntfy))
    assert (len(slack.messages), len(discord.messages), len(telegram.messages)) == (4, 1, 1)
    published = ntfy.list_messages("s3cretTopic")
    assert len({message["sequence_id"] for message in published}) == 1
    assert [message["priority"] for message in published] == [5, 5, 2, 2]

    routes = ["/v1/webhooks", "/v1/events", *(f"/v1/webhooks/{n}/deliveries" for n in range(1, 5))]
    shown = [server.send_request("GET", route).text for route in routes]
    assert "s3cret" not in "".join(shown) + server.log_path.read_text()


def test_a_new_alert_is_not_hidden_in_an_old_message(start_camera_server, chats):
    server, (_, discord, telegram) = start_camera_server(), chats
    for chat in (discord, telegram):
        add_webhook(server, chat.url, format=chat.format)
    south = raise_aimed_alert(server, "south", SOUTH, FIRE)
    judge_alert(server, south, "other_smoke")
    wait_for_outbox(server)
    raise_aimed_alert(server, "west", WEST, FIRE)
    wait_for_outbox(server)
    for chat in (discord, telegram):
        first, second = chat.messages.values()
        assert first.text.startswith("Other smoke: camera south")
        assert (first.edit_count, second.edit_count) == (1, 0)
        chat.messages.clear()  # someone deletes them
    judge_alert(server, south, "fire")
    wait_for_outbox(server)
    for chat in (discord, telegram):
        (message,) = chat.messages.values()
        assert "Confirmed fire" in message.text


def test_a_small_detection_is_zoomed(start_camera_server, chats):
    server, (_, discord, _) = start_camera_server(), chats
    add_webhook(server, discord.url, format="discord")
    server.request_json("PUT", "/v1/cameras/ridge", json={"size": 512})
    for minute in range(3):
        frame = synthetic.draw_frame(minute, (800, 80, 864, 150), size=(1024, 768))
        alerts = push_frame(server, "ridge", minute, file=frame)
    wait_for_outbox(server)
    (message,) = discord.messages.values()
    box_pixels = find_box_pixels(message.image)
    box = alerts[0]["box"]
    assert box_pixels.sum(axis=1).max() > 3 * (box["x_max"] - box["x_min"])
    assert box_pixels.sum(axis=0).max() > 3 * (box["y_max"] - box["y_min"])


def test_a_class_name_stays_text(start_camera_server, blob_weights, chats, ntfy):
    server, label = start_camera_server(), "<!channel> & *fumée* [a](b) @all \\n 🔥"
    header_size = int.from_bytes(blob_weights[:8], "little")
    metadata = json.loads(blob_weights[8 : 8 + header_size])["__metadata__"]
    metadata = {key: text.replace('"smoke"', json.dumps(label)) for key, text in metadata.items()}
    weights = safetensors.numpy.save(safetensors.numpy.load(blob_weights), metadata)
    server.request_json("PUT", "/v1/models/renamed", data=weights)
    server.request_json("PUT", "/v1/defaults/camera", json={"model": "renamed"})
    subscribe_all(server, chats, ntfy)
    assert raise_alert(server, "ridge")["label"] == label
    wait_for_outbox(server)
    for text in list_last_texts(chats, ntfy):
        assert text.splitlines()[0] == f"Alert: camera ridge, {label}"


def test_camera_faults_and_test_events_are_text_messages(start_camera_server, chats, ntfy):
    server = start_camera_server("--public-url", PUBLIC_URL + "/")
    subscribe_all(server, chats, ntfy)
    for webhook in server.list_items("/v1/webhooks"):
        server.request_json("POST", f"/v1/webhooks/{webhook['id']}/test")
    wait_for_outbox(server)
    assert all(text.startswith("Test message") for text in list_last_texts(chats, ntfy))
    server.request_json("PUT", "/v1/cameras/ridge", json={"silent_seconds": 1})
    wait_until(lambda: "camera.silent" in list_event_types(server))
    wait_for_outbox(server)
    for text in list_last_texts(chats, ntfy):
        assert text.startswith("Camera ridge: silent")
        assert text.endswith(f"{PUBLIC_URL}/#/cameras/ridge")
    server.request_json("PATCH", "/v1/cameras/ridge", json={"silent_seconds": 600})
    push_frame(server, "ridge", 0)
    wait_for_outbox(server)
    assert all(text.startswith("Camera ridge: recovered") for text in list_last_texts(chats, ntfy))


def test_night_is_not_announced_and_a_gap_is_explained(start_camera_server, chats):
    server, (slack, _, _) = start_camera_server(), chats
    add_webhook(server, slack.url, format="slack")
    raise_alert(server, "ridge")
    for minute in range(5, 45, 5):
        pixels = np.random.default_rng(minute).integers(0, 10, (192, 256, 3), np.uint8)
        push_frame(server, "ridge", minute, file=synthetic.encode_image(Image.fromarray(pixels)))
    for minute in range(5000, 5040, 5):
        push_frame(server, "ridge", minute)
    assert {"camera.night", "camera.recovered"} <= set(list_event_types(server))
    wait_for_outbox(server)
    opened, closed = slack.messages.values()
    assert opened.text.startswith("Alert")
    assert "may still be burning" in closed.text


def test_ntfy_without_attachments_gets_the_text(start_camera_server, tmp_path):
    server = start_camera_server()
    with NtfyServer(tmp_path / "ntfy", allows_attachments=False) as ntfy:
        add_webhook(server, f"{ntfy.url}/fires", format="ntfy")
        raise_alert(server, "ridge")
        wait_for_outbox(server)
        (message,) = ntfy.list_messages("fires")
    assert "attachment" not in message
    assert message["message"].startswith("First seen: 2026-08-14 15:00:00 UTC\n")


def test_a_failed_upload_is_followed_by_the_text(start_camera_server, chats):
    server, (_, _, telegram) = start_camera_server(), chats
    telegram.queued_responses.append((None, None))
    webhook = add_webhook(server, telegram.url, format="telegram")
    raise_alert(server, "ridge")
    wait_for_outbox(server)
    assert list_deliveries(server, webhook)[0]["attempts"] == 1
    server.request_json("DELETE", "/v1/cameras/ridge")
    wait_for_outbox(server)
    (message,) = telegram.messages.values()
    assert (message.image, message.edit_count) == (None, 1)
    assert message.text.startswith("Closed: camera ridge")


def test_rate_limits_and_reasons_come_from_the_response_body(start_server, chats):
    server, (slack, discord, telegram) = start_server("--allow-net", "127.0.0.0/8"), chats
    slack.queued_responses.append((410, "channel_is_archived"))
    discord.queued_responses.append((429, {"message": f"No {discord.secret}", "retry_after": 3.5}))
    limit = {"description": f"No {telegram.secret}", "parameters": {"retry_after": 4}}
    telegram.queued_responses.append((429, limit))
    webhooks = [add_webhook(server, chat.url, format=chat.format) for chat in chats]
    start = time.monotonic()
    for webhook in webhooks:
        server.request_json("POST", f"/v1/webhooks/{webhook['id']}/test")
    errors = [wait_until(lambda w=w: list_deliveries(server, w)[0]["error"]) for w in webhooks]
    assert [error.split("status ")[1] for error in errors] == [
        "410: channel_is_archived",
        "429: No ...",
        "429: No ...",
    ]
    wait_until(lambda: discord.messages or telegram.messages)
    assert time.monotonic() - start > 3.4
    wait_until(lambda: discord.messages and telegram.messages)


@pytest.mark.parametrize(
    ("sink_format", "url", "example"),
    [
        ("ntfy", "http://127.0.0.1:1/", "TOPIC"),
        ("ntfy", "127.0.0.1/s3cret", "TOPIC"),
        ("telegram", "http://127.0.0.1:1/bot1:s3cret/sendMessage", "chat_id=CHAT"),
        ("telegram", "http://127.0.0.1:1/s3cret?chat_id=1", "botTOKEN"),
        ("slack", "ftp://127.0.0.1:1/s3cret", "hooks.slack.com"),
    ],
)
def test_an_incomplete_url_is_rejected_with_an_example(server, sink_format, url, example):
    detail = server.expect_error(
        400, "POST", "/v1/webhooks", json={"url": url, "format": sink_format}
    )
    assert example in detail
    assert "s3cret" not in detail
