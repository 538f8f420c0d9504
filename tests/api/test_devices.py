"""Request batching (forced on the CPU), and GPU results where a GPU is available."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import synthetic
from harness import BINARY

SHAPES = [(320, 240), (240, 320)]
IMAGES = [synthetic.draw_image(n, ["fire", "smoke"], SHAPES[n % 2]).to_jpeg() for n in range(24)]


def predict_all(server, clients, **options):
    """Returns each image's class scores, probability of fire and best box."""

    def predict_one(image):
        label, result = (
            requests.post(f"{server.url}/v1/{task}", data=image, params=params, timeout=300).json()
            for task, params in (("classify", {}), ("detect", {"min_score": 0, **options}))
        )
        best = result["detections"][0]
        return [*label["scores"].values(), result["fire_probability"], best["score"]]

    with ThreadPoolExecutor(clients) as pool:
        return [value for values in pool.map(predict_one, IMAGES) for value in values]


def get_largest_batch(server):
    text = server.send_request("GET", "/metrics").text
    return float(re.search(r"^firetower_largest_batch (\S+)", text, re.MULTILINE)[1])


def test_batched_results_match_unbatched_results(start_server):
    server = start_server("--engine", "torch", "--batch", "4")
    unbatched = predict_all(server, clients=1, size=160)
    assert get_largest_batch(server) == 1
    assert predict_all(server, clients=12, size=160) == pytest.approx(unbatched, abs=1e-4)
    assert 1 < get_largest_batch(server) <= 4


@pytest.fixture
def gpu_server(start_server, tmp_path):
    (tmp_path / "image.jpg").write_bytes(IMAGES[0])
    command = [BINARY, "classify", "--device", "cuda:0", tmp_path / "image.jpg"]
    if "this build sees 0 GPUs" in subprocess.run(command, capture_output=True, text=True).stderr:
        pytest.skip("needs a GPU and a CUDA build")
    return start_server("--device", "cuda:0")


def test_gpu_results_match_cpu_results(gpu_server, start_server):
    """Each input shape recurs often enough to be captured as a CUDA graph, batched or not."""
    expected = predict_all(start_server("--device", "cpu", "--precision", "fp32"), clients=1)
    for clients in (1, *[12] * 6, 1):
        assert predict_all(gpu_server, clients) == pytest.approx(expected, abs=0.01)
    assert get_largest_batch(gpu_server) > 1


# Each takes 400 steps or more, so most steps replay a captured CUDA graph.
JOBS = {
    "ffdet": {"datasets": ["boxes", "masks"], "backbone": "ghost", "size": 128, "epochs": 40},
    "afn": {
        "dataset": "folders",
        "domain": "dusk",
        "backbone": "mobilenetv4_conv_small",
        "size": 64,
        "batch_size": 8,
        "epochs": 27,
    },
}


@pytest.mark.parametrize("architecture", JOBS)
def test_gpu_trained_model_serves_on_cpu(gpu_server, start_server, architecture):
    cpu_server = start_server("--device", "cpu")
    for server in (gpu_server, cpu_server):
        server.upload_dataset("boxes", synthetic.make_yolo_dataset(160, 40))
        server.upload_dataset("masks", synthetic.make_mask_dataset(80, 20))
        server.upload_dataset("folders", synthetic.make_class_dataset(120, 45))
    gpu_server.upload_dataset("dusk", synthetic.make_dusk_dataset(40))
    options = JOBS[architecture]
    job = gpu_server.run_job(architecture=architecture, model="trained", **options)
    cpu_server.request_json("PUT", "/v1/models/trained", data=gpu_server.get_weights("trained"))
    data = {key: options[key] for key in options if key.startswith("dataset")}
    metrics = cpu_server.run_job("evaluate", model="trained", **data)["result"]["metrics"]
    last = gpu_server.request_json("GET", f"/v1/jobs/{job['id']}/metrics")["epochs"][-1]
    for score in {"ap50", "iou", "accuracy"} & set(metrics):
        assert metrics[score] >= 0.8
        assert last[score] >= 0.8
