"""Backbones compute what timm's do, from the files that timm saves."""

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import timm
import torch
from probing import assert_close, probe, randomize_norm_stats

import synthetic

DENSENET = "timm/densenet169.tv_in1k"
RESNET = "timm/resnet18.a1_in1k"
TIMM_BACKBONES = [
    "convnext_atto",
    "convnext_tiny",
    "densenet121",
    "densenet169",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "mobilenetv4_conv_small",
]


def create_timm_model(name):
    torch.manual_seed(0)
    return randomize_norm_stats(timm.create_model(name)).eval()


@pytest.mark.parametrize("name", TIMM_BACKBONES)
def test_features_match_timm(name):
    model = create_timm_model(name)
    images = torch.randn(2, 3, 64, 96)
    actual = probe({**model.state_dict(), "images": images}, component="backbone", backbone=name)
    assert_close(actual["output.0"], model.forward_features(images))


def test_the_grey_stem_matches_timm_on_equal_channels():
    model = create_timm_model("densenet169")
    grey = torch.randn(2, 1, 64, 64)
    actual = probe(
        {**model.state_dict(), "images": grey}, component="backbone", backbone="densenet169"
    )
    assert_close(actual["output.0"], model.forward_features(grey.repeat(1, 3, 1, 1)))


def train_frozen(server, architecture, backbone):
    files = (
        synthetic.make_class_dataset(6, 3)
        if architecture == "afn"
        else synthetic.make_yolo_dataset(4, 4)
    )
    server.upload_dataset("set", files)
    options = {"dataset": "set", "backbone": backbone, "freeze": 5, "size": 64, "epochs": 1}
    return server.get_job(server.submit_job(architecture=architecture, **options), wait=300)


def assert_has_weight(server, job, model, name):
    assert job["state"] == "succeeded", job["error"]
    published = safetensors.numpy.load(server.get_weights(job["result"]["model"]))
    assert np.array_equal(published["backbone." + name], model.state_dict()[name].half().numpy())


def test_weights_come_from_the_hub_once(start_server, mock_http_server):
    model = create_timm_model("densenet169")
    path = f"/{DENSENET}/resolve/main/model.safetensors"
    mock_http_server.routes |= {
        path: mock_http_server.url + "/cdn",
        "/cdn": safetensors.torch.save(model.state_dict()),
    }
    server = start_server(env={"HF_ENDPOINT": mock_http_server.url})
    for architecture in ("afn", "ffdet"):
        job = train_frozen(server, architecture, DENSENET)
        assert_has_weight(server, job, model, "features.denseblock4.denselayer32.conv2.weight")
    assert mock_http_server.requested_paths == [path, "/cdn"]


def test_an_offline_site_uploads_weights(start_server):
    server = start_server()
    job = train_frozen(server, "ffdet", RESNET)
    assert job["state"] == "failed"
    assert f"PUT its model.safetensors to /v1/backbones/{RESNET}" in job["error"]

    other = safetensors.torch.save(create_timm_model("mobilenetv4_conv_small").state_dict())
    assert "'conv1.weight' is missing" in server.expect_error(
        400, "PUT", f"/v1/backbones/{RESNET}", data=other
    )
    model = create_timm_model("resnet18")
    server.request_json(
        "PUT", f"/v1/backbones/{RESNET}", data=safetensors.torch.save(model.state_dict())
    )
    server.request_json("POST", f"/v1/jobs/{job['id']}/resume")
    assert_has_weight(server, server.get_job(job["id"], wait=300), model, "conv1.weight")


def test_an_offline_site_keeps_weights_in_a_directory(start_server, tmp_path):
    model = create_timm_model("resnet18")
    (tmp_path / RESNET).mkdir(parents=True)
    safetensors.torch.save_file(model.state_dict(), tmp_path / RESNET / "model.safetensors")
    server = start_server("--backbones", tmp_path)
    assert_has_weight(server, train_frozen(server, "afn", RESNET), model, "layer4.1.conv2.weight")


def list_weights_with_other_normalization():
    imagenet = (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    names = [name for name in timm.list_pretrained() if name.split(".")[0] in TIMM_BACKBONES]
    configs = {name: timm.get_pretrained_cfg(name) for name in names}
    return [name for name, config in configs.items() if (config.mean, config.std) != imagenet]


@pytest.mark.parametrize("name", list_weights_with_other_normalization())
def test_stem_is_adapted_to_the_normalization_in_the_timm_config(start_server, name):
    server = start_server()
    model = create_timm_model(name.split(".")[0])
    weights = model.state_dict()
    server.request_json("PUT", f"/v1/backbones/timm/{name}", data=safetensors.torch.save(weights))
    job = train_frozen(server, "ffdet", f"timm/{name}")
    published = safetensors.torch.load(server.get_weights(job["result"]["model"]))
    config = timm.get_pretrained_cfg(name)
    pixels = torch.rand(1, 3, 16, 16)

    def compute_stem(tensors, prefix, mean, std):
        images = (pixels - torch.tensor(mean).view(3, 1, 1)) / torch.tensor(std).view(3, 1, 1)
        stem = tensors[f"{prefix}{config.first_conv}.weight"].float()
        running_mean = tensors[f"{prefix}bn1.running_mean"].view(-1, 1, 1)
        return torch.nn.functional.conv2d(images, stem) - running_mean

    imagenet = (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    actual = compute_stem(published, "backbone.", *imagenet)
    expected = compute_stem(weights, "", config.mean, config.std)
    assert torch.allclose(actual, expected, atol=5e-3)  # the stem is stored in float16
