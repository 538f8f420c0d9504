"""An evaluation lists its wrong images, and a label job pre-labels new ones."""

import pytest

import synthetic


@pytest.fixture(scope="module")
def blob_server(server, blob_weights):
    server.request_json("PUT", "/v1/models/mistakes-blobs", data=blob_weights)
    return server


def list_errors(server, **options):
    job = server.run_job("evaluate", **options)
    return job, server.list_items(f"/v1/jobs/{job['id']}/errors", limit=1)


def test_detector_errors_are_the_mislabeled_images_worst_first(blob_server):
    files = synthetic.make_yolo_dataset(1, 12)
    labels = {path.split("/")[-1]: path for path in files if path.endswith(".txt")}
    files[labels["5002.txt"]] = ""  # it shows fire and smoke
    files[labels["5003.txt"]] = "0 .5 .5 .3 .3"  # it shows neither
    blob_server.upload_dataset("mislabeled", files)
    job, errors = list_errors(blob_server, model="mistakes-blobs", dataset="mislabeled")

    counts = [(e["name"][-8:-4], e["false_positives"], e["false_negatives"]) for e in errors]
    assert counts == [("5002", 2, 0), ("5003", 0, 1)]
    assert errors[0]["severity"] > errors[1]["severity"]
    samples = {s["number"]: s for s in blob_server.list_items("/v1/datasets/mislabeled/samples")}
    for error in errors:
        sample = samples[error["number"]]
        assert (error["dataset"], error["image"]) == ("mislabeled:1", sample["image"])
        assert error["ground_truth"]["boxes"] == sample["boxes"]
    page = blob_server.request_json("GET", f"/v1/jobs/{job['id']}/errors")
    assert page["total"] == 2
    reported = [d for d in errors[0]["prediction"]["detections"] if d["score"] >= page["min_score"]]
    assert sorted(detection["label"] for detection in reported) == ["fire", "smoke"]


def test_classifier_errors_match_its_accuracy(server):
    server.upload_dataset("swapped", synthetic.make_class_dataset(3, 9, ("sky", "fire", "smoke")))
    job, errors = list_errors(server, model="afn", dataset="swapped")
    assert len(errors) == round(9 * (1 - job["result"]["metrics"]["accuracy"])) > 1
    assert all(e["prediction"]["label"] != e["ground_truth"]["label"] for e in errors)
    severities = [error["severity"] for error in errors]
    assert severities == sorted(severities, reverse=True)


def upload_unlabeled(server, name):
    images = {
        f"{seed}.jpg": synthetic.draw_mixed_image(seed).to_jpeg() for seed in range(7000, 7008)
    }
    server.upload_dataset(name, images)
    return images


def test_label_job_writes_the_model_boxes_least_certain_first(blob_server):
    images = upload_unlabeled(blob_server, "unlabeled")
    job = blob_server.run_job("label", model="mistakes-blobs", dataset="unlabeled", output="drafts")
    assert job["result"] == {"dataset": "drafts:1"}
    samples = blob_server.list_items("/v1/datasets/drafts/samples")
    assert len(samples) == len(images)
    uncertainties = [sample["uncertainty"] for sample in samples]
    assert uncertainties == sorted(uncertainties, reverse=True)
    assert uncertainties[0] > uncertainties[-1]
    for sample in samples:
        file = blob_server.send_request("GET", f"/v1/files/{sample['image']}").content
        assert file in images.values()
        expected = blob_server.predict("detect", file, model="mistakes-blobs")["detections"]
        assert sample["labeled_by"] == "mistakes-blobs:1"
        assert [box["label"] for box in sample["boxes"]] == [d["label"] for d in expected]
        for box, detection in zip(sample["boxes"], expected, strict=True):
            assert box["box"] == pytest.approx(detection["box"], abs=0.02)
    assert "an evaluate job" in blob_server.expect_error(409, "GET", f"/v1/jobs/{job['id']}/errors")


def test_label_job_with_a_classifier_labels_whole_images(server):
    upload_unlabeled(server, "unsorted")
    job = server.run_job("label", model="afn", dataset="unsorted")
    for sample in server.list_items(f"/v1/datasets/{job['result']['dataset']}/samples"):
        file = server.send_request("GET", f"/v1/files/{sample['image']}").content
        assert sample["label"] == server.predict("classify", file)["label"]


def test_label_job_never_replaces_human_labels(blob_server):
    blob_server.upload_dataset("reviewed", synthetic.make_yolo_dataset(2, 2))
    job_id = blob_server.submit_job("label", model="mistakes-blobs", dataset="reviewed")
    job = blob_server.get_job(job_id, wait=300)
    assert (job["state"], "already has labels" in job["error"]) == ("failed", True)
