"""The papers' ablations, style transfer, domain adaptation and explanations."""

import io

import numpy as np
import pytest
from PIL import Image

import synthetic
from dataset_helpers import decode_image_response, get_labels, get_stored_image, list_samples
from synthetic import encode_image

TINY_CONFIG = {"backbone": "ghost", "size": 64, "epochs": 1, "batch_size": 4}
IMAGE = synthetic.draw_mixed_image(0).to_jpeg()


def make_style_image(color, seed):
    noise = np.random.default_rng(seed).normal(color, 45, (32, 32, 3)).clip(0, 255)
    return encode_image(Image.fromarray(noise.astype(np.uint8)).resize((128, 128), Image.BICUBIC))


@pytest.fixture(scope="module")
def experiment_server(server):
    server.upload_dataset("experiment-classes", synthetic.make_class_dataset(6, 3))
    server.upload_dataset("experiment-boxes", synthetic.make_yolo_dataset(8, 4))
    server.upload_dataset("experiment-masks", synthetic.make_mask_dataset(8, 4))
    server.upload_dataset(
        "styles", {f"{seed}.jpg": make_style_image((60, 80, 190), seed) for seed in range(2)}
    )
    return server


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"attention": name, "branches": "ascn"}
            for name in ("none", "sam", "cam", "se", "cbam", "ccnet", "ctam")
        ),
        {"branches": "ascn", "freeze": 3},
        {"branches": "ddcn", "freeze": 5},
        {"branches": "ddcn", "backbone": "alexnet", "grey": False, "augment": {"grey": 1}},
        {"backbone": "densenet121", "domain": "experiment-boxes", "domain_loss": "cross_entropy"},
        {"preset": "paper", "styles": "styles", "schedule": "step"},
    ],
    ids=str,
)
def test_each_afn_variant_trains_serves_and_explains(experiment_server, options):
    job = experiment_server.run_job(
        architecture="afn", dataset="experiment-classes", **{**TINY_CONFIG, **options}
    )
    model = job["result"]["model"]
    card = experiment_server.request_json("GET", f"/v1/models/{model}")
    assert all(card[key] == value for key, value in options.items() if key in card)
    assert sum(
        experiment_server.predict("classify", IMAGE, model=model)["scores"].values()
    ) == pytest.approx(1)
    assert decode_image_response(
        experiment_server.send_request("POST", f"/v1/explain?model={model}", data=IMAGE)
    ).shape == (96, 128, 3)
    (epoch,) = experiment_server.request_json("GET", f"/v1/jobs/{job['id']}/metrics")["epochs"]
    assert ("domain_accuracy" in epoch) == ("domain" in options or "styles" in options)


@pytest.mark.parametrize(
    "tasks",
    [
        ["detection"],
        ["segmentation"],
        ["classification"],
        ["detection", "segmentation"],
        ["detection", "classification"],
        ["segmentation", "classification"],
    ],
    ids=str,
)
def test_any_subset_of_detector_tasks_trains(experiment_server, tasks):
    job = experiment_server.run_job(
        architecture="ffdet",
        datasets=["experiment-boxes", "experiment-masks"],
        tasks=tasks,
        **TINY_CONFIG,
    )
    (epoch,) = experiment_server.request_json("GET", f"/v1/jobs/{job['id']}/metrics")["epochs"]
    result = experiment_server.predict(
        "detect", IMAGE, model=job["result"]["model"], masks="true", min_score=0
    )
    assert (
        ("box_loss" in epoch)
        == ("ap50" in epoch)
        == bool(result["detections"])
        == ("detection" in tasks)
    )
    assert (
        ("pixel_loss" in epoch)
        == ("iou" in epoch)
        == bool(result["masks"])
        == ("segmentation" in tasks)
    )
    assert ("presence_loss" in epoch) == ("classification" in tasks)


def test_task_without_required_labels_is_rejected(experiment_server):
    fires = {
        path: text or "0 .5 .5 .5 .5" for path, text in synthetic.make_yolo_dataset(8, 4).items()
    }
    experiment_server.upload_dataset("all-fires", fires)
    body = {"kind": "train", "architecture": "ffdet", "dataset": "all-fires", **TINY_CONFIG}
    for task, expected_message in (
        ("segmentation", "needs masks"),
        ("classification", "none of the classes"),
    ):
        assert expected_message in experiment_server.expect_error(
            400, "POST", "/v1/jobs", json={**body, "tasks": [task]}
        )
    assert experiment_server.run_job(**body)["settings"]["tasks"] == ["detection"]


