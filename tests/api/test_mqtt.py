"""Camera state and Home Assistant discovery, through a real Mosquitto."""

import io
import json
import re
import signal
import subprocess
from urllib.parse import quote

import pytest
from PIL import Image

from brokers import ENVIRONMENT, MosquittoBroker
from camera_helpers import push_frame, raise_alert
from harness import wait_until
from notification_helpers import judge_alert

LOGIN = f"{MosquittoBroker.username}:{quote(MosquittoBroker.password, safe='')}"


@pytest.fixture
def broker(tmp_path):
    with MosquittoBroker(tmp_path / "broker") as running:
        yield running


def wait_for_topics(broker, expected):
    """Returns all retained messages once they include `expected`, in which None means absent."""

    def read_if_matching():
        retained = broker.read_retained()
        return all(retained.get(topic) == value for topic, value in expected.items()) and retained

    return wait_until(read_if_matching)


def get_mqtt_status(server):
    return server.request_json("GET", "/v1/settings")["mqtt"]


def test_each_camera_is_a_device_with_retained_state(start_camera_server, broker):
    url = f"mqtt://{LOGIN}@127.0.0.1:{broker.port}"
    server = start_camera_server("--mqtt-url", url, "--public-url", "https://fire.example.org")
    server.request_json("PUT", "/v1/cameras/north_1", json={})
    alert, camera = raise_alert(server, "north.1"), "firetower/cameras/north.1"
    waiting = {
        "firetower/cameras/north_1/smoke": b"OFF",
        "firetower/cameras/north_1/watching": b"offline",
    }
    retained = wait_for_topics(broker, {f"{camera}/smoke": b"ON", **waiting})

    configs = {topic: json.loads(retained[topic]) for topic in retained if topic.endswith("config")}
    assert all(re.fullmatch(r"homeassistant/\w+/[-\w]+/[-\w]+/config", topic) for topic in configs)
    assert len({config["unique_id"] for config in configs.values()}) == 6
    entities = {
        topic.split("/")[1]: config
        for topic, config in configs.items()
        if config["device"]["name"] == "north.1"
    }
    smoke = entities["binary_sensor"]
    assert (smoke["device_class"], retained[smoke["state_topic"]]) == ("smoke", b"ON")
    assert [retained[item["topic"]] for item in smoke["availability"]] == [b"online"] * 2
    attributes = json.loads(retained[smoke["json_attributes_topic"]])
    assert attributes["link"] == f"https://fire.example.org/#/alerts/{alert['id']}"
    assert retained[entities["sensor"]["state_topic"]] == b"ok"
    assert Image.open(io.BytesIO(retained[entities["image"]["image_topic"]])).format == "JPEG"

    judge_alert(server, alert, "false_alarm")
    push_frame(server, "north_1", 0)
    watching = {"firetower/cameras/north_1/watching": b"online"}
    wait_for_topics(broker, {f"{camera}/smoke": b"OFF", **watching})
    server.request_json("DELETE", "/v1/cameras/north.1")
    retained = wait_for_topics(broker, {f"{camera}/image": None})
    assert [topic for topic in retained if "north_1/" not in topic] == ["firetower/availability"]
    assert get_mqtt_status(server) == {
        "url": f"mqtt://127.0.0.1:{broker.port}",
        "connected": True,
        "error": None,
    }
    assert "hunter2" not in server.log_path.read_text()


def test_state_is_right_after_either_side_restarts(start_server, broker):
    flags = ("--mqtt-url", f"mqtt://{LOGIN}@127.0.0.1:{broker.port}/site-2")
    server = start_server(*flags)
    for name in ("ridge", "valley"):
        server.request_json("PUT", f"/v1/cameras/{name}", json={})
    online = {"site-2/availability": b"online", "site-2/cameras/ridge/status": b"waiting"}
    wait_until(lambda: get_mqtt_status(server)["connected"])
    broker.stop()
    assert wait_until(lambda: get_mqtt_status(server)["error"])
    broker.start()
    wait_for_topics(broker, {**online, "site-2/cameras/valley/status": b"waiting"})

    server.stop(signal.SIGKILL)
    wait_for_topics(broker, {"site-2/availability": b"offline"})
    server.flags = ()
    server.start()
    server.request_json("DELETE", "/v1/cameras/valley")
    assert get_mqtt_status(server) is None
    server.stop()
    server.flags = flags
    server.start()
    retained = wait_for_topics(broker, online)
    wait_until(lambda: not any("valley" in topic for topic in broker.read_retained()))
    assert any("site-2_ridge" in topic for topic in retained)
    server.stop()
    wait_for_topics(broker, {"site-2/availability": b"offline"})


def test_a_wrong_password_is_reported(start_server, broker):
    server = start_server("--mqtt-url", f"mqtt://tower:hunter3@127.0.0.1:{broker.port}")
    assert "not authorised" in wait_until(lambda: get_mqtt_status(server)["error"])
    assert "hunter3" not in server.log_path.read_text()


def test_tls_verifies_the_certificate(start_server, tmp_path):
    chain, key = tmp_path / "chain.pem", tmp_path / "key.pem"
    request = (
        "req -x509 -newkey ed25519 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    )
    command = [ENVIRONMENT / "bin" / "openssl", *request.split(), "-out", chain, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    with MosquittoBroker(tmp_path / "broker", certificate=(chain, key)) as broker:
        flags = ("--mqtt-url", f"mqtts://{LOGIN}@127.0.0.1:{broker.tls_port}")
        untrusting = start_server(*flags)
        assert wait_until(lambda: get_mqtt_status(untrusting)["error"])
        assert broker.read_retained() == {}
        start_server(*flags, env={"SSL_CERT_FILE": str(chain)})
        wait_for_topics(broker, {"firetower/availability": b"online"})
