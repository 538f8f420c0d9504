"""int8 quantization, and other optimizations that must not change results."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests
import safetensors.numpy

import scenes
import synthetic
from harness import SMALL_DETECTOR

FRAME = synthetic.draw_image(3, ["fire", "smoke"], (1920, 1080)).to_jpeg()


def list_int8_ranges(file):
    return [name for name in safetensors.numpy.load(file) if name.startswith("int8/")]


@pytest.mark.parametrize("name", ["afn", "ffdet", "ffdet-n", "ffdet-tower"])
def test_starter_card_records_an_int8_loss_within_half_a_point(server, name):
    card = server.request_json("GET", f"/v1/models/{name}")
    quantization = card["quantization"]
    assert card["precision"] == "int8"
    assert quantization["int8"] == pytest.approx(quantization["fp32"], abs=0.005)
    assert len(list_int8_ranges(server.get_weights(name))) == quantization["int8_layers"]


def draw_scene(seed):
    """Flames, smoke, both or neither, which grow with the seed."""
    image, side = scenes.draw_forest(seed, (416, 320)), 30 + 10 * seed
    if seed & 1:
        scenes.draw_smoke(image, (200, 20, 200 + side, 20 + side * 3 // 2), seed)
    if seed & 2:
        scenes.draw_flame(image, (30, 100, 30 + side, 100 + side), seed)
    return synthetic.encode_image(image)


def get_scores(server, name, image):
    if name == "afn":
        return list(server.predict("classify", image)["scores"].values())
    result = server.predict("detect", image, model=name, min_score=0)
    return [result["fire_probability"], result["detections"][0]["score"]]


@pytest.mark.parametrize("name", ["afn", "ffdet", "ffdet-n"])
def test_starter_predicts_nearly_the_same_in_int8_and_fp32(server, start_server, name):
    images = [draw_scene(seed) for seed in range(16)]
    int8_scores, fp32_scores = (
        np.array([get_scores(instance, name, image) for image in images])
        for instance in (server, start_server("--precision", "fp32"))
    )
    errors = np.abs(int8_scores - fp32_scores)
    assert fp32_scores.std(0).max() > 0.05, "the images must produce a range of scores"
    assert errors.max() > 1e-5, "int8 must be in use"
    assert errors.mean() < 0.02
    assert errors.max() < 0.1


def test_card_scores_match_evaluation_at_each_precision(server, start_server):
    fp32_server = start_server("--precision", "fp32")
    for instance in (server, fp32_server):
        instance.upload_dataset("precise", synthetic.make_yolo_dataset(32, 24))
    server.run_job(**SMALL_DETECTOR, dataset="precise", model="precise", size=128, epochs=6)
    fp32_server.request_json("PUT", "/v1/models/precise", data=server.get_weights("precise"))
    card = server.request_json("GET", "/v1/models/precise")
    quantization = card["quantization"]
    is_within_tolerance = quantization["int8"] == pytest.approx(quantization["fp32"], abs=0.005)
    assert card["precision"] == ("int8" if is_within_tolerance else "fp32")
    assert bool(list_int8_ranges(server.get_weights("precise"))) == is_within_tolerance
    for instance, precision in ((server, card["precision"]), (fp32_server, "fp32")):
        scores = instance.run_job("evaluate", model="precise", dataset="precise")["result"][
            "metrics"
        ]
        assert {key: scores[key] for key in quantization[precision]} == quantization[precision]
    assert card["metrics"]["ap50"] == quantization[card["precision"]]["ap50"]


@pytest.mark.parametrize("path", ["detect?min_score=0.001&masks=true", "classify"])
def test_single_and_concurrent_requests_return_identical_bytes(server, path):
    def post_frame(_):
        return requests.post(f"{server.url}/v1/{path}", data=FRAME, proxies={"http": ""}).content

    time.sleep(0.3)  # lets the server leave throughput mode
    expected = post_frame(0)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(post_frame, range(18))) == {expected}


def test_frozen_stages_give_the_same_loss_on_both_engines(server, start_server):
    losses = []
    for instance in (server, start_server("--engine", "torch")):
        instance.upload_dataset("frozen", synthetic.make_yolo_dataset(8, 4))
        options = {"size": 128, "epochs": 1, "freeze": 4, "precision": "fp32"}
        job = instance.run_job(architecture="ffdet", dataset="frozen", **options)
        losses.append(instance.request_json("GET", f"/v1/jobs/{job['id']}/metrics")["steps"][0])
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


def test_prefetching_without_a_cache_gives_identical_weights(server, start_server):
    results = []
    for instance in (server, start_server("--cache-mb", "0")):
        instance.upload_dataset("ahead", synthetic.make_yolo_dataset(12, 4))
        options = {"backbone": "ghost", "size": 128, "epochs": 3, "batch_size": 4}
        job = instance.run_job(architecture="ffdet", dataset="ahead", **options)
        tensors = safetensors.numpy.load(instance.get_weights(job["result"]["model"]))
        results.append({name: values.tobytes() for name, values in tensors.items()})
    assert results[0] == results[1]


def test_calibration_keeps_the_requested_fraction_in_float32(server):
    server.upload_dataset("fraction", synthetic.make_yolo_dataset(8, 4))
    options = {"from": "ffdet-n", "dataset": "fraction", "model": "fraction"}
    server.run_job("calibrate", min_float_fraction=0.3, **options)
    quantization = server.request_json("GET", "/v1/models/fraction")["quantization"]
    assert 0 < quantization["int8_layers"] < quantization["layers"]


def test_recalibration_keeps_the_weights_and_publishes_a_version(server):
    server.request_json("PUT", "/v1/models/again", data=server.get_weights("ffdet"))
    server.upload_dataset("again", synthetic.make_yolo_dataset(8, 4))
    result = server.run_job("calibrate", dataset="again", **{"from": "again"})["result"]
    assert (result["model"], result["metrics"]["images"]) == ("again:2", 4)
    old, new = (safetensors.numpy.load(server.get_weights(f"again:{n}")) for n in (1, 2))
    changed = {name for name in old if name not in new or (old[name] != new[name]).any()}
    assert changed
    assert all(name.startswith("int8/") for name in changed)
