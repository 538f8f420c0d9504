"""Pushes synthetic camera frames, with timestamps one minute apart."""

from datetime import UTC, datetime, timedelta

import synthetic

LEFT, RIGHT = (20, 60, 84, 130), (160, 40, 230, 104)


def format_timestamp(minute):
    timestamp = datetime(2026, 8, 14, 15, tzinfo=UTC) + timedelta(minutes=minute)
    return timestamp.strftime("%Y-%m-%dT%H:%M:%SZ")


def push_frame(server, camera, minute, *plumes, file=None, view=None):
    """Returns the camera's open alerts."""
    file = file or synthetic.draw_frame(minute + 1000, *plumes)
    parameters = {"time": format_timestamp(minute), "view": view}
    path = f"/v1/cameras/{camera}/frames"
    return server.request_json("POST", path, data=file, params=parameters)["alerts"]


def raise_alert(server, camera, plume=LEFT, start=0):
    server.request_json("PUT", f"/v1/cameras/{camera}", json={})
    return [push_frame(server, camera, start + minute, plume) for minute in range(3)][-1][-1]


def list_event_types(server):
    return [event["type"] for event in server.list_items("/v1/events")]


def get_camera_status(server, camera):
    return server.request_json("GET", f"/v1/cameras/{camera}")["status"]
