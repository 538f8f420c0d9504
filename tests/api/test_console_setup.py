"""The console's forms for cameras and notifications."""

import re

import pytest
from playwright.sync_api import expect

import synthetic
from browser import HTML_PAYLOAD, check_layout, drag_over
from camera_helpers import format_timestamp, push_frame
from contract import SPEC
from harness import wait_until
from rtsp_helpers import RtspServer
from video_helpers import encode_video


def get_settings(server, camera):
    return server.request_json("GET", f"/v1/cameras/{camera}")["settings"]


def save_settings(page):
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved at")).to_be_visible()


def test_new_camera_is_tested_before_it_is_added(
    open_console, start_camera_server, mock_http_server
):
    server = start_camera_server()
    mock_http_server.routes["/snapshot"] = synthetic.draw_frame(0)
    page = open_console(server, "cameras")
    page.get_by_label("Name", exact=True).fill("ridge")
    page.get_by_label("URL").fill(f"{mock_http_server.url}/missing")
    page.keyboard.press("Tab")
    expect(page.locator(".failure")).to_contain_text("404")
    page.get_by_role("button", name="Add camera").click()
    expect(page.get_by_role("button", name="Add it anyway")).to_be_visible()
    assert server.list_items("/v1/cameras") == []
    check_layout(page, "camera-test-failed")

    page.get_by_label("URL").fill(f"{mock_http_server.url}/snapshot")
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text(re.compile("Connected: 256.192"))).to_be_visible()
    check_layout(page, "camera-test")
    page.get_by_role("button", name="Add camera").click()
    expect(page.get_by_role("heading", name="ridge")).to_be_visible()
    expect(page.get_by_text("Latest frame")).to_be_visible()

    # The form shows a redacted URL, which must neither be tested nor saved as it is.
    page.get_by_label("Azimuth").last.fill("90")
    save_settings(page)
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("Connected")).to_be_visible()
    assert set(mock_http_server.requested_paths) == {"/missing", "/snapshot"}
    page.go_back()
    expect(page.get_by_role("row", name="ridge")).to_contain_text("ok")
    check_layout(page, "cameras")


def test_camera_form_has_every_setting_and_an_emptied_field_resets(
    open_console, start_camera_server
):
    server = start_camera_server()
    server.request_json("PUT", "/v1/cameras/ridge", json={"min_score": 0.6, "quiet_seconds": 60})
    push_frame(server, "ridge", 0)
    page = open_console(server, "cameras/ridge")
    form = page.locator("section", has_text="Settings").locator("form")
    expect(form).to_be_visible()
    names = form.locator("[name]").evaluate_all("(inputs) => inputs.map((input) => input.name)")
    spec_names = SPEC["components"]["schemas"]["CameraSettings"]["properties"]
    assert {*names, "ignore_zones", "views"} == set(spec_names)

    form.get_by_label("Lowest score").clear()
    form.get_by_label("Close after").clear()
    form.get_by_label("Azimuth").fill("0")
    save_settings(page)
    settings = get_settings(server, "ridge")
    assert (settings.get("min_score"), settings["quiet_seconds"], settings["azimuth"]) == (
        None,
        900,
        0,
    )
    expect(form.get_by_label("Close after")).to_have_value("900")

    canvas = page.get_by_role("img", name="ignore zones")
    drag_over(page, canvas, (0.5, 0.1), (0.9, 0.4))
    expect(page.get_by_role("button", name="Remove")).to_be_visible()
    drag_over(page, canvas, (0.9, 0.4), (0.7, 0.6))
    expected = [pytest.approx({"x_min": 0.5, "y_min": 0.1, "x_max": 0.7, "y_max": 0.6}, abs=0.01)]
    wait_until(lambda: get_settings(server, "ridge")["ignore_zones"] == expected)
    check_layout(page, "camera")

    caption = page.get_by_text("Latest frame").locator("time")
    expect(caption).to_have_attribute("datetime", format_timestamp(0).replace("Z", ".000Z"))
    push_frame(server, "ridge", 1)
    expect(caption).to_have_attribute("datetime", format_timestamp(1).replace("Z", ".000Z"))


def test_each_view_has_its_own_zones_and_direction(open_console, start_camera_server):
    server = start_camera_server()
    server.request_json(
        "PUT", "/v1/cameras/ridge", json={"views": [{"name": "south", "azimuth": 180}]}
    )
    for minute, view in enumerate(("north", "south")):
        push_frame(server, "ridge", minute, view=view)
    page = open_console(server, "cameras/ridge")
    page.locator("[name=view]").select_option("north")
    expect(page.get_by_text("Latest frame").locator("time")).to_have_attribute(
        "datetime", format_timestamp(0).replace("Z", ".000Z")
    )
    drag_over(page, page.get_by_role("img", name="ignore zones"), (0.5, 0.1), (0.9, 0.4))
    expect(page.get_by_role("button", name="Remove")).to_be_visible()
    page.get_by_label("Azimuth").first.fill("10")
    page.get_by_role("button", name="Save view").click()
    wait_until(lambda: get_settings(server, "ridge")["views"][-1].get("azimuth") == 10)
    settings = get_settings(server, "ridge")
    south, north = settings["views"]
    assert (len(north["ignore_zones"]), settings["ignore_zones"], south["azimuth"]) == (1, [], 180)
    check_layout(page, "camera-views")


def test_notification_destination_is_added_tested_and_deleted(
    open_console, start_server, mock_http_server
):
    server = start_server("--allow-net", "127.0.0.1")
    page = open_console(server, "notifications")
    expect(page.get_by_text("--public-url")).to_be_visible()
    page.get_by_label("Name").fill(HTML_PAYLOAD)
    page.get_by_label("URL").fill(f"{mock_http_server.url}/secret-topic")
    mock_http_server.routes["/secret-topic"] = lambda _: (503, {}, b"")
    page.get_by_role("button", name="Add and send a test").click()
    destination = page.locator("section", has=page.get_by_role("heading", name=HTML_PAYLOAD))
    expect(destination).to_contain_text("503")
    check_layout(page, "notifications")

    mock_http_server.routes["/secret-topic"] = b"{}"
    destination.get_by_role("button", name="Send a test").click()
    expect(destination.locator(".delivered").first).to_be_visible()
    expect(destination).not_to_contain_text("secret-topic")
    assert server.list_items("/v1/webhooks")[0]["format"] == "ntfy"
    destination.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("no destinations yet")).to_be_visible()


def test_self_signed_certificate_is_trusted_with_one_click(open_console, start_server, tmp_path):
    server = start_server("--allow-net", "127.0.0.1")
    video = encode_video(tmp_path / "a.mp4", [synthetic.draw_image(0, [], (256, 192)).image] * 10)
    with RtspServer(tmp_path) as rtsp_server:
        rtsp_server.publish("live", video)
        page = open_console(server, "cameras")
        page.get_by_label("URL").fill(f"{rtsp_server.tls_url}/live")
        page.keyboard.press("Tab")
        trust_button = page.get_by_role("button", name="Trust this certificate")
        expect(trust_button).to_be_visible()
        check_layout(page, "camera-certificate")
        trust_button.click()
        expect(page.get_by_text("Connected")).to_be_visible()
        expect(page.get_by_label("Certificate")).to_have_value(rtsp_server.certificate.fingerprint)
