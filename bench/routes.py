"""Milliseconds for one request to each route, on small and large inputs."""

import base64
import io
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

import synthetic
from bench.load import load_frames
from bench.records import measure_milliseconds, time_records
from harness import BINARY, Server


def time_predictions(server, inputs):
    def post_image(path, **options):
        response = server.send_request("POST", f"/v1/{path}", **options)
        assert response.ok, response.text

    paths = [
        "detect",
        "classify",
        "detect?masks=true",
        "render",
        "render?tile=0",
        "explain",
        "explain?model=ffdet",
    ]
    print(f"{'':22}" + "".join(f"{name:>12}" for name in inputs))
    for path in paths:
        times = (
            measure_milliseconds(lambda p=path, f=file: post_image(p, data=f))
            for file in inputs.values()
        )
        print(f"{path:22}" + "".join(f"{t:12.1f}" for t in times), flush=True)
    bodies = (b'{"base64":"%s"}' % base64.b64encode(file) for file in inputs.values())
    times = (measure_milliseconds(lambda b=body: post_image("detect", data=b)) for body in bodies)
    print(f"{'detect, in base64':22}" + "".join(f"{t:12.1f}" for t in times))


def time_jobs(server):
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(16, 200, (640, 480)))
    server.upload_dataset("styles", synthetic.make_dusk_dataset(4))
    server.upload_dataset("photos", synthetic.make_yolo_dataset(16, 4, (640, 480)))
    for name, options in {
        "evaluate 200 images": {"kind": "evaluate", "model": "ffdet", "dataset": "boxes"},
        "stylize 20 images": {"kind": "stylize", "dataset": "photos", "styles": "styles"},
    }.items():
        print(f"{name:22}{measure_milliseconds(lambda o=options: server.run_job(**o), 1):12.1f}")


def time_command(directory, frame):
    path = Path(directory, "frame.jpg")
    path.write_bytes(frame)
    for count in (1, 200):
        command = [BINARY, "detect", *[path] * count]
        duration = measure_milliseconds(
            lambda c=command: subprocess.run(c, capture_output=True, check=True), 1
        )
        print(f"{f'detect, {count} files':22}{duration:12.1f}")


def main():
    frame = load_frames(__doc__)[0]
    image = Image.open(io.BytesIO(frame))
    inputs = {
        "thumbnail": synthetic.encode_image(image.resize((160, 90))),
        "1080p": frame,
        "1080p PNG": synthetic.encode_image(image, "PNG"),
        "48 MP": synthetic.encode_image(image.resize((8000, 6000))),
    }
    with tempfile.TemporaryDirectory() as directory, Server(directory) as server:
        time_predictions(server, inputs)
        time_jobs(server)
        time_command(directory, frame)
    time_records()


if __name__ == "__main__":
    main()
