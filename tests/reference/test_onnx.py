"""Exported models pass the ONNX checker, and ONNX Runtime reproduces the server's fp32 results."""

import io
import json
import re
import subprocess
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.torch
import torch
from PIL import Image
from probing import probe
from test_ffdet import ANCHORS

import scenes
from harness import BINARY, ROOT, Server
from synthetic import encode_image

TOLERANCE = 1e-3
BACKBONES = ["alexnet", "ghost", "mobilenetv4_conv_small", "densenet121", "densenet169"]
BACKBONES += [f"convnext_{size}" for size in ("atto", "femto", "pico", "nano", "tiny")]
BACKBONES += [f"resnet{depth}" for depth in (18, 34, 50, 101)]
CLASSIFIER = {"architecture": "afn", "classes": ["a", "b", "c"], "size": 96, "temperature": 1.5}
CLASSIFIER |= {"branches": "both", "grey": True, "dilation": 2, "dilate_from": 5}
DETECTOR = {"architecture": "ffdet", "width": "n", "size": 128, "temperature": 1.5}
DETECTOR |= {"classes": ["smoke", "fire"], "mask_classes": ["fire"], "mask_skip": True}
DETECTOR |= {"joint_slope": 24}
DETECTOR |= {"anchors": ANCHORS, "min_score": 0.25}


@pytest.fixture(scope="module")
def fp32_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("onnx"), "--precision", "fp32") as instance:
        yield instance


