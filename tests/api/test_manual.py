"""Runs the manual's commands as written, and checks its links."""

import io
import json
import re
import subprocess
import zipfile
from urllib.parse import quote

import pytest
import safetensors.torch
import timm
from PIL import Image

import synthetic
from brokers import NtfyServer
from camera_helpers import LEFT
from harness import ROOT, wait_until
from rtsp_helpers import PASSWORD, USERNAME, RtspServer
from video_helpers import encode_video

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "starters" / "README.md"]


def list_shell_blocks(page):
    """Returns the lines of each `sh` block, with continuation lines joined."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return [block.replace("\\\n", "").splitlines() for block in blocks]


def run_curl(command, server, directory):
    """Runs a documented command against `server`, and returns its output."""
    command = command.replace("localhost:8080", server.url)
    assert set(re.findall(r"://(?:[^@/]*@)?([^:/]+)", command)) == {"127.0.0.1"}
    command = command.replace("curl", "curl --noproxy '*' --silent --fail-with-body", 1)
    result = subprocess.run(command, shell=True, cwd=directory, capture_output=True, check=False)
    assert result.returncode == 0, (command, result.stdout)
    return result.stdout


def test_readme_takes_a_camera_to_a_phone_in_three_commands(start_camera_server, tmp_path):
    """The addresses, the login and the interval are substituted. The detector is the tests' own."""
    serve_command, *curl_commands = list_shell_blocks(ROOT / "README.md")[0]
    assert len(curl_commands) == 2
    flags = re.fullmatch(r"make run ARGS='(.*)'", serve_command)[1]
    server = start_camera_server(*flags.replace("192.168.1.0/24", "127.0.0.0/8").split())
    # A short loop would repeat frames, and the camera would count as frozen.
    frames = [Image.open(io.BytesIO(synthetic.draw_frame(seed, LEFT))) for seed in range(97)]
    video = encode_video(tmp_path / "smoke.mp4", frames, frame_rate=5, gop_size=1)
    with RtspServer(tmp_path) as rtsp_server, NtfyServer(tmp_path / "ntfy") as ntfy:
        url = rtsp_server.publish("private", video)
        substitutions = {
            "rtsp://viewer:secret@192.168.1.20/live": url.replace(
                "//", f"//{USERNAME}:{quote(PASSWORD)}@"
            ),
            '"interval_seconds":30': '"interval_seconds":1',
            "https://ntfy.sh": ntfy.url,
        }
        for command in curl_commands:
            for documented, actual in substitutions.items():
                command = command.replace(documented, actual)
            run_curl(command, server, tmp_path)
        # Polling ntfy itself would exceed its rate limit.
        path = "/v1/webhooks/1/deliveries"
        wait_until(lambda: any(item["state"] == "delivered" for item in server.list_items(path)))
        message, *_ = ntfy.list_messages("your-secret-topic")
    assert "ridge" in message["title"]
    assert message["attachment"]["type"] == "image/jpeg"


def test_readme_and_training_guide_commands_succeed(start_server, tmp_path):
    """Only the server address and max_minutes are substituted."""
    server = start_server()
    (tmp_path / "photo.jpg").write_bytes(synthetic.draw_mixed_image(1).to_jpeg())
    with zipfile.ZipFile(tmp_path / "towers.zip", "w") as archive:
        files = synthetic.make_yolo_dataset(4, 2)
        files["images/test/a.jpg"] = synthetic.draw_mixed_image(99).to_jpeg()
        files["labels/test/a.txt"] = "0 .5 .5 .2 .2"
        for path, content in files.items():
            archive.writestr(path, content)
    new_frames = {f"{seed}.jpg": synthetic.draw_mixed_image(seed).to_jpeg() for seed in (7, 8)}
    server.upload_dataset("new-frames", new_frames)
    backbone = timm.create_model("convnext_atto").state_dict()
    safetensors.torch.save_file(backbone, tmp_path / "model.safetensors")

    blocks = list_shell_blocks(ROOT / "README.md")[1:] + list_shell_blocks(
        ROOT / "docs/training.md"
    )
    for command in (line for block in blocks for line in block if line.startswith("curl")):
        output = run_curl(command.replace('tes":10', 'tes":0.1'), server, tmp_path)
        if "?model=towers" in command:
            assert json.loads(output)["model"] == "towers:1"
    kinds = [server.wait_for_job(job["id"])["kind"] for job in server.list_items("/v1/jobs")]
    assert kinds == ["train", "train", "calibrate", "evaluate", "label"]
    assert (tmp_path / "found.jpg").read_bytes().startswith(b"\xff\xd8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
