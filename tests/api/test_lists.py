"""The filters, orders and cursors of lists."""

import itertools

import synthetic
from camera_helpers import raise_alert
from notification_helpers import judge_alert


def test_every_combination_of_alert_filters_pages_in_both_orders(start_camera_server):
    server = start_camera_server()
    for index, camera in enumerate("ababab"):
        alert = raise_alert(server, camera, start=100 * index)
        if index % 3 == 2:
            judge_alert(server, alert, "fire")
    alerts = server.list_items("/v1/alerts")
    assert [alert["state"] for alert in alerts] == ["closed"] * 4 + ["open"] * 2

    choices = itertools.product((None, "a"), (None, "open", "closed"), (None, "true", "false"))
    for camera, state, judged in choices:
        expected = [
            alert
            for alert in alerts
            if camera in (None, alert["camera"])
            and state in (None, alert["state"])
            and judged in (None, "true" if alert["verdict"] else "false")
        ]
        filters = {"camera": camera, "state": state, "judged": judged, "limit": 1}
        assert server.list_items("/v1/alerts", **filters) == expected
        assert server.list_items("/v1/alerts", **filters, order="newest") == expected[::-1]


def test_datasets_are_filtered_by_name_and_by_latest_version(start_server):
    server = start_server()
    for name in "abaa":
        server.upload_dataset(name, synthetic.make_dusk_dataset(1))
    server.request_json("DELETE", "/v1/datasets/a:3")

    def list_references(**filters):
        datasets = server.list_items("/v1/datasets", limit=1, **filters)
        return [f"{dataset['name']}:{dataset['version']}" for dataset in datasets]

    assert list_references(name="a") == ["a:1", "a:2"]
    assert list_references(latest="true", order="newest") == ["a:2", "b:1"]
    assert list_references(latest="true", name="b") == ["b:1"]