def test_stylize_preserves_contours_and_labels_and_transfers_style(experiment_server):
    job = experiment_server.run_job(
        "stylize", dataset="experiment-masks", styles="styles", output="stylized"
    )
    assert job["result"] == {"dataset": "stylized:1"}
    assert list(get_labels(experiment_server, "stylized").values()) == list(
        get_labels(experiment_server, "experiment-masks").values()
    )
    for before, after in zip(
        list_samples(experiment_server, "experiment-masks"),
        list_samples(experiment_server, "stylized"),
        strict=True,
    ):
        content_image, styled = (
            get_stored_image(experiment_server, sample["image"]).astype(float)
            for sample in (before, after)
        )
        blueness = [(pixels[..., 2] - pixels[..., 1]).mean() for pixels in (content_image, styled)]
        assert blueness[1] > max(blueness[0], 0) + 30
        if (flame := get_stored_image(experiment_server, before["mask"]) == 1).any():
            assert np.abs(styled[flame].mean(0) - styled[~flame].mean(0)).max() > 25


def test_stylizer_loss_decreases(experiment_server):
    job = experiment_server.run_job(
        architecture="stylizer",
        dataset="experiment-boxes",
        styles="styles",
        encoder_stages=2,
        **{**TINY_CONFIG, "backbone": "resnet18", "epochs": 20},
    )
    epochs = experiment_server.request_json("GET", f"/v1/jobs/{job['id']}/metrics")["epochs"]
    assert epochs[-1]["error"] < epochs[0]["error"] / 2
    assert "a stylizer" in experiment_server.expect_error(
        400, "POST", "/v1/classify?model=stylizer", data=IMAGE
    )
    body = {"kind": "train", "architecture": "stylizer", "backbone": "convnext_atto"}
    body |= {"dataset": "experiment-boxes", "styles": "styles"}
    assert "not a ConvNeXt" in experiment_server.expect_error(400, "POST", "/v1/jobs", json=body)
    body = {"kind": "stylize", "dataset": "experiment-boxes"}
    assert "needs 'styles'" in experiment_server.expect_error(400, "POST", "/v1/jobs", json=body)


def make_tinted_dataset(first_seed, color_cast):
    """The classes are a warm and a cool gray. A camera's color cast can make both look warm.

    Warm is the minority class: with balanced classes, swapped labels would align the
    domains equally well.
    """
    files = {}
    for split, seed in synthetic.list_split_seeds(64, 60):
        random = np.random.default_rng(first_seed + seed)
        cool = seed % 4 > 0
        color = np.add((80, 100, 120) if cool else (120, 100, 80), color_cast) + random.normal(
            0, 4, 3
        )
        pixels = random.normal(color, 20, (64, 64, 3)).clip(0, 255).astype(np.uint8)
        files[f"{split}/{cool}/{seed}.jpg"] = encode_image(Image.fromarray(pixels))
    return files


def test_domain_adaptation_improves_accuracy_on_a_shifted_domain(experiment_server):
    experiment_server.upload_dataset("old-camera", make_tinted_dataset(0, (0, 0, 0)))
    experiment_server.upload_dataset("new-camera", make_tinted_dataset(10000, (45, -40, -10)))
    train_config = {
        "architecture": "afn",
        "dataset": "old-camera",
        "branches": "ascn",
        "precision": "fp32",
    }
    train_config |= {**TINY_CONFIG, "epochs": 40, "batch_size": 16}
    train_config["augment"] = {"hue": 0, "saturation": 0, "value": 0}

    def measure_target_accuracy(**options):
        models = [
            experiment_server.run_job(**train_config, **options, seed=seed)["result"]["model"]
            for seed in range(8)
        ]
        jobs = [
            experiment_server.run_job("evaluate", model=model, dataset="new-camera")
            for model in models
        ]
        return np.mean([job["result"]["metrics"]["accuracy"] for job in jobs])

    adapted_accuracy, baseline_accuracy = (
        measure_target_accuracy(domain="new-camera"),
        measure_target_accuracy(),
    )
    assert adapted_accuracy >= baseline_accuracy + 0.15


@pytest.mark.parametrize(
    ("query", "expected_message"),
    [
        ("model=afn&method=eigen_cam", "needs a detector"),
        ("model=ffdet&method=grad_cam", "needs a classifier"),
        ("label=lava", "no class 'lava'"),
        ("method=eigen_cam&label=fire", "drop 'label'"),
    ],
)
def test_explanation_method_must_match_the_model(server, query, expected_message):
    assert expected_message in server.expect_error(400, "POST", f"/v1/explain?{query}", data=IMAGE)


def test_render_draws_the_detected_boxes(server):
    file = synthetic.draw_image(3, ["fire"], (640, 480)).to_jpeg()
    box = server.predict("detect", file, model="ffdet-n", min_score=0.001)["detections"][0]
    params = {"model": "ffdet-n", "min_score": box["score"], "masks": "false"}
    rendered = decode_image_response(
        server.send_request("POST", "/v1/render", data=file, params=params)
    ).astype(int)
    changed = np.abs(rendered - np.asarray(Image.open(io.BytesIO(file)))).max(2) > 60
    columns, rows = np.flatnonzero(changed.any(0)), np.flatnonzero(changed.any(1))
    assert (columns[0], rows[-1] + 1) == pytest.approx(
        (box["box"]["x_min"], box["box"]["y_max"]), abs=2
    )
