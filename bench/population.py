"""Fills a server's database for bench/records.py.

One record of each kind is made through the API. SQL then copies it, which takes seconds where the
frame pipeline would take hours.
"""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import asdict, dataclass, fields

import synthetic
from bench.importing import write_dataset
from camera_helpers import push_frame
from harness import Server
from notification_helpers import CENTERED_PLUME, judge_alert

TRAINING_JOB, EVALUATION_JOB = 1, 2


@dataclass(frozen=True)
class Counts:
    cameras: int = 100
    alerts: int = 10_000  # each has 3 events, with a delivery for each
    open_alerts: int = 10
    alerts_with_evidence: int = 1000  # the newest; retention has deleted the others' frames
    pending_deliveries: int = 1000  # of webhook 2, which is disabled
    samples: int = 10_000
    dataset_versions: int = 1000  # each verdict or edit makes one
    jobs: int = 100
    steps: int = 10_000
    errors: int = 1000

    def multiply(self, factor):
        return Counts(*(getattr(self, field.name) * factor for field in fields(self)))


def upload_samples(server, count):
    directory = server.directory / "samples"
    write_dataset(directory, count, (64, 48))
    with subprocess.Popen(["tar", "-C", directory, "-c", "."], stdout=subprocess.PIPE) as tar:
        server.request_json("PUT", "/v1/datasets/large", data=tar.stdout.read())


def create_templates(server, receiver_url):
    for _ in range(2):
        server.request_json("POST", "/v1/webhooks", json={"url": receiver_url})
    for name, azimuth, position in (("a", 0, (37.3, -122.1)), ("b", 90, (37.4, -122.2))):
        settings = {"latitude": position[0], "longitude": position[1], "azimuth": azimuth}
        # At this threshold any detector raises an alert.
        settings |= {"model": "ffdet-n", "min_score": 0.001, "field_of_view": 10}
        server.request_json("PUT", f"/v1/cameras/{name}", json=settings | {"silent_seconds": 86400})
        for minute in range(8):
            push_frame(server, name, minute, file=synthetic.draw_view(1, minute, CENTERED_PLUME))
        for alert in server.list_items("/v1/alerts", camera=name)[1:]:  # an ambiguous crossing
            judge_alert(server, alert, "false_alarm")
    assert server.list_items("/v1/incidents"), "the template cameras raised no incident"
    server.upload_dataset("small", synthetic.make_yolo_dataset(8, 8))
    server.run_job(dataset="small", model="tuned", epochs=1, size=64, **{"from": "ffdet-n"})
    server.run_job("evaluate", model="ffdet-n", dataset="small")


