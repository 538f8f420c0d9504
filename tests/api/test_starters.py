"""The shipped weights, on both engines."""

import json

import numpy as np
import pytest
from PIL import Image

import synthetic
from harness import ROOT, SANITIZED, get_memory_mb

FRAME = synthetic.draw_image(3, ["fire", "smoke"], (1920, 1080)).to_jpeg()
VERSIONED_KEYS = ("dataset", "styles", "teacher")


def select_job_settings(settings, job):
    """Returns the settings that `job` specifies. Options newer than the card default to False."""
    return {
        key: select_job_settings(settings[key], value)
        if isinstance(value, dict)
        else settings.get(key, False)
        for key, value in job.items()
    }


@pytest.mark.parametrize("name", ["afn", "ffdet", "ffdet-n", "stylizer"])
def test_starter_card_matches_its_committed_job(server, name):
    jobs = json.loads((ROOT / "starters" / f"{name}.json").read_text())
    job = [job for job in jobs if job["kind"] == "train"][-1]
    card = server.request_json("GET", f"/v1/models/{name}")
    settings = card["training"]
    settings["datasets"] = [ref.split(":")[0] for ref in settings["datasets"]]
    settings |= {key: settings[key].split(":")[0] for key in VERSIONED_KEYS if key in job}
    assert select_job_settings(settings, job) == job
    assert name == "stylizer" or {"fire", "smoke"} <= set(card["classes"])


def test_starters_total_at_most_60_mb():
    assert sum(path.stat().st_size for path in ROOT.glob("starters/*.safetensors")) <= 60e6


def draw_sky(cloudiness):
    random = np.random.default_rng(0)
    octaves = {k: random.normal(0, 1 / k, (3 * k, 4 * k)).astype("f") for k in (1, 2, 4, 8, 16)}
    noise = sum(np.asarray(Image.fromarray(part).resize((320, 240))) for part in octaves.values())
    cloud = cloudiness * noise.clip(0, 1)[..., None]
    blue = np.linspace((70, 130, 220), (170, 205, 245), 240)[:, None]
    return synthetic.encode_image(
        Image.fromarray((blue * (1 - cloud) + 250 * cloud).astype(np.uint8))
    )


def test_classifier_labels_clouds_as_sky(server):
    assert server.predict("classify", draw_sky(cloudiness=1))["scores"]["sky"] > 0.9


@pytest.mark.parametrize(
    ("zenith", "horizon"),
    [((70, 130, 220), (170, 205, 245)), ((185, 195, 210), (220, 222, 225)), ((200, 200, 200),) * 2],
    ids=["blue", "hazy", "overcast"],
)
def test_classifier_labels_an_empty_sky_as_sky(server, zenith, horizon):
    pixels = np.linspace(zenith, horizon, 240)[:, None].repeat(320, axis=1)
    result = server.predict("classify", synthetic.encode_image(Image.fromarray(pixels.astype("B"))))
    assert result["label"] == "sky"
    assert result["scores"]["smoke"] < 0.1


@pytest.mark.parametrize("name", ["ffdet", "ffdet-n"])
@pytest.mark.parametrize("cloudiness", [0, 1])
def test_detectors_find_nothing_in_an_empty_sky(server, name, cloudiness):
    result = server.predict("detect", draw_sky(cloudiness), model=name)
    assert (result["model"], result["detections"]) == (f"{name}:1", [])
    assert result["fire_probability"] < 0.5


def test_many_image_sizes_keep_memory_bounded(start_server):
    server = start_server("--threads", "2")
    server.predict("classify", FRAME)
    for side in range(160, 833, 64):
        for size in ((832, side), (side, 832)):
            server.predict("detect", synthetic.encode_image(Image.new("RGB", size)), min_score=0)
    assert SANITIZED or get_memory_mb([server.process], "VmHWM") < 400


def test_engines_agree_over_http(start_server):
    server, torch_server = start_server("--precision", "fp32"), start_server("--engine", "torch")
    for instance, engine in ((server, "compiled"), (torch_server, "torch")):
        timing = instance.send_request("POST", "/v1/classify", data=FRAME).headers["Server-Timing"]
        assert f"{engine};dur=" in timing

    compiled_result, torch_result = (
        instance.predict("classify", FRAME) for instance in (server, torch_server)
    )
    assert compiled_result["scores"] == pytest.approx(torch_result["scores"], abs=1e-4)
    compiled_result, torch_result = (
        instance.predict("detect", FRAME, min_score=0) for instance in (server, torch_server)
    )
    assert compiled_result["fire_probability"] == pytest.approx(
        torch_result["fire_probability"], abs=1e-4
    )
    for actual, expected in zip(
        compiled_result["detections"][:5], torch_result["detections"][:5], strict=True
    ):
        assert actual["score"] == pytest.approx(expected["score"], abs=1e-3)
        assert actual["box"] == pytest.approx(expected["box"], abs=0.1)