def draw_scene(width, height):
    image = scenes.draw_forest(1, (width, height))
    scenes.draw_smoke(image, (width // 2, 0, width - 5, height * 3 // 4))
    return scenes.draw_flame(image, (width // 10, height // 2, width // 3, height))


def open_session(server, name):
    response = server.send_request("GET", f"/v1/models/{name}/weights", params={"format": "onnx"})
    assert response.ok, response.text
    onnx.checker.check_model(response.content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(response.content, options)


def run_session(session, **images):
    outputs = session.run(None, {name: np.asarray(image)[None] for name, image in images.items()})
    return {info.name: value[0] for info, value in zip(session.get_outputs(), outputs, strict=True)}


def assert_detections_match(actual, expected, classes):
    assert actual["fire_probability"] == pytest.approx(expected["fire_probability"], abs=TOLERANCE)
    assert bool(expected["detections"]) == ("boxes" in actual)
    for detection in expected["detections"][:20]:
        corners = [detection["box"][key] for key in ("x_min", "y_min", "x_max", "y_max")]
        is_same_box = np.abs(actual["boxes"] - corners).max(1) < 0.15
        score = actual["scores"][is_same_box, classes.index(detection["label"])].max()
        assert score == pytest.approx(detection["score"], abs=TOLERANCE)
    if expected["detections"]:
        best = expected["detections"][0]["score"]
        assert actual["scores"].max() == pytest.approx(best, abs=TOLERANCE)


def assert_export_matches(server, name):
    session = open_session(server, name)
    card = json.loads(session.get_modelmeta().custom_metadata_map["card"])
    size = card["size"]
    if card["architecture"] == "afn":
        image = draw_scene(size, size)
        scores = server.predict("classify", encode_image(image, "PNG"), model=name)["scores"]
        assert max(scores.values()) < 0.999, "saturated scores would match whatever the logits"
        expected = [scores[label] for label in card["classes"]]
        assert run_session(session, image=image)["scores"] == pytest.approx(expected, abs=TOLERANCE)
    else:
        image = draw_scene(size, size * 3 // 4 - 7)  # needs padding
        expected = server.predict("detect", encode_image(image, "PNG"), model=name, min_score=0)
        assert_detections_match(run_session(session, image=image), expected, card["classes"])


def upload_random_model(server, card):
    """Its weights are scaled so that the input still affects the outputs."""
    torch.manual_seed(0)
    tensors = {
        name: 1.7 * value if value.dim() > 1 else value + 0.4 * (torch.rand_like(value) - 0.5)
        for name, value in probe({}, component="initial_weights", card=card).items()
    }
    tensors = {name: value.half() for name, value in tensors.items()}
    file = safetensors.torch.save(tensors, {"firetower_format": "1", "card": json.dumps(card)})
    name = f"random-{card['architecture']}"
    return f"{name}:{server.request_json('PUT', f'/v1/models/{name}', data=file)['version']}"


@pytest.mark.parametrize("name", ["afn", "ffdet", "ffdet-n"])
def test_starter_matches(fp32_server, name):
    assert_export_matches(fp32_server, name)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_backbone_matches(fp32_server, backbone):
    card = DETECTOR | {"backbone": backbone}
    assert_export_matches(fp32_server, upload_random_model(fp32_server, card))


def compute_joint_factors(mask_logits, boxes, class_count):
    """[anchors,classes]: JM-NMS's factor, from the fraction of each box that has the class."""
    labels = torch.nn.functional.interpolate(mask_logits, scale_factor=4, mode="bilinear")[0]
    is_class = labels.argmax(0).numpy()[..., None] == 1 + np.arange(class_count)
    height, width, _ = is_class.shape
    ratios = []
    for left, top, right, bottom in np.floor(boxes + 0.5).astype(int):
        x, y = min(left, width - 1), min(top, height - 1)
        ratios.append(is_class[y : max(bottom, y + 1), x : max(right, x + 1)].mean((0, 1)))
    return 1 / (1 + np.exp(1 - 6 * np.array(ratios)))


def test_camera_starter_matches_with_its_background_input(fp32_server):
    """The API gives a camera model no single images, so the reference is its raw outputs."""
    name = "ffdet-tower"
    card = fp32_server.request_json("GET", f"/v1/models/{name}")
    assert card["mask_classes"] == card["classes"]
    clear = scenes.draw_forest(1, (128, 96))
    image = scenes.draw_smoke(clear.copy(), (40, 16, 88, 80))
    difference = np.asarray(image.reduce(2), np.float32) - np.asarray(clear.reduce(2))
    background = torch.zeros(48, 64, 5)
    background[..., :3] = torch.tensor(4 * difference / (np.abs(difference) + 10))
    actual = run_session(open_session(fp32_server, name), image=image, background=background)
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    inputs = {"images": (torch.tensor(np.asarray(image)) / 255 - mean) / deviation}
    inputs["background"] = background
    tensors = {key: value.permute(2, 0, 1)[None] for key, value in inputs.items()}
    tensors |= safetensors.torch.load(fp32_server.get_weights(name))
    outputs = probe(tensors, component="forward", card=card)
    class_count = len(card["classes"])
    maps = [outputs[f"output.{i}"][0].permute(1, 2, 0) for i in (1, 2, 3)]
    anchors = torch.cat([logits.reshape(-1, 5 + class_count) for logits in maps]).sigmoid().numpy()
    factors = compute_joint_factors(outputs["output.4"], actual["boxes"], class_count)
    expected = anchors[:, 4:5] * anchors[:, 5:] * factors
    has_area = (actual["boxes"][:, 2:] > actual["boxes"][:, :2]).all(1)
    assert has_area.mean() > 0.9
    assert expected.max() > 20 * TOLERANCE, "scores near 0 would match whatever the logits"
    assert actual["scores"][has_area] == pytest.approx(expected[has_area], abs=TOLERANCE)


def test_every_backbone_is_listed(fp32_server):
    card = json.dumps(DETECTOR | {"backbone": "unknown"})
    file = safetensors.torch.save({}, {"firetower_format": "1", "card": card})
    detail = fp32_server.expect_error(400, "PUT", "/v1/models/unknown", data=file)
    assert set(re.search("one of (.*?);", detail)[1].split(", ")) == {*BACKBONES, "tower"}


@pytest.mark.parametrize("attention", ["ms_cam", "se", "cbam", "ccnet", "ctam"])
def test_attention_matches(fp32_server, attention):
    card = CLASSIFIER | {"backbone": "ghost", "attention": attention}
    assert_export_matches(fp32_server, upload_random_model(fp32_server, card))


@pytest.mark.parametrize(
    "overrides",
    [
        {"tasks": ["detection"], "mask_classes": [], "classes": ["fire"]},
        {"tasks": ["segmentation"], "mask_classes": ["fire", "smoke"]},
        {"tasks": ["classification"], "mask_classes": []},
    ],
    ids=lambda overrides: overrides["tasks"][0],
)
def test_detector_with_one_head_matches(fp32_server, overrides):
    card = DETECTOR | {"backbone": "ghost"} | overrides
    assert_export_matches(fp32_server, upload_random_model(fp32_server, card))


def test_detector_with_a_retained_head_matches(fp32_server):
    card = DETECTOR | {"backbone": "ghost", "retained_tasks": ["classification"]}
    assert_export_matches(fp32_server, upload_random_model(fp32_server, card))


def test_stylizer_matches_the_stylize_job(fp32_server):
    size = fp32_server.request_json("GET", "/v1/models/stylizer")["size"]
    content = draw_scene(size, size)
    style = Image.fromarray(255 - np.asarray(scenes.draw_forest(2, (size, size))))
    for name, image in (("content", content), ("style", style)):
        fp32_server.upload_dataset(name, {"a.png": encode_image(image, "PNG")})
    fp32_server.run_job(
        "stylize", model="stylizer", dataset="content", styles="style", output="out"
    )
    archive = fp32_server.send_request("GET", "/v1/datasets/out/export").content
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        (name,) = (name for name in files.namelist() if name.endswith(".jpg"))
        expected = np.asarray(Image.open(files.open(name)), float)
    session = open_session(fp32_server, "stylizer")
    actual = run_session(session, image=content, style=style)["stylized"]
    assert np.abs(expected - np.asarray(content)).mean() > 50
    assert np.abs(actual - expected).mean() < 3  # the job's output is a JPEG


def test_manual_example_reproduces_the_servers_detections(fp32_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([BINARY, "export", "ffdet-n"], check=True)
    draw_scene(1280, 720).save("photo.jpg", "PNG")
    namespace = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/drones.md").read_text(), re.S)[1], namespace
    )
    label, score, box = max(namespace["detections"], key=lambda detection: detection[1])
    result = fp32_server.predict("detect", (tmp_path / "photo.jpg").read_bytes(), model="ffdet-n")
    expected = result["detections"][0]
    assert (label, score) == (expected["label"], pytest.approx(expected["score"], abs=0.02))
    assert box == pytest.approx(list(expected["box"].values()), abs=3)


@pytest.mark.parametrize(
    ("model", "message"), [("absent", "no starter 'absent'"), (__file__, "not a safetensors")]
)
def test_export_rejects_an_invalid_model(tmp_path, model, message):
    command = [BINARY, "export", model, "--output", tmp_path / "model.onnx"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert message in result.stderr
