"""The soak test's cameras: scripted episodes, and a ledger of the events that each must raise."""

import itertools
import random
import time
from collections import Counter

import requests
from PIL import Image

import synthetic
from camera_helpers import LEFT, format_timestamp
from harness import SMALL_DETECTOR, wait_until

SETTINGS = {"model": "plumes", "quiet_seconds": 300, "silent_seconds": 86400}
RETRY_TIMEOUT_SECONDS = 120


def install_detector(server, weights_path):
    if weights_path:
        server.request_json("PUT", "/v1/models/plumes", data=weights_path.read_bytes())
        return
    server.upload_dataset("plumes", synthetic.make_yolo_dataset(192, 32))
    options = {**SMALL_DETECTOR, "size": 128, "epochs": 22, "tasks": ["detection"]}
    server.run_job(dataset="plumes", model="plumes", **options)


class ScriptedCamera:
    """It tours its views, one a minute. Fires are in the first view."""

    def __init__(self, server, name, view_count, names_views):
        self.server, self.name = server, name
        self.view_count, self.names_views = view_count, names_views
        self.minute = self.frame_count = 0
        self.expected_events = []
        server.request_json("PUT", f"/v1/cameras/{name}", json=SETTINGS)

    def post(self, path, **options):
        """Repeats the request until it is acknowledged, so a kill may deliver it twice."""
        deadline = time.monotonic() + RETRY_TIMEOUT_SECONDS
        with requests.Session() as session:
            session.trust_env = False
            while time.monotonic() < deadline:
                try:
                    response = session.post(self.server.url + path, timeout=60, **options)
                except requests.RequestException:
                    time.sleep(0.1)
                    continue
                assert response.ok, response.text
                return response.json()
        raise TimeoutError(path)

    def send_laps(self, count, *plumes, file=None):
        """Returns the open alerts."""
        for view in list(range(self.view_count)) * count:
            self.minute += 1
            self.frame_count += 1
            frame = file or synthetic.draw_view(view, self.minute, *plumes * (view == 0))
            parameters = {"time": format_timestamp(self.minute)}
            parameters["view"] = f"preset{view}" if self.names_views else None
            response = self.post(f"/v1/cameras/{self.name}/frames", data=frame, params=parameters)
        return response["alerts"]

    def start_fire(self):
        (alert,) = self.send_laps(3, LEFT)
        self.expected_events.append("alert.opened")
        return alert

    def end_fire(self):
        self.send_laps(6 // self.view_count + 1)
        self.expected_events.append("alert.closed:quiet")

    def run_judged_fire(self):
        self.post(f"/v1/alerts/{self.start_fire()['id']}/verdict", json={"verdict": "fire"})
        self.expected_events.append("alert.judged")
        self.end_fire()

    def run_outage(self):
        self.start_fire()
        self.minute += 120
        self.send_laps(3)
        self.expected_events.append("alert.closed:gap")

    def run_operator_closure(self):
        self.post(f"/v1/alerts/{self.start_fire()['id']}/close")
        self.expected_events.append("alert.closed:operator")

    def run_night(self):
        self.start_fire()
        self.send_laps(8, file=synthetic.encode_image(Image.new("RGB", (256, 192))))
        self.send_laps(3)
        self.expected_events += ["camera.night", "alert.closed:gap", "camera.recovered"]


class CameraLedger:
    def __init__(self, server):
        self.server = server
        self.cameras = [
            ScriptedCamera(server, "fixed", 1, names_views=False),
            ScriptedCamera(server, "named-tour", 2, names_views=True),
            ScriptedCamera(server, "unnamed-tour", 2, names_views=False),
        ]
        for camera in self.cameras:
            camera.send_laps(3)

    def count_frames(self):
        return sum(camera.frame_count for camera in self.cameras)

    def wait_for_frames(self, count):
        """So that the episodes advance between kills, however slow the machine is."""
        expected_count = self.count_frames() + count
        wait_until(lambda: self.count_frames() >= expected_count)

    def run_episodes(self, done):
        generator = random.Random(2)
        episodes = [
            ScriptedCamera.run_judged_fire,
            ScriptedCamera.run_outage,
            ScriptedCamera.run_operator_closure,
            ScriptedCamera.run_night,
        ]
        for camera in itertools.takewhile(
            lambda _: not done.is_set(), itertools.cycle(self.cameras)
        ):
            generator.choice(episodes)(camera)

    def check_events(self):
        """Each camera raised exactly the expected events, in order."""
        actual = {camera.name: [] for camera in self.cameras}
        for event in self.server.list_items("/v1/events"):
            data = event["data"]
            reason = f":{data['close_reason']}" if event["type"] == "alert.closed" else ""
            actual.get(data.get("camera") or data.get("name"), []).append(event["type"] + reason)
        for camera in self.cameras:
            assert actual[camera.name] == camera.expected_events, (
                camera.name,
                actual[camera.name],
                camera.expected_events,
            )
            described = self.server.request_json("GET", f"/v1/cameras/{camera.name}")
            assert described["frames"] == camera.frame_count, (described, camera.frame_count)
            assert len(described["views"]) == camera.view_count, described
        counts = Counter(itertools.chain.from_iterable(actual.values()))
        frame_count = self.count_frames()
        print(f"{frame_count} scripted frames raised exactly the expected events: {dict(counts)}")
