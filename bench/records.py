"""Milliseconds for the routes, commands and console pages that work on stored records."""

import base64
import itertools
import shutil
import statistics
import subprocess
import tempfile
import time

from playwright.sync_api import sync_playwright

import synthetic
from bench.load import get_cpu_seconds
from bench.population import EVALUATION_JOB, TRAINING_JOB, Counts, populate_database
from camera_helpers import push_frame
from harness import BINARY, Server, wait_until
from mocks import MockHttpServer

SCALE_FACTORS = (1, 10)
RETENTION_INTERVAL_SECONDS = 30
TIMED_DELIVERY_COUNT = 500

# {alert} is the newest alert, which is open, and {incident} is its incident.
READ_PATHS = f"""
    /metrics /v1/cameras?limit=1000 /v1/cameras/camera1 /v1/cameras/camera1/snapshot
    /v1/cameras/camera1/clear-frames
    /v1/alerts /v1/alerts?order=newest /v1/alerts?order=newest&limit=1000 /v1/alerts?state=open
    /v1/alerts?state=open&judged=false&order=newest&limit=1000 /v1/alerts?state=closed&order=newest
    /v1/alerts?camera=camera1&order=newest /v1/alerts?camera=camera1&state=open
    /v1/alerts?camera=camera1&state=closed /v1/alerts?judged=true /v1/alerts/{{alert}}
    /v1/incidents /v1/incidents?state=open /v1/incidents?alert={{alert}}
    /v1/incidents?format=geojson&limit=1000 /v1/incidents/{{incident}} /v1/events
    /v1/webhooks /v1/webhooks/2 /v1/webhooks/1/deliveries?order=newest
    /v1/datasets /v1/datasets/large /v1/datasets/large/samples /v1/datasets/large/samples?split=test
    /v1/datasets/large/samples/9 /v1/datasets/large/samples/9/render
    /v1/jobs /v1/jobs?state=running /v1/jobs/{TRAINING_JOB} /v1/jobs/{TRAINING_JOB}/metrics
    /v1/jobs/{TRAINING_JOB}/events /v1/jobs/{EVALUATION_JOB}/errors /v1/models
""".split()  # fmt: skip
CONSOLE_PAGES = f"""
    home alerts alerts?judged=false alerts/{{alert}} map map/{{incident}} cameras cameras/camera1
    notifications datasets datasets/large datasets/large?sample=9 jobs jobs/{TRAINING_JOB}
    jobs/{EVALUATION_JOB}?errors models
""".split()  # fmt: skip

