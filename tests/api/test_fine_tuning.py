"""Fine-tuning keeps what the starting model knew, and reports when it made things worse."""

import math

import pytest

import synthetic
from camera_helpers import LEFT, RIGHT, push_frame

SMALL = {"from": "blobs", "batch_size": 8}


@pytest.fixture(scope="module")
def tuning_server(server, blob_weights):
    server.request_json("PUT", "/v1/models/tuning-start", data=blob_weights)
    server.upload_dataset("tuning-both", synthetic.make_yolo_dataset(16, 32))
    server.upload_dataset("tuning-smoke", make_smoke_dataset(["smoke"], ["smoke"]))
    return server


def make_smoke_dataset(train_objects, val_objects):
    """Labels only smoke. Each image of a split shows that split's objects."""
    files = {"data.yaml": "names: [smoke]\n"}
    for split, seed in synthetic.list_split_seeds(24, 12):
        sample = synthetic.draw_image(seed, train_objects if split == "train" else val_objects)
        files[f"images/{split}/{seed}.jpg"] = sample.to_jpeg()
        rows = sample.format_yolo_rows().splitlines()
        files[f"labels/{split}/{seed}.txt"] = "\n".join("0" + row[1:] for row in rows)
    return files


def fine_tune(server, **options):
    job = server.run_job(
        **{"from": "tuning-start", "model": "tuned-blobs", "batch_size": 8} | options
    )
    return job, server.request_json("GET", f"/v1/models/{job['result']['model']}")


def evaluate(server, model, dataset):
    return server.run_job("evaluate", model=model, dataset=dataset)["result"]["metrics"]


def test_unlabeled_class_is_kept_and_calibration_is_inherited(tuning_server):
    job, card = fine_tune(tuning_server, dataset="tuning-smoke", epochs=8)
    assert (card["classes"], card["retained_classes"]) == (["fire", "smoke"], ["fire"])
    before, after = (
        evaluate(tuning_server, model, "tuning-both")["classes"]["fire"]["ap50"]
        for model in ("tuning-start", job["result"]["model"])
    )
    assert after >= 0.9 * before > 0.8

    start = tuning_server.request_json("GET", "/v1/models/tuning-start")
    assert card["calibration"] == {"min_score": "inherited", "temperature": "inherited"}
    assert (card["min_score"], card["temperature"]) == (start["min_score"], start["temperature"])

    assert job["result"]["baseline"] == card["baseline"]
    assert card["baseline"]["model"] == "tuning-start:1"
    expected = evaluate(tuning_server, "tuning-start", "tuning-smoke")
    assert card["baseline"]["metrics"]["classes"] == expected["classes"]


def test_data_without_negatives_keeps_the_classification_head(tuning_server, start_server):
    options = {"from": "ffdet-n", "dataset": "tuning-smoke", "size": 128}
    job, card = fine_tune(tuning_server, epochs=8, **options)
    assert "classification" in card["tasks"]
    assert card["retained_tasks"] == ["classification"]
    assert card["metrics"]["ap50"] > card["baseline"]["metrics"]["ap50"]
    fp32_server = start_server("--precision", "fp32")  # the two have different int8 scales
    fp32_server.request_json(
        "PUT", "/v1/models/tuned", data=tuning_server.get_weights(job["result"]["model"])
    )
    for seed, objects in enumerate([[], [], ["fire"], ["smoke"]]):
        image = synthetic.draw_image(seed, objects).to_jpeg()
        before, after = (
            fp32_server.predict("detect", image, model=model, size=128)["fire_probability"]
            for model in ("ffdet-n", "tuned")
        )
        assert after > before - 1e-5
        assert objects or after < before + 0.25


def test_retained_head_does_not_hide_the_boxes_in_fire_probability(tuning_server):
    options = {"from": "ffdet-n", "dataset": "tuning-smoke", "size": 128, "model": "retained-head"}
    _, card = fine_tune(tuning_server, epochs=8, **options)
    for seed in range(8):
        image = synthetic.draw_image(seed, ["smoke"]).to_jpeg()
        result = tuning_server.predict("detect", image, model="retained-head", min_score=0.001)
        confidence = result["detections"][0]["confidence"]
        odds = (confidence / (1 - confidence)) ** (1 / card["temperature"])
        assert result["fire_probability"] >= odds / (1 + odds) - 1e-5


@pytest.mark.parametrize("options", [{"freeze": 2}, {"backbone_rate": 1}, {"classes": ["smoke"]}])
def test_head_that_cannot_stay_valid_is_dropped(tuning_server, options):
    _, card = fine_tune(tuning_server, dataset="tuning-smoke", epochs=1, **options)
    assert "classification" not in card["tasks"]
    assert "retained_tasks" not in card


