"""The baseline servers: FastAPI, one single-threaded process for each core.

PEER is RUNTIME:NETWORK, for a network that bench/export.py writes. A peer runs no NMS.
"""

import os

import cv2
import numpy as np
from fastapi import FastAPI, Request

from bench.load import NETWORK_DIRECTORY

FRAME_WIDTH, FRAME_HEIGHT = 1920, 1080
# As in firetower's camera pipeline, a reduced decode may be slightly smaller than the input.
MIN_DECODED_FRACTION = 0.92
DECODE_FLAGS = {
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
cv2.setNumThreads(0)


def make_predictor(run, shape):
    """Decodes a 1080p JPEG at the smallest scale that covers `shape`, which is [1,H,W,3]."""
    _, height, width, _ = shape
    filled_height = height if height == width else round(width * FRAME_HEIGHT / FRAME_WIDTH)
    max_divisor = min(FRAME_WIDTH / width, FRAME_HEIGHT / filled_height) / MIN_DECODED_FRACTION
    flags = next(flags for divisor, flags in DECODE_FLAGS.items() if divisor <= max_divisor)
    canvas = np.full((1, height, width, 3), 114, np.uint8)

    def predict(file):
        image = cv2.resize(
            cv2.imdecode(np.frombuffer(file, np.uint8), flags), (width, filled_height)
        )
        cv2.cvtColor(image, cv2.COLOR_BGR2RGB, canvas[0, :filled_height])
        return [float(output.max()) for output in run(canvas)]

    return predict


def load_openvino(name):
    import openvino

    options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    options["INFERENCE_PRECISION_HINT"] = "f32"
    model = openvino.compile_model(NETWORK_DIRECTORY / f"{name}.xml", "CPU", options)
    request = model.create_infer_request()
    return make_predictor(
        lambda images: request.infer([images], share_inputs=True, share_outputs=True).values(),
        model.input().shape,
    )


def load_onnxruntime(name):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(NETWORK_DIRECTORY / f"{name}.onnx", options)
    return make_predictor(
        lambda images: session.run(None, {"image": images}), session.get_inputs()[0].shape
    )


def load_cuda(name):
    import torch
    from networks import Ffdet

    torch.backends.cudnn.benchmark = True
    model = Ffdet(2, 0, {"ghost-n": 16}[name]).eval()
    for block in model.modules():
        if hasattr(block, "bn"):
            block.conv = torch.nn.utils.fuse_conv_bn_eval(block.conv, block.bn)
            block.bn = torch.nn.Identity()
    model.to("cuda", torch.half, memory_format=torch.channels_last)

    @torch.inference_mode()
    def run(images):
        batch = torch.from_numpy(images).cuda().permute(0, 3, 1, 2).half() / 255
        return [output.float().cpu().numpy() for output in model(batch)]

    shape = (1, 256, 416, 3)
    run(np.zeros(shape, np.uint8))
    return make_predictor(run, shape)


LOADERS = {"openvino": load_openvino, "onnxruntime": load_onnxruntime, "cuda": load_cuda}
runtime, network = os.environ["PEER"].split(":")
predict = LOADERS[runtime](network)
app = FastAPI()


@app.post("/")
async def handle_predict(request: Request):
    return predict(await request.body())
