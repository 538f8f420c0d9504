"""Alerts whose bearings cross. tests/unit/test_incidents.c has the error radius's coverage."""

import pytest

from camera_helpers import list_event_types, push_frame
from harness import wait_until
from notification_helpers import CENTERED_PLUME, compute_course, judge_alert, raise_aimed_alert


@pytest.mark.parametrize(
    ("fire", "positions"),
    [
        ((37.4, -122.1), [(37.3, -122.1), (37.41, -122.25), (37.47, -122.02)]),
        ((-16.8, 179.99), [(-16.9, 179.95), (-16.81, -179.9), (-16.7, -179.96)]),
    ],
    ids=["california", "antimeridian"],
)
def test_crossing_bearings_form_one_incident(start_camera_server, fire, positions):
    server = start_camera_server()
    alerts = [raise_aimed_alert(server, "a", positions[0], fire)]
    assert server.list_items("/v1/incidents") == []
    radii = []
    for camera, position in zip("bc", positions[1:], strict=True):
        alerts.append(raise_aimed_alert(server, camera, position, fire))
        (incident,) = server.list_items("/v1/incidents")
        assert incident["alerts"] == [alert["id"] for alert in alerts]
        _, error_meters = compute_course(fire, (incident["latitude"], incident["longitude"]))
        assert error_meters < 150 < incident["radius_meters"] < 1500
        radii.append(incident["radius_meters"])
    assert radii[1] < radii[0]

    collection = server.request_json("GET", "/v1/incidents?format=geojson")
    (feature,) = collection["features"]
    assert feature["geometry"]["coordinates"] == [incident["longitude"], incident["latitude"]]
    assert feature["properties"] == incident == server.request_json("GET", "/v1/incidents/1")
    assert server.list_items("/v1/incidents", alert=alerts[1]["id"], order="newest") == [incident]
    assert server.list_items("/v1/incidents", alert=99) == []
    server.expect_error(404, "GET", "/v1/incidents/2")

    for camera in "abc":
        server.request_json("DELETE", f"/v1/cameras/{camera}")
    assert server.list_items("/v1/incidents", state="open") == []
    assert server.list_items("/v1/incidents", state="closed")[0]["latitude"] is not None
    changes = [name for name in list_event_types(server) if name.startswith("incident.")]
    assert changes == ["incident.opened", *["incident.updated"] * 3, "incident.closed"]


def test_parallel_diverging_and_stale_bearings_give_no_position(start_camera_server):
    server, fire = start_camera_server(), (37.4, -122.1)
    raise_aimed_alert(server, "south", (37.2, -122.1), fire)
    raise_aimed_alert(server, "parallel", (37.2, -122.12), fire)
    raise_aimed_alert(server, "diverging", (37.1, -122.0), (37.1, -121.9))
    raise_aimed_alert(server, "later", (37.4, -122.3), fire, start=120)
    assert len(server.list_items("/v1/alerts", state="open")) == 4
    assert server.list_items("/v1/incidents") == []


def test_the_radius_follows_the_field_of_view_of_a_preset(start_camera_server):
    server, fire = start_camera_server(), (37.4, -122.1)
    raise_aimed_alert(server, "south", (37.3, -122.1), fire)
    preset = {"name": "wide", "azimuth": 90, "field_of_view": 90}
    settings = {"latitude": 37.4, "longitude": -122.2, "field_of_view": 10, "views": [preset]}
    server.request_json("PUT", "/v1/cameras/west", json=settings)
    for minute in range(3):
        push_frame(server, "west", minute, CENTERED_PLUME, view="wide")
    (incident,) = server.list_items("/v1/incidents")
    assert incident["radius_meters"] > 2000  # the box spans over 20 degrees, 9 km away


def test_a_false_alarm_is_left_out_of_the_position(start_camera_server):
    server, fire = start_camera_server(), (37.4, -122.1)
    raise_aimed_alert(server, "south", (37.3, -122.1), fire)
    west = raise_aimed_alert(server, "west", (37.4, -122.2), fire)
    (located,) = server.list_items("/v1/incidents")
    judge_alert(server, west, "false_alarm")
    (feature,) = server.request_json("GET", "/v1/incidents?format=geojson")["features"]
    assert feature["geometry"] is None
    assert (feature["properties"]["state"], feature["properties"]["latitude"]) == ("open", None)
    judge_alert(server, west, "fire")
    assert server.list_items("/v1/incidents")[0]["latitude"] == located["latitude"]


def test_an_incident_is_deleted_with_its_last_alert(start_camera_server):
    server, fire = start_camera_server(), (37.4, -122.1)
    for camera, position in {"south": (37.3, -122.1), "west": (37.4, -122.2)}.items():
        raise_aimed_alert(server, camera, position, fire)
    for camera in ("south", "west"):
        server.request_json("DELETE", f"/v1/cameras/{camera}")
    raise_aimed_alert(server, "north", (37.5, -122.1), fire)
    assert len(server.list_items("/v1/incidents")) == 1
    server.stop()
    server.flags += ("--keep-records", "1")
    server.start()
    wait_until(lambda: server.list_items("/v1/incidents") == [])
