"""The job queue, workers, and recovery after either is stopped."""

import os
import signal
import subprocess

import pytest
import safetensors.numpy

import synthetic
from harness import BINARY, get_child_pids, has_exited, wait_until

CLASS_DATASET = synthetic.make_class_dataset(48, 6)
BOX_DATASET = synthetic.make_yolo_dataset(32, 4)
SMALL = {"backbone": "ghost", "size": 64, "batch_size": 8, "model": "small"}
CLASSIFIER = {**SMALL, "architecture": "afn", "dataset": "job-folders"}
DETECTOR = {**SMALL, "architecture": "ffdet", "dataset": "job-boxes", "model": "small-boxes"}


def upload_datasets(server):
    server.upload_dataset("job-folders", CLASS_DATASET)
    server.upload_dataset("job-boxes", BOX_DATASET)
    return server


@pytest.fixture(scope="module")
def job_server(server):
    return upload_datasets(server)


def wait_for_epoch(server, job_id, epoch):
    return wait_until(lambda: server.get_job(job_id)["progress"]["epoch"] >= epoch)


def get_tensors(server, job):
    loaded = safetensors.numpy.load(server.get_weights(job["result"]["model"]))
    return {name: value.tobytes() for name, value in loaded.items()}


@pytest.mark.parametrize(
    ("status", "changes", "expected_message"),
    [
        (400, {"epoch": 3}, "no field 'epoch'; its fields are kind"),
        (400, {"epochs": 0}, "from 1 to 100000"),
        (400, {"epochs": "3"}, "an integer"),
        (400, {"size": 100}, "a multiple of 32"),
        (400, {"augment": {"mosaic": 0.5}}, "'mosaic' does not apply to training afn"),
        (400, {"split": "val"}, "does not apply"),
        (400, {"backbone": "vit"}, "densenet169"),
        (400, {"architecture": None}, "needs an 'architecture'"),
        (400, {"architecture": "ffdet"}, "needs boxes or masks"),
        (400, {"dataset": "job-boxes"}, "a directory for each class"),
        (400, {"dataset": None}, "needs either a 'dataset'"),
        (400, {"from": "ffdet"}, 'has the architecture "ffdet"'),
        (400, {"model": "a/b"}, "letters, digits"),
        (400, {"model": "afn:1"}, "give it as 'from'"),
        (404, {"dataset": "absent"}, "no dataset 'absent'"),
        (404, {"domain": "absent"}, "no dataset 'absent'"),
        (409, {"model": "ffdet"}, "is an ffdet model's"),
    ],
)
def test_invalid_job_is_rejected_at_submission(job_server, status, changes, expected_message):
    before = job_server.request_json("GET", "/v1/jobs")
    body = {"kind": "train", **CLASSIFIER, **changes}
    assert expected_message in job_server.expect_error(status, "POST", "/v1/jobs", json=body)
    assert job_server.request_json("GET", "/v1/jobs") == before


def test_evaluation_requires_the_split_and_matching_classes(job_server):
    body = {"kind": "evaluate", "model": "afn", "dataset": "job-folders"}
    assert "a class that the model lacks" in job_server.expect_error(
        400, "POST", "/v1/jobs", json=body
    )
    assert "no test split" in job_server.expect_error(
        400, "POST", "/v1/jobs", json={**body, "split": "test"}
    )


def test_schedule_scales_to_max_minutes(job_server):
    job = job_server.run_job(**DETECTOR, epochs=100000, max_minutes=0.1)
    series = job_server.request_json("GET", f"/v1/jobs/{job['id']}/metrics")
    learning_rates = [point["learning_rate"] for point in series["steps"]]
    assert learning_rates[-1] < max(learning_rates) / 10
    assert series["epochs"][-1]["step"] == series["steps"][-1]["step"]
    assert job["progress"]["fraction"] == 1


def test_paper_preset_trains(job_server):
    job = job_server.run_job(
        architecture="ffdet", dataset="job-boxes", preset="paper", size=64, epochs=2
    )
    settings = job["settings"]
    assert (settings["backbone"], settings["width"], settings["optimizer"]) == ("ghost", "s", "sgd")
    assert settings["loss_weights"]["classification"] == 0.2


def test_diverging_job_fails_and_publishes_nothing(job_server):
    diverging = {"optimizer": "sgd", "learning_rate": 10, "weight_decay": 1, "model": "wild"}
    job = job_server.get_job(
        job_server.submit_job(**{**CLASSIFIER, **diverging}, epochs=30), wait=300
    )
    assert job["state"] == "failed"
    assert "NaN" in job["error"]
    job_server.expect_error(404, "GET", "/v1/models/wild")


