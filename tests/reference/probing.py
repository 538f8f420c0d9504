"""Runs probe.c, and compares what it gives with a reference."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import safetensors.torch
import torch
from torch.overrides import TorchFunctionMode

from harness import BUILD

# Rounding in float32, against a float64 reference, reaches 1.3e-4 in the detector.
GRADIENT_TOLERANCE = 5e-4


def run_probe(tensors, request):
    with tempfile.TemporaryDirectory() as directory:
        inputs, result = Path(directory, "in"), Path(directory, "out")
        packed = {name: value.detach().contiguous() for name, value in tensors.items()}
        safetensors.torch.save_file(packed, inputs, {"request": json.dumps(request)})
        env = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}  # it leaves its inputs to its exit
        subprocess.run([BUILD / "tests" / "probe", inputs, result], check=True, env=env)
        return result.read_bytes()


def probe(tensors, **request):
    return safetensors.torch.load(run_probe(tensors, request))


def run_json_probe(**request):
    """For a component whose result is the file's metadata."""
    return json.JSONDecoder().raw_decode(run_probe({}, request)[8:].decode())[0]["__metadata__"]


def assert_close(actual, expected, what="", scale=None, tolerance=1e-4):
    """To `tolerance` times `scale`, which defaults to the largest expected value."""
    scale = scale or expected.abs().max().item() or 1e-30
    assert actual.numel() == expected.numel(), what
    error = (actual.flatten() - expected.flatten()).abs().max().item() / scale
    assert error <= tolerance, f"{what} is off by {error:.1e}"


def randomize_norm_stats(module):
    """Gives batch norms and layer scales the varied values of trained ones."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d | torch.nn.BatchNorm1d):
            for values in (layer.weight, layer.running_var):
                torch.nn.init.uniform_(values, 0.7, 1.3)
            for values in (layer.bias, layer.running_mean):
                torch.nn.init.uniform_(values, -0.3, 0.3)
        if isinstance(getattr(layer, "gamma", None), torch.nn.Parameter):
            torch.nn.init.uniform_(layer.gamma, 0.5, 2)
    return module


class AlignedRelu(TorchFunctionMode):
    """Replaces each ReLU's value and mask with the probe's, after checking that they are close.

    Among two million ReLU inputs, a few lie within float32 rounding of zero, or of a neighbor in a
    max pool, where the gradient is discontinuous. This makes both sides take the same branch.
    """

    def __init__(self, actual):
        super().__init__()
        self.outputs = [value for name, value in actual.items() if name.startswith("relu.")]

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ != "relu":
            return function(*args, **(kwargs or {}))
        x = args[0]
        expected = x.detach().clamp(min=0)
        candidates = [y.view(x.shape) for y in self.outputs if y.numel() == x.numel()]
        actual = min(candidates, key=lambda y: (y - expected).abs().max())
        assert_close(actual, expected, "a ReLU's output")
        return actual + (x - x.detach()) * (actual > 0)


def get_gradient_scale(gradients, name):
    """Returns the tensor's largest gradient; for a bias, that of its weight if it is larger.

    The gradient of a bias before a batch norm cancels to zero, and leaves float32 rounding noise
    whose size follows the gradient of the same layer's weight.
    """
    return max(
        gradients[key].abs().max().item() for key in (name, name.replace(".bias", ".weight"))
    )


def assert_same_step(actual, module, outputs, terms):
    """`module` is in float64, and `terms` has the total as "loss"."""
    for index, output in enumerate(outputs):
        assert_close(actual[f"output.{index}"], output, f"output {index}")
    for name, value in terms.items():
        assert_close(actual[name], value, name)
    terms["loss"].backward()
    gradients = {name: p.grad for name, p in module.named_parameters() if p.grad is not None}
    assert {f"gradient.{name}" for name in gradients} == {n for n in actual if "gradient." in n}
    for name, gradient in gradients.items():
        scale = get_gradient_scale(gradients, name)
        assert_close(actual[f"gradient.{name}"], gradient, name, scale, GRADIENT_TOLERANCE)
