"""Grad-CAM, guided Grad-CAM and Eigen-CAM, from their definitions."""

import torch
from networks import Afn, Ffdet
from probing import probe, randomize_norm_stats
from test_ffdet import ANCHORS
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

SIZE = 160


def create_model_and_image(build):
    """A model as its file will hold it, an image, and that image as the model's input."""
    torch.manual_seed(3)
    model = randomize_norm_stats(build()).half().float()
    blocks = F.interpolate(torch.rand(1, 3, 5, 5), size=SIZE) * 200 + torch.rand(SIZE, SIZE) * 55
    image = blocks[0].permute(1, 2, 0).byte()
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    return model.eval(), image, ((image / 255 - mean) / deviation).permute(2, 0, 1)[None]


def upsample_heatmap(heat):
    return F.interpolate(heat[None, None], size=SIZE, mode="bilinear")[0, 0]


class GuidedRectifiers(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function.__name__ == "relu":
            result.register_hook(lambda gradient: gradient.clamp(min=0))
        return result


def test_grad_cam_and_its_guided_form():
    model, image, images = create_model_and_image(lambda: Afn(3, "ms_cam"))
    card = {"architecture": "afn", "backbone": "resnet18", "classes": ["a", "b", "c"], "size": SIZE}
    card |= {
        "branches": "both",
        "grey": True,
        "attention": "ms_cam",
        "dilation": 2,
        "dilate_from": 5,
    }
    actual = probe({**model.state_dict(), "image": image}, component="explanations", card=card)

    maps = model.maps(images.requires_grad_())
    (gradient,) = torch.autograd.grad(model.heads(maps)[0][0, 1], maps)
    heat = (maps * gradient.mean((2, 3), keepdim=True)).sum(1)[0].relu()
    heat = 255 * heat / heat.max()
    assert heat.std() > 20
    assert (actual["grad_cam"][..., 0] - heat).abs().max() <= 1

    with GuidedRectifiers():
        score = model(images)[0][0, 1]
    guided = (
        torch.autograd.grad(score, images)[0][0].permute(1, 2, 0)
        * upsample_heatmap(heat)[..., None]
    )
    shown = (128 + 25.5 * guided / guided.square().mean().sqrt()).clamp(0, 255)
    assert (actual["guided_grad_cam"] - shown).abs().mean() <= 0.5


def test_eigen_cam():
    model, image, images = create_model_and_image(lambda: Ffdet(1, 1))
    for layer in model.modules():  # so that the input is still felt at the last layer
        layer.momentum = 1
    model.train()(images)
    card = {"architecture": "ffdet", "backbone": "ghost", "width": "n", "size": SIZE}
    card |= {"classes": ["fire"], "anchors": ANCHORS, "min_score": 0.25}
    actual = probe({**model.state_dict(), "image": image}, component="explanations", card=card)

    last = []
    model.pyramid["merge"].register_forward_hook(lambda *call: last.append(call[-1]))
    levels = model.eval()(images)[1:4]
    cells = last[0][0].flatten(1).T
    cells = cells - cells.mean(0)
    projection = cells @ torch.linalg.svd(cells).Vh[0]
    probabilities = [level[0, 4::6].sigmoid().sum(0, keepdim=True) for level in levels]
    by_cell = sum(F.avg_pool2d(b, b.shape[-1] // 5, divisor_override=1) for b in probabilities)
    heat = (projection * (projection @ by_cell.flatten()).sign()).relu().view(5, 5)
    assert (
        actual["eigen_cam"][..., 0] - upsample_heatmap(255 * heat / heat.max())
    ).abs().max() <= 2