def test_cancel_stops_the_worker_and_resume_continues(start_server):
    server = upload_datasets(start_server())
    running_job = server.submit_job(**DETECTOR, epochs=100000, checkpoint_seconds=0.2)
    queued_job = server.submit_job(**CLASSIFIER, epochs=1)
    wait_for_epoch(server, running_job, 4)
    progress = server.get_job(running_job)["progress"]
    assert progress["images_per_second"] > 0
    assert progress["eta_seconds"] > 60
    assert server.get_job(queued_job)["state"] == "queued"

    assert server.request_json("POST", f"/v1/jobs/{running_job}/cancel")["state"] == "cancelled"
    server.wait_for_job(queued_job)
    assert "already succeeded" in server.expect_error(409, "POST", f"/v1/jobs/{queued_job}/cancel")
    server.expect_error(404, "GET", "/v1/models/small-boxes")
    stale_run = server.get_job(running_job)["runs"][0]["id"]
    assert "ended" in server.expect_error(409, "POST", f"/v1/runs/{stale_run}/progress", json={})

    server.request_json("POST", f"/v1/jobs/{running_job}/resume")
    runs = wait_until(lambda: server.get_job(running_job)["runs"][1:])
    assert runs[0]["first_epoch"] > 1


@pytest.mark.parametrize("train_config", [CLASSIFIER, DETECTOR], ids=["afn", "ffdet"])
def test_interrupted_job_produces_identical_weights(start_server, train_config):
    server = upload_datasets(start_server())
    train_config = {**train_config, "epochs": 16, "seed": 7, "checkpoint_seconds": 0.3}
    uninterrupted = server.run_job(**train_config)

    job_id = server.submit_job(**train_config)
    wait_for_epoch(server, job_id, 3)
    (worker,) = get_child_pids(server.process.pid)
    os.kill(worker, signal.SIGKILL)
    assert server.predict("classify", synthetic.draw_mixed_image(0).to_jpeg())["model"] == "afn:1"
    wait_for_epoch(server, job_id, server.get_job(job_id)["progress"]["epoch"] + 2)
    assert server.stop() == 0
    server.start()
    job = server.wait_for_job(job_id)

    assert [run["state"] for run in job["runs"]] == ["crashed", "interrupted", "succeeded"]
    assert job["runs"][-1]["first_epoch"] > 3
    assert get_tensors(server, job) == get_tensors(server, uninterrupted)
    steps = [
        server.request_json("GET", f"/v1/jobs/{j['id']}/metrics")["steps"]
        for j in (job, uninterrupted)
    ]
    assert steps[0] == steps[1]


def test_job_fails_after_repeated_worker_crashes(start_server):
    server = upload_datasets(start_server())
    job_id = server.submit_job(**DETECTOR, epochs=100000)
    for attempt in range(3):
        wait_until(lambda attempt=attempt: server.get_job(job_id)["runs"][attempt:])
        os.kill(get_child_pids(server.process.pid)[0], signal.SIGKILL)
    job = server.get_job(job_id, wait=60)
    assert job["state"] == "failed"
    assert "signal 9" in job["error"]


def test_sigkill_of_the_server_ends_its_worker_and_keeps_the_job(start_server):
    server = upload_datasets(start_server())
    job_id = server.submit_job(**DETECTOR, epochs=100000)
    wait_for_epoch(server, job_id, 1)
    (worker,) = get_child_pids(server.process.pid)
    server.stop(signal.SIGKILL)
    wait_until(lambda: has_exited(worker), timeout=30)
    server.start()
    wait_until(lambda: server.get_job(job_id)["runs"][1:])


def test_remote_worker_needs_only_the_url_and_token(start_server, tmp_path):
    server = start_server("--workers", "0", "--token", "sesame")
    server.session.headers["Authorization"] = "Bearer sesame"
    job_id = upload_datasets(server).submit_job(**CLASSIFIER, epochs=1)
    command = [BINARY, "worker", "--server", server.url, "--once", "--name", "shed"]
    assert subprocess.run(command, cwd=tmp_path, timeout=60, check=False).returncode == 1
    subprocess.run([*command, "--token", "sesame"], cwd=tmp_path, timeout=300, check=True)
    assert server.wait_for_job(job_id)["runs"][0]["worker"] == "shed"


def test_job_with_a_device_waits_for_a_matching_worker(start_server):
    server = start_server("--workers", "0")
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))
    job = {"kind": "evaluate", "model": "ffdet", "dataset": "boxes"}
    for device in ({}, {"device": "cuda"}, {"device": "cpu"}, {"device": "cuda"}):
        server.submit_job(**job, **device)

    def claim_job(**worker):
        run = server.request_json("POST", "/v1/runs", json={"worker": "test", **worker})
        return run and run["job_id"]

    assert claim_job(device="cuda", dedicated=True) == 2
    command = [BINARY, "worker", "--server", server.url, "--device=cpu", "--dedicated", "--once"]
    subprocess.run(command, check=True, timeout=120)
    assert server.get_job(3)["state"] == "succeeded"
    assert [claim_job(), claim_job(), claim_job(device="cuda")] == [1, None, 4]