# Each may use the fields of Counts as parameters, and `numbers`, whose `n` counts from 1.
STATEMENTS = """
INSERT INTO cameras (name, settings, status, frames, last_frame_time, snapshot, snapshot_ms, health)
SELECT 'camera' || n, json_set(settings, '$.latitude', 30 + n / 32 * 0.3, '$.min_score', NULL,
    '$.longitude', -120 + n % 32 * 0.3), status, frames, last_frame_time, snapshot, snapshot_ms,
    health FROM numbers, cameras WHERE n <= :cameras AND id = 1;

INSERT INTO views SELECT id, views.name, last_number, summary, record
FROM cameras, views WHERE id > 2 AND camera_id = 1;

INSERT INTO frames SELECT id, time_ms, number, record, hash
FROM cameras, frames WHERE id > 2 AND camera_id = 1;

INSERT INTO clear_frames (camera_id, view, run_ms, time_ms, hash, bytes)
SELECT id, 'sampled', n / 16 * 18000000, n / 16 * 18000000 + n % 16 * 60000, snapshot, 10000
FROM cameras CROSS JOIN numbers WHERE id > 2 AND n BETWEEN 16 AND 271;

CREATE TEMPORARY TABLE template AS SELECT * FROM alerts WHERE id = 1;
CREATE TEMPORARY TABLE template_evidence AS SELECT * FROM evidence WHERE alert_id = 1;
CREATE TEMPORARY TABLE template_incident AS SELECT * FROM incidents WHERE id = 1;
CREATE TEMPORARY TABLE template_event AS SELECT * FROM events WHERE id = 1;
DELETE FROM evidence; DELETE FROM incident_alerts; DELETE FROM alerts; DELETE FROM deliveries;
DELETE FROM events;

INSERT INTO alerts (id, camera, state, first_ms, last_ms, record, verdict)
SELECT n, 'camera' || (n % :cameras + 1), new_state, first_ms - age_ms, last_ms - age_ms,
    json_set(record, '$.state', new_state, '$.latitude', 30 + n % :cameras / 32 * 0.3,
        '$.longitude', -120 + n % :cameras % 32 * 0.3),
    iif(new_state = 'closed' AND n % 2, 'false_alarm', NULL)
FROM template, (SELECT n, iif(n > :alerts - :open_alerts, 'open', 'closed') AS new_state,
    (:alerts - n) / :cameras * 86400000 AS age_ms FROM numbers WHERE n <= :alerts);

INSERT INTO evidence SELECT id, time_ms, template_evidence.record, hash, bytes
FROM alerts, template_evidence WHERE id > :alerts - :alerts_with_evidence;

INSERT INTO incidents (id, state, record)
SELECT alerts.id / 10, alerts.state,
    json_set(template_incident.record, '$.id', alerts.id / 10, '$.state', alerts.state)
FROM alerts, template_incident WHERE alerts.id % 10 = 0;

INSERT INTO incident_alerts SELECT id, (id + 1) / 10 FROM alerts WHERE id % 10 IN (0, 9);

INSERT INTO events (id, payload) SELECT n, payload
FROM numbers, template_event WHERE n <= 3 * :alerts;

INSERT INTO deliveries (webhook_id, event_id, state, attempts, queue)
SELECT 1, id, 'delivered', 1, 'camera:camera' || (id % :cameras + 1) FROM events;

INSERT INTO deliveries (webhook_id, event_id, queue)
SELECT 2, event_id, queue FROM deliveries WHERE event_id > 3 * :alerts - :pending_deliveries;

UPDATE webhooks SET enabled = 0 WHERE id = 2;

INSERT INTO datasets (name, version, collection_id, size, report)
SELECT name, n, collection_id, size, report FROM numbers, datasets
WHERE ref = 'large:1' AND n BETWEEN 2 AND :dataset_versions;

UPDATE counters SET version = :dataset_versions WHERE name = 'large';

INSERT INTO jobs (id, state, settings, progress, result, finished_at)
SELECT n, state, settings, progress, result, finished_at FROM numbers, jobs
WHERE n BETWEEN 3 AND :jobs AND id = 2 - n % 2;

REPLACE INTO metrics SELECT 1, 'steps', n, json_set(point, '$.step', n) FROM numbers,
    (SELECT point FROM metrics WHERE job_id = 1 AND series = 'steps' LIMIT 1) WHERE n <= :steps;

REPLACE INTO metrics SELECT 2, 'errors', n, json_set(point, '$.rank', n) FROM numbers,
    (SELECT point FROM metrics WHERE job_id = 2 AND series = 'errors' LIMIT 1) WHERE n <= :errors
"""


def copy_templates(database_path, counts):
    with closing(sqlite3.connect(database_path)) as database, database:
        database.execute("CREATE TEMPORARY TABLE numbers (n INTEGER PRIMARY KEY)")
        database.executemany("INSERT INTO numbers VALUES (?)", zip(range(1, 3 * counts.alerts + 1)))
        for statement in STATEMENTS.split(";"):
            database.execute(statement, asdict(counts))


def populate_database(directory, counts, receiver_url):
    """Leaves a stopped server's data in `directory`. Its webhooks post to `receiver_url`."""
    with Server(directory, "--allow-net", "127.0.0.1") as server:
        create_templates(server, receiver_url)
        upload_samples(server, counts.samples)
    copy_templates(server.data_directory / "firetower.db", counts)
