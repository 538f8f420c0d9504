"""The papers' main comparisons, at a size that fits two cores."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.load import CORES
from harness import Server, build_tar

SEEDS = (1, 2, 3)

AFN = {"architecture": "afn", "dataset": "lookout-crops", "size": 160, "epochs": 5}
AFN |= {"backbone": "timm/convnext_atto.d2_in1k"}
CLASSIFIERS = {
    "DDCN alone": {"branches": "ddcn"},
    "ASCN alone": {"branches": "ascn"},
    "Dual-Net": {"branches": "both"},
    "AFN, stylised": {"styles": "styles", "domain_weight": 1},
    "AFN, real frames": {"domain": "new-cameras", "domain_weight": 1},
    "AFN, stylised, lambda 0.2": {"styles": "styles", "domain_weight": 0.2},
    "AFN, real frames, lambda 0.2": {"domain": "new-cameras", "domain_weight": 0.2},
}

FFDET = {"architecture": "ffdet", "size": 160, "epochs": 3, "freeze": 2}
FFDET |= {"backbone": "timm/mobilenetv4_conv_small.e2400_r224_in1k"}
BOTH = {"datasets": ["fire-smoke", "flame-masks"]}
DETECTORS = {
    "Detection alone": {
        "dataset": "fire-smoke",
        "tasks": ["detection"],
        "augment": {"diagonal_swap": 0},
    },
    "Multi-task": {**BOTH, "augment": {"diagonal_swap": 0}},
    "Multi-task, diagonal swap": {**BOTH, "augment": {"diagonal_swap": 0.15}},
}


def upload_datasets(server, data):
    for name in ("lookout-crops", "styles", "fire-smoke", "flame-masks"):
        archive = subprocess.check_output(["tar", "-C", data, "-c", name])
        server.request_json("PUT", f"/v1/datasets/{name}", data=archive)
    crops = sorted(data.glob("lookout-crops/val/*/*"), key=lambda path: path.name)
    unlabeled = {f"{index}.jpg": path.read_bytes() for index, path in enumerate(crops)}
    server.request_json("PUT", "/v1/datasets/new-cameras", data=build_tar(unlabeled))


def print_scores(name, scores, keys):
    columns = [[score[key] for score in scores] for key in keys if scores[0].get(key) is not None]
    cells = [
        f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}" for values in columns
    ]
    print(f"{name:36}", *cells, sep="  ", flush=True)


def submit_all(server, common, variants):
    return {
        name: [server.submit_job(**common, **options, seed=seed) for seed in SEEDS]
        for name, options in variants.items()
    }


def compare_classifiers(server):
    """Scores the last epoch, so that checkpoint selection does not bias the validation score."""
    keys = ("accuracy", "detection_rate", "false_alarm_rate", "domain_accuracy")
    print(*keys, sep=", ")
    for name, ids in submit_all(server, AFN, CLASSIFIERS).items():
        jobs = map(server.wait_for_job, ids)
        series = [server.request_json("GET", f"/v1/jobs/{job['id']}/metrics") for job in jobs]
        print_scores(name, [metrics["epochs"][-1] for metrics in series], keys)


def compare_detectors(server):
    print("ap50, map")
    trained = {
        name: [server.wait_for_job(job)["result"]["model"] for job in ids]
        for name, ids in submit_all(server, FFDET, DETECTORS).items()
    }
    for name, models in trained.items():
        for nms in ("plain",) if "tasks" in DETECTORS[name] else ("plain", "joint"):
            jobs = [
                server.run_job("evaluate", model=m, dataset="fire-smoke", nms=nms) for m in models
            ]
            print_scores(
                f"{name}, {nms}", [job["result"]["metrics"] for job in jobs], ("ap50", "map")
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds the datasets")
    data = parser.parse_args().data
    hub = {"HF_ENDPOINT": os.environ.get("HF_ENDPOINT", "https://huggingface.co")}
    flags = ("--workers", str(CORES), "--threads", "1", "--precision", "fp32")
    with tempfile.TemporaryDirectory() as directory, Server(directory, *flags, env=hub) as server:
        upload_datasets(server, data)
        compare_classifiers(server)
        compare_detectors(server)


if __name__ == "__main__":
    main()
