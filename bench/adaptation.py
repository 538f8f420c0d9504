"""Adapts the camera model on half of the cameras, and replays the others with both models."""

import argparse
import json
import subprocess
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from harness import BINARY, Server

# The recordings are named by time, so these names come from the caption in each frame.
RECORDINGS_BY_CAMERA = {
    "high-point-north": [
        "ignitions/2018-06-14T23-58-25",
        "ignitions/2018-07-04T21-17-25",
        "ignitions/2018-07-25T18-55-25",
        "ignitions/2019-07-16T19-45-25",
    ],
    "los-pinos-south": ["sequences/20160619_FIRE_pi-s-mobo-c", "ignitions/2019-07-14T16-43-07"],
    "lyons-peak-east": ["sequences/20160619_FIRE_lp-e-iqeye"],
    "mesa-grande-south": ["sequences/20160718_FIRE_mg-s-iqeye"],
    "mt-laguna-north": ["sequences/20160711_FIRE_ml-n-mobo-c"],
    "otay-mountain-north": ["ignitions/2019-05-29T22-02-35"],
    "otay-mountain-south": ["ignitions/2018-07-17T20-58-39", "ignitions/2019-08-03T21-53-39"],
    "red-mountain-north": ["sequences/20160604_FIRE_rm-n-mobo-c"],
    "red-mountain-south": ["ignitions/2017-12-07T19-13-04"],
    "red-mountain-west": [
        "ignitions/2018-06-11T22-50-06",
        "ignitions/2018-07-28T22-07-06",
        "clear-runs/2019-07-16T17-05-06",
        "ignitions/2019-08-10T19-42-06",
    ],
    "santiago-peak-east": ["clear-runs/2018-07-25T18-54-28"],
    "santiago-peak-north": ["clear-runs/2018-07-19T22-34-26"],
    "santiago-peak-south": ["clear-runs/2018-06-02T20-06-30"],
    "santiago-peak-west": ["clear-runs/2018-06-02T20-06-32"],
    "sdsu-smer-tcs3": ["sequences/20160604_FIRE_smer-tcs3-mobo-c"],
}
# Smoke may be visible for this long before its first label.
UNLABELED_SMOKE_MARGIN = timedelta(minutes=5)
CURVE_COLUMNS = {
    "sensitivity": "sensitivity",
    "fires_found_within_15_frames": "fires found",
    "median_frames_to_alert": "median delay",
    "before_smoke": "before smoke",
    "false_alerts": "false alerts",
}


def parse_capture_time(path):
    return datetime.strptime(f"{path.stem}Z", "%Y-%m-%dT%H-%M-%S%z")


def list_clear_frames(directory):
    smoke_times = [parse_capture_time(p) for p in directory.glob("*.txt") if p.read_text().strip()]
    return [
        frame
        for frame in sorted(directory.glob("*.jpg"))
        if all(parse_capture_time(frame) < time - UNLABELED_SMOKE_MARGIN for time in smoke_times)
    ]


def push_clear_frames(server, data_directory, camera):
    server.request_json("PUT", f"/v1/cameras/{camera}", json={})
    for recording in RECORDINGS_BY_CAMERA[camera]:
        for frame in list_clear_frames(data_directory / recording):
            server.request_json(
                "POST",
                f"/v1/cameras/{camera}/frames",
                data=frame.read_bytes(),
                params={"time": parse_capture_time(frame).isoformat()},
            )


def adapt_model(server, data_directory, cameras, job_options, flags):
    """Returns the adapted model's file."""
    for camera in cameras:
        push_clear_frames(server, data_directory, camera)
    for alert in server.list_items("/v1/alerts"):
        path = f"/v1/alerts/{alert['id']}/verdict"
        server.request_json("POST", path, json={"verdict": "false_alarm"})
    job_id = server.submit_job("adapt", cameras=cameras, **job_options)
    # The server's own workers run at idle priority, and would starve beside other load.
    worker_flags = ["--server", server.url, "--once", *flags]
    subprocess.run([BINARY, "worker", *worker_flags], check=True)
    result = server.wait_for_job(job_id)["result"]
    print(json.dumps(result["adaptation"], indent=2), *result.get("warnings", []), sep="\n")
    return server.get_weights(result["model"])


def print_replay_curve(title, directories, flags):
    output = subprocess.check_output([BINARY, "replay", *flags, *directories])
    summary = json.loads(output.splitlines()[-1])
    print(f"\n{title}: {summary['fires']} fires in {summary['hours']} hours")
    print(f"frames with a false detection: {summary['single_frames']['false_alerts']}")
    print(*(f"{heading:>13}" for heading in CURVE_COLUMNS.values()))
    for point in summary["curve"]:
        print(*(f"{point[key]!s:>13}" for key in CURVE_COLUMNS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has sequences/, ignitions/ and clear-runs/")
    parser.add_argument("--swap", action="store_true", help="exchange the two halves")
    parser.add_argument("--job", type=json.loads, default={}, help="the job's options, as JSON")
    parser.add_argument("--threads", default="0")
    parser.add_argument("--output", type=Path, help="where to keep the adapted model's file")
    arguments = parser.parse_args()

    names = sorted(RECORDINGS_BY_CAMERA)
    adapted_cameras = names[1::2] if arguments.swap else names[::2]
    scored_directories = [
        arguments.data / recording
        for camera in names
        if camera not in adapted_cameras
        for recording in RECORDINGS_BY_CAMERA[camera]
    ]
    flags = ["--threads", arguments.threads]
    with tempfile.TemporaryDirectory() as directory:
        model_path = arguments.output or Path(directory, "adapted.safetensors")
        with Server(directory, "--workers", "0", *flags) as server:
            model_path.write_bytes(
                adapt_model(server, arguments.data, adapted_cameras, arguments.job, flags)
            )
        print_replay_curve("starting model", scored_directories, flags)
        print_replay_curve("adapted model", scored_directories, [*flags, "--weights", model_path])


if __name__ == "__main__":
    main()
