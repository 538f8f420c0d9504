"""Fine-tuning images a second beside PyTorch's, and a job's effect on serving latency."""

import statistics
import tempfile
import time
from pathlib import Path

import timm
import torch
from networks import C3, Afn, Conv, Ffdet, group

import synthetic
from bench.load import load_frames, run_load
from harness import Server, wait_until

BATCH, SIZE, STEPS = 16, 416, 12
CLASSES = {"ffdet": ["fire", "smoke"], "afn": ["fire", "smoke", "clear"]}
DATASETS = {"ffdet": "boxes", "afn": "scenes"}


def create_backbone():
    """With the stages frozen that a fine-tuning job freezes."""
    backbone = timm.create_model("convnext_atto", num_classes=0)
    for module in (backbone.stem, *backbone.stages[:2]):
        module.requires_grad_(False)
    return backbone


def create_ffdet():
    model, backbone = Ffdet(len(CLASSES["ffdet"]), 0, base=32), create_backbone()
    model.backbone = group(stem=backbone.stem)
    for number, stage in enumerate(backbone.stages, 2):
        model.backbone[f"stage{number}"] = group(down=stage, c3=torch.nn.Identity())
    model.pyramid["reduce"] = Conv(320, 256)
    model.neck["up1"]["c3"], model.neck["up0"]["c3"] = C3(256 + 160, 256), C3(128 + 80, 128)
    return model


def create_afn():
    model = Afn(len(CLASSES["afn"]), "ms_cam", "convnext_atto", "stages.3")
    model.grey, model.backbone = torch.nn.Identity(), create_backbone()
    return model


def measure_pytorch_rate(model, size):
    """The network alone: its batch is ready-made, and its loss is a mean."""
    model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], fused=True)
    images = torch.randn(BATCH, size, size, 3).permute(0, 3, 1, 2)
    has_bfloat16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    seconds = []
    for _ in range(8):
        start = time.monotonic()
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            loss = sum(output.float().square().mean() for output in model(images))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.monotonic() - start)
    return BATCH / statistics.median(seconds[2:])


def start_job(server, width):
    """Trains the Ghost detector from scratch."""
    options = {"architecture": "ffdet", "dataset": "boxes", "backbone": "ghost"}
    return server.submit_job(width=width, epochs=100, batch_size=BATCH, size=SIZE, **options)


def start_fine_tuning(server, name):
    options = {"architecture": name, "from": name, "dataset": DATASETS[name]}
    options["classes"] = CLASSES[name]  # so that no other class is rehearsed
    return server.submit_job(model=f"tuned-{name}", epochs=100, batch_size=BATCH, **options)


def measure_firetower_rate(server, job):
    """Includes loading, augmentation, the loss and the optimizer."""
    path = f"/v1/jobs/{job}/metrics"
    wait_until(lambda: time.sleep(1) or len(server.request_json("GET", path)["steps"]) >= STEPS)
    return server.get_job(job)["progress"]["images_per_second"]


def upload_datasets(server):
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(BATCH * 30, 4, (640, 480)))
    server.upload_dataset("scenes", synthetic.make_class_dataset(BATCH * 30, 6))


def compare_fine_tuning(server):
    for name, create_model in (("ffdet", create_ffdet), ("afn", create_afn)):
        size = server.request_json("GET", f"/v1/models/{name}")["size"]
        pytorch_rate = measure_pytorch_rate(create_model(), size)
        job = start_fine_tuning(server, name)
        rate = measure_firetower_rate(server, job)
        server.request_json("POST", f"/v1/jobs/{job}/cancel")
        print(
            f"{name} at {size} pixels: {rate}/s; PyTorch {pytorch_rate:.1f}/s;",
            f"ratio {rate / pytorch_rate:.2f}",
            flush=True,
        )
        time.sleep(3)  # lets the worker exit


def measure_serving_latency(server, frames):
    detect = [f"{server.url}/v1/detect"]
    loads = {"1 client, 20 ms apart": {"clients": 1, "pause": 0.02}, "every core busy": {}}
    run_load(detect, frames, 1)
    idle = [run_load(detect, frames, 6, **options) for options in loads.values()]
    job = start_fine_tuning(server, "ffdet")
    wait_until(lambda: server.get_job(job)["progress"]["epoch"])
    for (name, options), before in zip(loads.items(), idle, strict=True):
        during = run_load(detect, frames, 6, **options)
        ratio = during.percentile(99) / before.percentile(99)
        print(f"{name}: idle {before}; training {during}; p99 ratio {ratio:.2f}")


def main():
    frames = load_frames(__doc__)
    with tempfile.TemporaryDirectory() as directory, Server(directory) as server:
        upload_datasets(server)
        compare_fine_tuning(server)
        measure_serving_latency(server, frames)


if __name__ == "__main__":
    main()