def test_calibration_changes_the_joint_slope_and_refits_the_threshold(tuning_server):
    options = {"from": "ffdet-n", "dataset": "tuning-both", "model": "sloped"}
    tuning_server.run_job("calibrate", joint_slope=3, **options)
    card = tuning_server.request_json("GET", "/v1/models/sloped")
    assert card["joint_slope"] == 3
    assert card["min_score"] != tuning_server.request_json("GET", "/v1/models/ffdet-n")["min_score"]
    image = synthetic.draw_image(1, ["fire"]).to_jpeg()
    best = tuning_server.predict("detect", image, model="sloped", min_score=0.001)["detections"][0]
    factor = 1 / (1 + math.exp(1 - 3 * best["mask_ratio"]))
    assert best["score"] == pytest.approx(best["confidence"] * factor, rel=1e-5)


def test_named_classes_replace_those_of_the_starting_model(tuning_server):
    _, card = fine_tune(tuning_server, dataset="tuning-smoke", classes=["smoke"], epochs=1)
    assert card["classes"] == ["smoke"]
    assert "retained_classes" not in card
    body = {"kind": "train", "from": "tuning-start", "dataset": "tuning-smoke"}
    assert "'steam'" in tuning_server.expect_error(
        400, "POST", "/v1/jobs", json={**body, "classes": ["smoke", "steam"]}
    )


def test_regression_is_reported_in_the_job_and_the_card(tuning_server):
    job, card = fine_tune(tuning_server, dataset="tuning-both", epochs=1, learning_rate=0.05)
    assert card["metrics"]["ap50"] < card["baseline"]["metrics"]["ap50"]
    assert "ap50" in card["baseline"]["worse_scores"]
    assert job["result"]["warnings"] == card["warnings"]
    assert "worse on the validation images than 'tuning-start:1'" in card["warnings"][0]


def test_threshold_is_fitted_where_validation_has_negatives(tuning_server):
    _, card = fine_tune(tuning_server, dataset="tuning-both", epochs=1, learning_rate=1e-5)
    assert card["calibration"] == {"min_score": "fitted", "temperature": "fitted"}


@pytest.mark.parametrize(
    ("split", "objects"), [("val", (["smoke"], [])), ("train", ([], ["smoke"]))]
)
def test_split_without_positives_is_rejected(tuning_server, split, objects):
    tuning_server.upload_dataset(f"empty-{split}", make_smoke_dataset(*objects))
    body = {"kind": "train", "from": "tuning-start", "dataset": f"empty-{split}"}
    message = tuning_server.expect_error(400, "POST", "/v1/jobs", json=body)
    assert f"the {split} split has no positives" in message


def test_classifier_keeps_its_classes_and_scores_its_starting_model(server):
    server.upload_dataset("tuning-folders", synthetic.make_class_dataset(9, 6))
    options = {"architecture": "afn", "size": 64, "epochs": 1, "model": "tuned-classifier"}
    job = server.run_job(dataset="tuning-folders", **options)
    starter_classes = server.request_json("GET", "/v1/models/afn")["classes"]
    assert job["settings"]["classes"] == [*starter_classes, "clear"]
    assert sorted(job["settings"]["retained_classes"]) == ["land", "sky"]
    baseline = job["result"]["baseline"]["metrics"]
    assert baseline["images"] == 6
    assert baseline["accuracy"] <= 4 / 6  # it lacks the class of the other two


def add_verdict(server, camera, verdict, plume):
    server.request_json("PUT", f"/v1/cameras/{camera}", json={"model": "blobs"})
    first_minute = 100 * len(server.list_items("/v1/alerts"))
    for minute in range(first_minute, first_minute + 4):
        push_frame(server, camera, minute, plume)
    (alert,) = server.list_items("/v1/alerts", camera=camera)
    body = {"verdict": verdict, "dataset": "verdicts"}
    server.request_json("POST", f"/v1/alerts/{alert['id']}/verdict", json=body)


def test_verdicts_alone_train_a_model(start_camera_server):
    server = start_camera_server()
    add_verdict(server, "north", "false_alarm", RIGHT)
    result = server.run_job(dataset="verdicts", model="site", epochs=1, **SMALL)["result"]
    assert "on the training images" in " ".join(result["warnings"])
    assert "no positives" in " ".join(result["warnings"])

    for camera, verdict in (("east", "false_alarm"), ("south", "fire"), ("west", "fire")):
        add_verdict(server, camera, verdict, LEFT if verdict == "fire" else RIGHT)
    result = server.run_job(dataset="verdicts", model="site", epochs=1, **SMALL)["result"]
    names = [sample["name"] for sample in server.list_items("/v1/datasets/verdicts/samples")]
    held_out = [name for name in names if name.startswith(("north/", "west/"))]
    assert result["metrics"]["images"] == len(held_out) < len(names)
    assert result["metrics"]["ap50"] is not None
    assert "training images" not in " ".join(result.get("warnings", []))
