"""Adds webhooks, and raises alerts with known bearings."""

import math

from camera_helpers import push_frame
from harness import wait_until

CENTERED_PLUME = (96, 60, 160, 130)


def add_webhook(server, url, **options):
    return server.request_json("POST", "/v1/webhooks", json={"url": url, **options})


def list_deliveries(server, webhook):
    return server.list_items(f"/v1/webhooks/{webhook['id']}/deliveries")


def wait_for_outbox(server):
    wait_until(lambda: not any(item["pending"] for item in server.list_items("/v1/webhooks")))


def judge_alert(server, alert, verdict):
    server.request_json("POST", f"/v1/alerts/{alert['id']}/verdict", json={"verdict": verdict})


def compute_course(origin, target):
    """The great circle's initial bearing in degrees, and its length in meters."""
    lat1, lon1, lat2, lon2 = map(math.radians, (*origin, *target))
    east = math.sin(lon2 - lon1) * math.cos(lat2)
    meridional = math.cos(lat2) * math.cos(lon2 - lon1)
    north = math.cos(lat1) * math.sin(lat2) - math.sin(lat1) * meridional
    up = math.sin(lat1) * math.sin(lat2) + math.cos(lat1) * meridional
    distance = 6_371_000 * math.atan2(math.hypot(east, north), up)
    return math.degrees(math.atan2(east, north)) % 360, distance


def raise_aimed_alert(server, camera, position, target, start=0):
    """Adds a camera at `position` that faces `target`, and shows it smoke in the center."""
    settings = {"latitude": position[0], "longitude": position[1], "field_of_view": 10}
    settings["azimuth"] = compute_course(position, target)[0]
    server.request_json("PUT", f"/v1/cameras/{camera}", json=settings)
    for minute in range(start, start + 3):
        alerts = push_frame(server, camera, minute, CENTERED_PLUME)
    return alerts[-1]
