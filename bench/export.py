"""Writes the peers' networks for OpenVINO and ONNX Runtime, in fp32 and int8.

Each takes uint8 RGB [1,H,W,3] of one fixed size, which both runtimes run fastest. The starters are
firetower's own ONNX exports. The YOLO networks have random weights, which cost the same time.
"""

import hashlib
import json
import subprocess

import nncf
import numpy as np
import onnx
import onnxruntime
import openvino
import torch
from onnxruntime import quantization
from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed
from probing import randomize_norm_stats
from ultralytics import YOLO

import synthetic
from bench.load import NETWORK_DIRECTORY
from harness import BINARY, ROOT

STARTERS = ("ffdet", "afn")
# Height and width: a 16:9 frame, padded to a multiple of 32. A suffix names another input size.
YOLO_SIZES = {"yolo26n": (256, 416), "yolo26n_320": (192, 320), "yolo11s": (576, 1024)}


class YoloWithPreprocessing(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        # As Ultralytics' exporter prepares it.
        self.model = (
            randomize_norm_stats(YOLO(f"{name.partition('_')[0]}.yaml").model)
            .eval()
            .fuse(verbose=False)
        )
        self.model.model[-1].export, self.model.model[-1].format = True, "onnx"

    def forward(self, image):
        return self.model(image.float().permute(0, 3, 1, 2) / 255)


def export_yolo(name, path):
    image = torch.zeros((1, *YOLO_SIZES[name], 3), dtype=torch.uint8)
    model = YoloWithPreprocessing(name).eval()
    torch.onnx.export(model, image, path, input_names=["image"], dynamo=False)
    return YOLO_SIZES[name]


def export_starter(name, path):
    subprocess.run([BINARY, "export", name, "--output", path], check=True)
    model = onnx.load(path)
    card = json.loads(next(entry.value for entry in model.metadata_props if entry.key == "card"))
    width = card["size"]
    height = width if card["architecture"] == "afn" else round(width * 9 / 16)
    make_input_shape_fixed(model.graph, "image", [1, height, width, 3])
    onnx.save(model, path)
    return height, width


def fold_constants(path):
    """Removes the shape arithmetic, which would hide layers from both quantizers."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options)


def write_openvino_networks(path, images):
    model = openvino.convert_model(path)
    openvino.save_model(model, path.with_suffix(".xml"), compress_to_fp16=False)
    # Bias correction changes accuracy and not speed, and takes minutes.
    options = nncf.AdvancedQuantizationParameters(disable_bias_correction=True)
    model = nncf.quantize(
        model, nncf.Dataset(images), subset_size=len(images), advanced_parameters=options
    )
    openvino.save_model(model, path.with_name(f"{path.stem}-int8.xml"), compress_to_fp16=False)


class CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, images):
        self.inputs = ({"image": image} for image in images)

    def get_next(self):
        return next(self.inputs, None)


def write_onnxruntime_int8_network(path, images):
    quantization.quantize_static(
        path,
        path.with_name(f"{path.stem}-int8.onnx"),
        CalibrationReader(images),
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # as its manual advises for CPUs without VNNI
    )


def export_network(name):
    path = NETWORK_DIRECTORY / f"{name}.onnx"
    height, width = (export_starter if name in STARTERS else export_yolo)(name, path)
    fold_constants(path)
    scenes = (synthetic.draw_mixed_image(seed).image.resize((width, height)) for seed in range(2))
    images = [np.array(scene)[None] for scene in scenes]
    write_openvino_networks(path, images)
    write_onnxruntime_int8_network(path, images)


def main():
    NETWORK_DIRECTORY.mkdir(exist_ok=True)
    for name in (*YOLO_SIZES, *STARTERS):
        weights = ROOT / "starters" / f"{name}.safetensors"
        digest = hashlib.sha256(weights.read_bytes() if name in STARTERS else b"").hexdigest()
        marker = NETWORK_DIRECTORY / f"{name}.{digest[:16]}.done"
        if not marker.exists():
            export_network(name)
            marker.touch()


if __name__ == "__main__":
    main()
