"""The console's operator pages: home, alerts and the map."""

import io
import math
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import synthetic
from browser import check_layout, sign_in
from camera_helpers import LEFT, push_frame, raise_alert
from harness import wait_until

CENTER = (96, 60, 160, 130)


def measure_plume_fraction(canvas):
    """Returns the fraction of the canvas's pixels that have the synthetic smoke's color."""
    data = canvas.evaluate(
        """async (canvas) => {
            const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg"));
            return [...new Uint8Array(await blob.arrayBuffer())];
        }"""
    )
    pixels = np.asarray(Image.open(io.BytesIO(bytes(data)))).astype(int)
    return (np.abs(pixels - synthetic.COLORS["smoke"]).max(2) < 25).mean()


def test_home_page_shows_cameras_and_announces_a_new_alert(open_console, start_camera_server):
    server = start_camera_server()
    for name in ("ridge", "valley"):
        server.request_json("PUT", f"/v1/cameras/{name}", json={})
    push_frame(server, "ridge", 0)
    page = open_console(server)
    expect(page.get_by_text("No open alerts")).to_be_visible()
    expect(page.get_by_text("1 of 2 cameras cannot detect")).to_be_visible()
    expect(page.get_by_role("link", name="valley")).to_contain_text("waiting")
    expect(page.get_by_role("link", name="ridge")).to_contain_text(re.compile("ok.* ago"))
    expect(page).to_have_title("Home · firetower")

    for minute in (1, 2, 3):
        push_frame(server, "ridge", minute, LEFT)
    expect(page).to_have_title("(1) smoke at ridge · Home · firetower")
    wait_until(
        lambda: measure_plume_fraction(page.get_by_role("img", name="frame of ridge")) > 0.05
    )
    check_layout(page, "home")
    page.get_by_role("link", name="smoke at ridge").click()
    expect(page).to_have_url(f"{server.url}/#/alerts/1")
    expect(page.get_by_role("heading", name="Alert 1")).to_be_visible()

    server.stop()
    expect(page).to_have_title(re.compile("^Offline"))
    expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_alert_loop_runs_from_before_the_smoke_to_the_latest_frame(
    open_console, start_camera_server
):
    server = start_camera_server()
    server.request_json("PUT", "/v1/cameras/ridge", json={})
    for minute, plumes in enumerate([[], [], [LEFT], [LEFT], [LEFT], []]):
        push_frame(server, "ridge", minute, file=synthetic.draw_view(1, minute, *plumes))
    page = open_console(server, "alerts/1")
    caption, canvas = page.locator("figcaption"), page.get_by_role("img", name="alert's frames")
    expect(caption).to_contain_text(re.compile("^6 of 6.*latest frame"))
    expect(caption).to_contain_text(re.compile("^1 of 6.*2 min before"))

    page.get_by_role("slider").fill("1")
    expect(page.get_by_role("button", name="Play")).to_have_attribute("aria-pressed", "false")
    assert measure_plume_fraction(canvas) == 0
    page.keyboard.press("ArrowRight")
    expect(caption).to_contain_text(re.compile("^3 of 6.*· first detection"))
    zoomed_fraction = wait_until(lambda: measure_plume_fraction(canvas))
    check_layout(page, "alert")
    page.keyboard.press("z")
    expect(page.get_by_role("button", name="Zoom", exact=True)).to_have_attribute(
        "aria-pressed", "false"
    )
    assert 0 < measure_plume_fraction(canvas) < zoomed_fraction


def test_keyboard_verdicts_undo_and_the_unjudged_filter(open_console, start_camera_server):
    server = start_camera_server()
    for name in ("ridge", "valley"):
        raise_alert(server, name)
    page = open_console(server, "alerts")

    def wait_for_verdict(alert_id, expected):
        path = f"/v1/alerts/{alert_id}"
        wait_until(lambda: server.request_json("GET", path)["verdict"] == expected)

    page.get_by_role("link", name="smoke at valley").click()
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    page.keyboard.type("13")
    expect(page.get_by_role("button", name="False alarm", pressed=True)).to_be_visible()
    for expected in ("fire", None):
        expect(page.locator("[aria-busy]")).to_have_count(0)
        page.keyboard.press("u")
        wait_for_verdict(2, expected)

    page.get_by_label("Add judged frames").press_sequentially("mistakes1")
    wait_for_verdict(2, None)  # typing "1" in a field is no shortcut
    page.get_by_role("button", name="False alarm").click()
    expect(page.get_by_role("link", name="mistakes1:1")).to_be_visible()
    page.keyboard.press("n")
    expect(page.get_by_role("heading", name="Alert 1: smoke at ridge")).to_be_visible()
    page.get_by_role("button", name="Close alert").click()
    expect(page.locator(".badge.closed")).to_be_visible()

    page.get_by_role("link", name="Alerts", exact=True).click()
    expect(page.locator(".tile")).to_have_count(2)
    check_layout(page, "alerts")
    page.get_by_label("Only unjudged").check()
    expect(page.locator(".tile strong")).to_have_text(["smoke at ridge"])
    page.reload()
    expect(page.locator(".tile strong")).to_have_text(["smoke at ridge"])


