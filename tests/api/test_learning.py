"""Each architecture learns a generated dataset through the API, and survives a restart."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import coco_reference
import contract
import synthetic
from harness import Server


@pytest.fixture(scope="module")
def training_server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("training"), on_response=contract.validate_response
    ) as server:
        server.upload_dataset("boxes", synthetic.make_yolo_dataset(160, 40))
        server.upload_dataset("masks", synthetic.make_mask_dataset(80, 20))
        server.upload_dataset("folders", synthetic.make_class_dataset(120, 45))
        server.upload_dataset("dusk", synthetic.make_dusk_dataset(40))
        yield server


@pytest.fixture(scope="module")
def detector(training_server):
    return training_server.run_job(
        architecture="ffdet",
        datasets=["boxes", "masks"],
        model="spots",
        backbone="ghost",
        size=128,
        epochs=40,
    )


@pytest.fixture(scope="module")
def classifier(training_server):
    return training_server.run_job(
        architecture="afn",
        dataset="folders",
        domain="dusk",
        model="kinds",
        backbone="mobilenetv4_conv_small",
        size=64,
        batch_size=16,
        epochs=15,
    )


def test_afn_reaches_95_percent_with_domain_adaptation(training_server, classifier):
    assert classifier["result"]["model"] == "kinds:1"
    assert classifier["result"]["metrics"]["accuracy"] >= 0.95
    for names, label in ((["fire"], "fire"), (["smoke"], "smoke"), ([], "clear")):
        test_image = synthetic.draw_image(90001, names, (640, 480)).to_jpeg()
        assert training_server.predict("classify", test_image, model="kinds")["label"] == label

    series = training_server.request_json("GET", f"/v1/jobs/{classifier['id']}/metrics")
    assert [point["step"] for point in series["steps"]] == list(range(1, 15 * 8 + 1))
    assert [point["epoch"] for point in series["epochs"]] == list(range(1, 16))
    assert {"label_loss", "domain_loss", "domain_accuracy"} <= set(series["epochs"][0])
    best = max(point["accuracy"] for point in series["epochs"])
    assert classifier["result"]["metrics"]["accuracy"] == best


def test_published_model_has_a_calibrated_temperature(training_server, classifier, detector):
    for name in ("kinds", "spots"):
        card = training_server.request_json("GET", f"/v1/models/{name}")
        assert card["temperature"] != 1
        assert card["metrics"]["best_temperature"] == pytest.approx(card["temperature"], rel=0.1)


def test_ffdet_reaches_80_percent_ap50_and_iou(training_server, detector):
    metrics = detector["result"]["metrics"]
    assert metrics["ap50"] >= 0.8
    assert metrics["iou"] >= 0.8
    assert metrics["accuracy"] >= 0.9

    test_image = synthetic.draw_image(90002, ["fire", "smoke"], (1280, 960))
    result = training_server.predict("detect", test_image.to_jpeg(), model="spots", masks="true")
    assert result["fire_probability"] > 0.5
    for name, corners in test_image.boxes:
        best = next(item for item in result["detections"] if item["label"] == name)
        assert list(best["box"].values()) == pytest.approx(corners, abs=120)
        if name == "fire":
            factor = 1 / (1 + np.exp(1 - 24 * best["mask_ratio"]))
            assert best["score"] == pytest.approx(best["confidence"] * factor, rel=1e-5)
        else:  # no dataset has masks of smoke
            assert (best["mask_ratio"], best["score"]) == (None, best["confidence"])

    (mask,) = result["masks"]
    ground_truth = coco_mask.encode(np.asfortranarray(np.asarray(test_image.fire_mask) // 255))
    assert mask["label"] == "fire"
    assert coco_mask.iou([mask], [ground_truth], [0])[0, 0] > 0.75
    assert coco_mask.encode(coco_mask.decode(mask))["counts"].decode() == mask["counts"]


def test_scaled_jpeg_decoding_matches_full_decoding(training_server, detector):
    large = synthetic.draw_image(90003, ["fire"], (3841, 2163)).image
    reduced, full = (
        training_server.predict("detect", synthetic.encode_image(large, kind), model="spots")
        for kind in ("JPEG", "BMP")
    )
    assert (reduced["width"], reduced["height"]) == large.size
    one_input_pixel = 3841 / 128
    assert reduced["detections"][0]["box"] == pytest.approx(
        full["detections"][0]["box"], abs=one_input_pixel
    )


def make_coco_item(image_id, result, **fields):
    category = synthetic.CLASSES.index(result["label"])
    return coco_reference.make_annotation(image_id, category, result["box"].values(), **fields)


@pytest.mark.parametrize("nms", ["joint", "plain"])
def test_evaluation_matches_pycocotools(training_server, detector, nms):
    samples = training_server.request_json("GET", "/v1/datasets/boxes/samples?split=val")["items"]
    ground_truths, detections = [], []
    for index, sample in enumerate(samples):
        file = training_server.send_request("GET", f"/v1/files/{sample['image']}").content
        result = training_server.predict("detect", file, model="spots", min_score=0.001, nms=nms)
        ground_truths += [make_coco_item(index, item) for item in sample["boxes"]]
        detections += [
            make_coco_item(index, item, score=item["score"]) for item in result["detections"]
        ]
    metrics = training_server.run_job("evaluate", model="spots", dataset="boxes", nms=nms)[
        "result"
    ]["metrics"]
    coco_reference.assert_scores_match(metrics, len(samples), [0, 1], ground_truths, detections)


def test_models_and_metrics_survive_a_restart(training_server, detector, classifier):
    image = synthetic.draw_mixed_image(90006).to_jpeg()

    def get_state():
        return [
            training_server.predict("detect", image, model="spots", masks="true"),
            training_server.predict("classify", image, model="kinds"),
            training_server.request_json("GET", "/v1/models"),
            training_server.get_job(detector["id"]),
        ]

    before = get_state()
    assert training_server.stop() == 0
    training_server.start()
    assert get_state() == before
    reevaluated = training_server.run_job("evaluate", model="kinds", dataset="folders")
    assert reevaluated["result"] == classifier["result"]


def test_fine_tuning_onto_other_classes(training_server, classifier):
    training_server.upload_dataset(
        "renamed", synthetic.make_class_dataset(48, 30, ("flame", "Smoke", "meadow"))
    )
    options = {"from": "kinds", "classes": ["flame", "Smoke", "meadow"], "batch_size": 16}
    job = training_server.run_job(dataset="renamed", model="tuned", epochs=12, **options)
    assert job["settings"]["from"] == "kinds:1"
    assert sorted(training_server.request_json("GET", "/v1/models/tuned")["classes"]) == [
        "Smoke",
        "flame",
        "meadow",
    ]
    assert job["result"]["metrics"]["accuracy"] >= 0.9


def test_fine_tuning_on_boxes_alone_outputs_no_mask(training_server):
    job = training_server.run_job(
        architecture="ffdet", dataset="boxes", model="boxed", size=128, epochs=12
    )
    assert job["settings"]["from"] == "ffdet:1"
    assert job["result"]["metrics"]["ap50"] >= 0.8
    assert "iou" not in job["result"]["metrics"]
    result = training_server.predict(
        "detect", synthetic.draw_mixed_image(90004).to_jpeg(), model="boxed", masks="true"
    )
    assert (result["masks"], result["detections"][0]["mask_ratio"]) == ([], None)


def test_masks_alone_train_the_box_head(training_server, detector):
    options = {"from": "spots", "classes": ["fire"]}
    job = training_server.run_job(dataset="masks", model="outlined", epochs=12, **options)
    assert training_server.request_json("GET", "/v1/models/outlined")["classes"] == ["fire"]
    assert job["result"]["metrics"]["ap50"] >= 0.8


def test_distillation_improves_iou_with_few_masks(training_server, detector):
    """Four masks, among many images that have only boxes."""
    training_server.upload_dataset("few-masks", synthetic.make_mask_dataset(4, 20))
    job = {"architecture": "ffdet", "datasets": ["boxes", "few-masks"], "model": "student"}
    job |= {"backbone": "ghost", "size": 128, "epochs": 8, "loss_weights": {"extent": 0}}
    baseline, student = (
        training_server.run_job(**job),
        training_server.run_job(**job, teacher="spots"),
    )
    assert student["settings"]["teacher"] == "spots:1"
    assert student["result"]["metrics"]["iou"] > baseline["result"]["metrics"]["iou"] + 0.1

    job |= {"kind": "train", "datasets": ["boxes"]}
    for teacher, expected_message in (
        ("spots", 'mask_classes ["fire"]'),
        ("afn", 'architecture "afn"'),
    ):
        assert expected_message in training_server.expect_error(
            400, "POST", "/v1/jobs", json={**job, "teacher": teacher}
        )


def test_job_event_stream_matches_the_stored_metrics(training_server, classifier):
    job_id = training_server.submit_job(dataset="folders", epochs=3, **{"from": "kinds"})
    text = training_server.send_request("GET", f"/v1/jobs/{job_id}/events").text
    blocks = [block.split("\n") for block in text.split("\n\n") if block.startswith("event")]
    events = [
        (kind[len("event: ") :], json.loads(data[len("data: ") :])) for kind, data, _ in blocks
    ]
    series = training_server.request_json("GET", f"/v1/jobs/{job_id}/metrics")
    assert [data for kind, data in events if kind == "step"] == series["steps"]
    assert [data for kind, data in events if kind == "epoch"] == series["epochs"]
    assert events[-1] == ("job", training_server.get_job(job_id))
    assert "running" in [data["state"] for kind, data in events if kind == "job"]
