"""AFN in PyTorch, from the paper's equations, against ours on the same weights."""

import pytest
import torch
from networks import Afn
from probing import AlignedRelu, assert_same_step, probe, randomize_norm_stats
from torch.nn import functional as F


def domain_loss(g, d, focal, alpha, gamma):
    """Equation 2, where g is the probability of the second domain."""
    if not focal:
        return F.binary_cross_entropy(g, torch.full_like(g, d))
    second = d * alpha * (1 - g) ** gamma * (1 / g).log()
    return (second + (1 - d) * (1 - alpha) * g**gamma * (1 / (1 - g)).log()).mean()


@pytest.mark.parametrize(
    ("attention", "focal"),
    [
        ("ms_cam", True),
        *((kind, False) for kind in ("none", "sam", "cam", "se", "cbam", "ccnet", "ctam")),
    ],
)
def test_a_training_step_matches(attention, focal):
    torch.manual_seed(1)
    model = randomize_norm_stats(Afn(3, attention))
    images, labels = torch.randn(8, 3, 64, 96) + torch.randn(8, 3, 1, 1), [2, 0, 1, 2]
    card = {"architecture": "afn", "backbone": "resnet18", "classes": ["a", "b", "c"], "size": 96}
    card |= {"branches": "both", "grey": True, "attention": attention}
    options = {"focal": focal, "alpha": 0.3, "gamma": 1.5}
    actual = probe(
        {**model.state_dict(), "images": images},
        card={**card, "dilation": 2, "dilate_from": 5},
        labels=labels,
        smoothing=0.1,
        **options,
        **{"lambda": 0.7},
    )

    with AlignedRelu(actual):
        outputs = model.double()(images.double())
    label, second = outputs[0].flatten(1), outputs[1].flatten().sigmoid()
    terms = {
        "label_loss": F.cross_entropy(label[:4], torch.tensor(labels), label_smoothing=0.1),
        "domain_loss": domain_loss(second[:4], 0, **options)
        + domain_loss(second[4:], 1, **options),
    }
    terms["loss"] = terms["label_loss"] + 0.7 * terms["domain_loss"]
    assert_same_step(actual, model, outputs, terms)