def test_operator_token_reviews_but_sees_no_settings(open_console, start_camera_server):
    server = start_camera_server()
    raise_alert(server, "ridge")
    server.stop()
    server.flags += ("--token", "admin-1", "--operator-token", "operator-1")
    server.flags += ("--predict-token", "predict-1")
    server.start()
    page = open_console(server, "alerts/1")
    sign_in(page, "predict-1")
    expect(page.get_by_role("alert")).to_contain_text("not accepted")
    sign_in(page, "operator-1")
    page.get_by_role("button", name="Fire", exact=True).click()
    expect(page.get_by_role("button", name="Fire", pressed=True)).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(4)

    # A notification's link opens a new tab, which must not ask for the token again.
    for fragment, heading in (("", "Open alerts"), ("map", "Map"), ("cameras/ridge", "ridge")):
        page = open_console(server, fragment)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    expect(page.get_by_text("Latest frame")).to_be_visible()
    expect(page.locator("main").get_by_role("button")).to_have_count(0)
    check_layout(page, "operator-camera")

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, "admin-1")
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_visible()
    expect(open_console(server).get_by_label("Token")).to_be_visible()


def get_marker_position(page, name):
    circle = page.locator(".map a", has_text=re.compile(f"^{name}")).locator("circle")
    return np.array([float(circle.get_attribute(axis)) for axis in ("cx", "cy")])


def create_incident(server, longitude):
    """Two cameras, 0.1 degrees to either side of `longitude`, see a fire to their north."""
    for name, offset, azimuth in (("west", -0.1, 45), ("east", 0.1, 315)):
        settings = {"latitude": -17, "longitude": (longitude + offset + 180) % 360 - 180}
        settings |= {"azimuth": azimuth, "field_of_view": 60}
        server.request_json("PUT", f"/v1/cameras/{name}", json=settings)
        for minute in range(3):
            push_frame(server, name, minute, CENTER)


def test_map_works_offline_across_the_antimeridian(open_console, start_camera_server):
    server = start_camera_server()
    create_incident(server, 180)
    server.request_json("PUT", "/v1/cameras/drone", json={})
    page = open_console(server, "map")
    for selector, count in ((".cone", 2), (".bearing", 2), (".incident", 1), (".map image", 0)):
        expect(page.locator(selector)).to_have_count(count)
    expect(page.get_by_text("Not on the map")).to_contain_text("drone")
    check_layout(page, "map")

    def get_baseline():
        return get_marker_position(page, "east") - get_marker_position(page, "west")

    wait_until(lambda: get_baseline()[0] > 300)  # fitted to the desktop width
    width = get_baseline()[0]
    offset = get_marker_position(page, "Incident") - get_marker_position(page, "west")
    assert offset / width == pytest.approx([0.5, -0.5], abs=0.03)
    page.get_by_role("button", name="Zoom out").click()
    wait_until(lambda: math.isclose(get_baseline()[0], width / 2))

    page.locator(".map .incident circle").click()
    expect(page.locator("dd", has_text="±")).to_be_visible()
    check_layout(page, "alert-located")


def test_map_loads_the_configured_tiles(open_console, start_server, mock_http_server):
    # This point is at the center of tile x=2794, y=6556 at zoom 14.
    x, y, count = 2794.5, 6556.5, 2**14
    latitude = math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * y / count))))
    tile = synthetic.encode_image(Image.new("RGB", (256, 256), "darkseagreen"), "PNG")
    mock_http_server.routes["/14/2794/6556.png"] = tile
    server = start_server("--tile-url", mock_http_server.url + "/{z}/{x}/{y}.png")
    position = {"latitude": latitude, "longitude": x / count * 360 - 180}
    server.request_json("PUT", "/v1/cameras/ridge", json=position)
    page = open_console(server, "map", allowed_origins=[mock_http_server.url])
    image = page.locator('image[href$="/14/2794/6556.png"]')
    corner = np.array([float(image.get_attribute(axis)) for axis in "xy"])
    assert get_marker_position(page, "ridge") - corner == pytest.approx([128, 128], abs=0.5)
    wait_until(lambda: "/14/2794/6556.png" in mock_http_server.requested_paths)
    check_layout(page, "map-tiles")
