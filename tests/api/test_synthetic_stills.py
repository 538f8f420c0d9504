"""Single-image models that train on synthetic smoke beside their datasets."""

import pytest

import landscape
import synthetic

TINY = {"backbone": "ghost", "size": 64, "batch_size": 8, "epochs": 1}


def make_classifier_dataset(clear_class):
    files = synthetic.make_class_dataset(12, 6, ("fire", "smoke", clear_class))
    return files | {f"train/{clear_class}/land{n}.jpg": landscape.make_photo(n) for n in range(4)}


def make_detector_dataset():
    photos = {f"images/train/land{n}.jpg": landscape.make_photo(n) for n in range(4)}
    return synthetic.make_yolo_dataset(12, 6) | photos


@pytest.mark.parametrize("architecture", ["afn", "ffdet"])
def test_synthetic_images_fill_part_of_each_batch_repeatably(server, architecture):
    files = make_classifier_dataset("clear") if architecture == "afn" else make_detector_dataset()
    dataset = f"stills-{architecture}"
    server.upload_dataset(dataset, files)
    options = {"architecture": architecture, "dataset": dataset, **TINY}
    jobs = [server.run_job(synthesis={"batch_fraction": 0.75}, **options) for _ in range(2)]
    first, second = (server.request_json("GET", f"/v1/jobs/{job['id']}/metrics") for job in jobs)
    # An epoch shows each of the 16 real images once, two in a batch.
    assert len(first["steps"]) == 8
    assert [step["loss"] for step in first["steps"]] == [step["loss"] for step in second["steps"]]
    assert jobs[0]["result"]["metrics"]["images"] == 6


@pytest.mark.parametrize(
    ("classes", "expected_message"),
    [(("fire", "steam", "clear"), "'smoke'"), (("fire", "smoke", "smoke"), "without smoke")],
)
def test_synthesis_needs_a_class_for_smoke_and_one_without(server, classes, expected_message):
    server.upload_dataset("stills-classes", synthetic.make_class_dataset(6, 3, classes))
    body = {"kind": "train", "architecture": "afn", "dataset": "stills-classes", **TINY}
    body["synthesis"] = {"batch_fraction": 0.5}
    assert expected_message in server.expect_error(400, "POST", "/v1/jobs", json=body)


def test_positive_class_is_not_used_as_the_clear_class(server):
    files = make_classifier_dataset("flame")
    server.upload_dataset("stills-flame", files)
    body = {"kind": "train", "architecture": "afn", "dataset": "stills-flame", **TINY}
    body |= {"synthesis": {"batch_fraction": 0.5}, "positive_classes": ["smoke", "flame"]}
    assert "without smoke" in server.expect_error(400, "POST", "/v1/jobs", json=body)
