"""Twelve optimizer steps, with clipping, the schedule and weight averaging, against torch.optim."""

from collections import OrderedDict

import pytest
import torch
from probing import assert_close, probe, randomize_norm_stats
from torch import nn
from torch.optim import lr_scheduler

LOSS_SCALES = [1, 40, 2, 100, 1, 1, 60, 3, 1, 200, 1, 2]
EPOCHS_PER_STEP = 6
MAX_GRADIENT_NORM = 10
SETTINGS = {"learning_rate": 0.02, "momentum": 0.85, "weight_decay": 0.3, "backbone_rate": 0.4}
SETTINGS |= {"warmup": 0.25, "final_rate": 0.1}


def create_optimizer(model, kind):
    backbone_rate = SETTINGS["learning_rate"] * SETTINGS["backbone_rate"]
    groups = [
        {"params": [model.stem.weight], "lr": backbone_rate},
        {"params": model.norm.parameters(), "lr": backbone_rate, "weight_decay": 0},
        {"params": [model.head.weight]},
        {"params": [model.head.bias], "weight_decay": 0},
    ]
    defaults = {"lr": SETTINGS["learning_rate"], "weight_decay": SETTINGS["weight_decay"]}
    if kind == "sgd":
        return torch.optim.SGD(groups, momentum=SETTINGS["momentum"], nesterov=True, **defaults)
    return torch.optim.AdamW(groups, betas=(SETTINGS["momentum"], 0.999), **defaults)


def list_rate_factors(create_scheduler):
    """Returns a PyTorch scheduler's learning rate at each step, for a base rate of 1."""
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    scheduler, factors = create_scheduler(optimizer), []
    for _ in LOSS_SCALES:
        factors.append(scheduler.get_last_lr()[0])
        optimizer.step()
        scheduler.step()
    return torch.tensor(factors, dtype=torch.float64)


def create_schedule(optimizer, kind):
    count = len(LOSS_SCALES)
    decays = {
        "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, count, SETTINGS["final_rate"]),
        "step": lambda o: lr_scheduler.StepLR(o, 30 // EPOCHS_PER_STEP),
    }
    warmup_steps = int(SETTINGS["warmup"] * count)
    warmup = list_rate_factors(lambda o: lr_scheduler.LinearLR(o, 0.1, total_iters=warmup_steps))
    factors = (warmup * list_rate_factors(decays[kind])).tolist()
    return lr_scheduler.LambdaLR(optimizer, lambda step: factors[min(step, count - 1)])


@pytest.mark.parametrize(
    ("kind", "schedule", "average_weights"),
    [
        ("adamw", "cosine", True),
        ("adamw", "step", False),
        ("sgd", "cosine", False),
        ("sgd", "step", True),
    ],
)
def test_optimizer_steps_match_pytorch(kind, schedule, average_weights):
    torch.manual_seed(0)
    stem, head = nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.Conv2d(8, 2, 1)
    layers = OrderedDict(stem=stem, norm=nn.BatchNorm2d(8), activation=nn.SiLU(), head=head)
    model, images = randomize_norm_stats(nn.Sequential(layers)), torch.randn(4, 3, 8, 8)
    actual = probe(
        {**model.state_dict(), "images": images},
        component="optimizer",
        settings={
            **SETTINGS,
            "optimizer": kind,
            "schedule": schedule,
            "average_weights": average_weights,
        },
        loss_scales=LOSS_SCALES,
        epochs_per_step=EPOCHS_PER_STEP,
    )

    state = {k: v for k, v in model.double().state_dict().items() if v.is_floating_point()}
    initial = {name: value.clone() for name, value in state.items()}
    averages = {name: value.clone() for name, value in state.items()}
    optimizer, norms = create_optimizer(model, kind), []
    scheduler = create_schedule(optimizer, schedule)
    for step, scale in enumerate(LOSS_SCALES, 1):
        optimizer.zero_grad()
        (scale * (model(images.double()) - 1).square().mean()).backward()
        norms.append(nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM))
        optimizer.step()
        scheduler.step()
        for name, value in state.items():
            averages[name].lerp_(value, 9 / (9 + step))

    assert min(norms) < MAX_GRADIENT_NORM < max(norms)
    assert actual["norms"].tolist() == pytest.approx(torch.stack(norms).tolist(), rel=1e-4)
    for name, expected in (averages if average_weights else state).items():
        assert_close(actual[name] - initial[name], expected - initial[name], name)
