"""On a GPU: training images and requests a second, beside PyTorch."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import torch
from networks import Ffdet

import synthetic
from bench.load import CORES, Result, load_frames, run_load
from bench.serving import start_peer
from bench.training import BATCH, SIZE, start_job
from harness import Server, wait_until

IMAGES, SECONDS = 2000, 2
PEER_PROCESSES = (max(CORES // 4, 1), CORES // 2)


def measure_pytorch_rates(base):
    """Eagerly, and as one CUDA graph. The batch is already on the GPU, and the loss is a mean."""
    torch.backends.cudnn.benchmark = True
    model = Ffdet(2, 0, base).to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True, capturable=True)
    images = torch.randn(BATCH, SIZE, SIZE, 3, device="cuda").permute(0, 3, 1, 2)

    def step():
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            sum(output.float().square().mean() for output in model(images)).backward()
        optimizer.step()

    def measure_rate(run, count):
        torch.cuda.synchronize()
        start = time.monotonic()
        for _ in range(count):
            run()
        torch.cuda.synchronize()
        return BATCH * count / (time.monotonic() - start)

    measure_rate(step, 5)
    eager, graph = measure_rate(step, 50), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return eager, measure_rate(graph.replay, 50)


def measure_firetower_rate(server, width):
    """Whole epochs, with loading, augmentation, the loss, the optimizer and a small validation."""
    job = start_job(server, width)
    path = f"/v1/jobs/{job}/metrics"
    wait_until(lambda: time.sleep(0.5) or (server.get_job(job)["progress"]["epoch"] or 0) > 10)
    ends = [point["seconds"] for point in server.request_json("GET", path)["epochs"]]
    server.request_json("POST", f"/v1/jobs/{job}/cancel")
    time.sleep(1)  # lets the worker exit
    return 8 * IMAGES / (ends[9] - ends[1])


def run_parallel_load(pool, urls, frames):
    """One Python process cannot generate enough load."""
    parts = [pool.submit(run_load, urls, frames, SECONDS, CORES) for _ in range(4)]
    results = [part.result() for part in parts]
    times = [duration for result in results for duration in result.milliseconds]
    return Result(sum(result.rate for result in results), times, 0)


def measure_serving(pool, name, urls, frames):
    run_parallel_load(pool, urls, frames)
    loaded = run_parallel_load(pool, urls, frames)
    run_load(urls, frames, 0.5, clients=1)
    print(f"{name:24}{loaded} | {run_load(urls, frames, 1, clients=1)}", flush=True)
    return loaded.rate


def compare_serving(server, directory, frames):
    server.upload_dataset("few", synthetic.make_yolo_dataset(8, 4))
    server.run_job(architecture="ffdet", dataset="few", backbone="ghost", model="ghost-n", epochs=1)
    print(f"{'':24}{4 * CORES} clients: rate, p50, p99 | 1 client")
    with ProcessPoolExecutor(4) as pool:
        paths = ["detect?model=ghost-n", "detect?model=ffdet-n", "detect", "classify"]
        firetower_rates = [
            measure_serving(pool, path, [f"{server.url}/v1/{path}"], frames) for path in paths
        ]
        with start_peer("cuda:ghost-n", directory, max(PEER_PROCESSES)) as peer_server:
            rates = [
                measure_serving(
                    pool, f"PyTorch, {count} processes", peer_server.urls[:count], frames
                )
                for count in PEER_PROCESSES
            ]
    print(f"ghost-n against PyTorch's best: {firetower_rates[0] / max(rates):.2f} (target 2)\n")


def compare_training(server):
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(IMAGES, 4, (SIZE, SIZE * 3 // 4)))
    for width, base in (("n", 16), ("s", 32)):
        rate = measure_firetower_rate(server, width)
        eager, graphed = measure_pytorch_rates(base)
        print(f"width {width}: {rate:.0f}/s; PyTorch {eager:.0f}/s, as a graph {graphed:.0f}/s")
        print(f"ratios {rate / eager:.2f} (target 2) and {rate / graphed:.2f}", flush=True)


def main():
    frames = load_frames(__doc__)
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(directory, "--device", "cuda:0") as server,
    ):
        compare_serving(server, directory, frames)
        compare_training(server)


if __name__ == "__main__":
    main()