# Resolves after the frame that shows the page. The console replaces its heading when it is ready.
OPEN_PAGE = """async (action) => {
    const main = document.querySelector("main");
    const isReady = new Promise((done) => new MutationObserver(done).observe(main, {childList: true}));
    const start = performance.now();
    if (action.key) document.body.dispatchEvent(new KeyboardEvent("keydown", {...action, bubbles: true}));
    else location.hash = action.fragment;
    await isReady;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""  # noqa: E501


def measure_milliseconds(action, repeats=3):
    action()
    times = []
    for _ in range(repeats):
        start = time.monotonic()
        action()
        times.append(1000 * (time.monotonic() - start))
    return statistics.median(times)


def time_request(server, method, path, repeats=3, **options):
    def send():
        response = server.send_request(method, path, **options)
        assert response.ok, response.text

    return measure_milliseconds(send, repeats)


def time_once(action):
    start = time.monotonic()
    action()
    return 1000 * (time.monotonic() - start)


def time_reads(server, identifiers):
    for path in READ_PATHS:
        yield f"GET {path}", time_request(server, "GET", path.format(**identifiers))


def time_console(server, identifiers):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{server.url}/#/predict")
        page.wait_for_selector("main h1")

        def time_action(start_fragment, action):
            times = []
            for _ in range(3):
                page.evaluate(OPEN_PAGE, {"fragment": start_fragment})
                times.append(page.evaluate(OPEN_PAGE, action))
                assert page.locator("main h1").count() == 1, page.content()
            return statistics.median(times)

        page.evaluate(OPEN_PAGE, {"fragment": "#/models"})
        for name in CONSOLE_PAGES:
            action = {"fragment": f"#/{name.format(**identifiers)}"}
            yield f"console: {name}", time_action("#/predict", action)
        alert_page = "#/alerts/{alert}".format(**identifiers)
        yield "console: next unjudged alert", time_action(alert_page, {"key": "n"})


def time_camera_writes(server, alert_id):
    minutes = itertools.count(10)

    def push_next_frame():
        minute = next(minutes)
        push_frame(server, "camera1", minute, file=synthetic.draw_view(1, minute))

    yield "POST a frame", measure_milliseconds(push_next_frame)
    yield "PUT a camera", time_request(server, "PUT", "/v1/cameras/new", json={})
    yield "PATCH a camera", time_request(server, "PATCH", "/v1/cameras/camera2", json={"tile": 640})
    verdicts = itertools.cycle(["fire", "false_alarm"])
    path = f"/v1/alerts/{alert_id}"
    for name, options in {"": {}, ", into a dataset": {"dataset": "large"}}.items():

        def judge(options=options):
            body = {"verdict": next(verdicts), **options}
            server.request_json("POST", f"{path}/verdict", json=body)

        yield f"POST a verdict{name}", measure_milliseconds(judge)
    for name, method, target in (
        ("DELETE a verdict", "DELETE", f"{path}/verdict"),
        ("POST /v1/alerts/{alert}/close", "POST", f"{path}/close"),
        ("DELETE a camera", "DELETE", "/v1/cameras/camera3"),
    ):
        yield name, time_once(lambda m=method, t=target: server.request_json(m, t))


def time_dataset_writes(server):
    path, seeds = "/v1/datasets/large/samples", itertools.count(1000)

    def add_sample(seed):
        image = base64.b64encode(synthetic.draw_frame(seed)).decode()
        server.request_json("POST", path, json={"base64": image, "boxes": []})

    yield "POST a sample", measure_milliseconds(lambda: add_sample(next(seeds)))
    yield "POST a sample that it has", measure_milliseconds(lambda: add_sample(1000))
    yield "PATCH a sample", time_request(server, "PATCH", f"{path}/9", json={"split": "val"})
    job = {"kind": "evaluate", "model": "ffdet-n", "dataset": "large"}
    yield "POST a job", time_request(server, "POST", "/v1/jobs", json=job)
    for job in server.list_items("/v1/jobs", state="queued"):
        server.request_json("POST", f"/v1/jobs/{job['id']}/cancel")
    for name, method, target in (
        ("DELETE a sample", "DELETE", f"{path}/10"),
        ("DELETE a dataset version", "DELETE", "/v1/datasets/large:2"),
        ("GET a dataset's export", "GET", "/v1/datasets/large/export"),
        ("DELETE a dataset", "DELETE", "/v1/datasets/large"),
    ):
        send = lambda m=method, t=target: server.send_request(m, t).raise_for_status()  # noqa: E731
        yield name, time_once(send)


def time_notifications(server, receiver):
    expected_count = len(receiver.requested_paths) + TIMED_DELIVERY_COUNT

    def send_backlog():
        server.request_json("POST", "/v1/webhooks/2/test")  # also enables it
        wait_until(lambda: len(receiver.requested_paths) >= expected_count)

    yield "send a backlog, for each event", time_once(send_backlog) / TIMED_DELIVERY_COUNT
    server.request_json("DELETE", "/v1/webhooks/2")
    yield "DELETE a webhook", time_once(lambda: server.request_json("DELETE", "/v1/webhooks/1"))


def time_maintenance(server):
    command = [BINARY, "backup", "--data", server.data_directory, server.directory / "backup.db"]
    yield "backup", time_once(lambda: subprocess.run(command, check=True, capture_output=True))
    server.stop()
    yield "serve, until it listens", time_once(server.start)
    time.sleep(RETENTION_INTERVAL_SECONDS)  # includes the loading of every camera's state
    yield f"CPU time in its first {RETENTION_INTERVAL_SECONDS} s", 1000 * get_cpu_seconds(server)


def measure_records(counts):
    """Returns the milliseconds of each operation, by name."""
    identifiers = {"alert": counts.alerts, "incident": counts.alerts // 10}
    with tempfile.TemporaryDirectory() as directory, MockHttpServer() as receiver:
        receiver.routes["/"] = b""
        populate_database(directory, counts, receiver.url)
        with Server(directory, "--allow-net", "127.0.0.1", "--workers", "0") as server:
            measurements = itertools.chain(
                time_maintenance(server),
                time_reads(server, identifiers),
                time_console(server, identifiers),
                time_notifications(server, receiver),
                time_camera_writes(server, counts.alerts),
                time_dataset_writes(server),
            )
            return dict(measurements)


def time_records():
    columns = [measure_records(Counts().multiply(factor)) for factor in SCALE_FACTORS]
    print(f"\n{'':64}" + "".join(f"{factor:>9}x" for factor in SCALE_FACTORS))
    for name in columns[0]:
        print(f"{name:64}" + "".join(f"{column[name]:10.1f}" for column in columns))
