"""Generated clients, unedited, upload a dataset, train, wait and predict."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import synthetic
from harness import ROOT, build_tar

PROGRAMS = ROOT / "tests" / "clients"
GENERATE = "openapi-generator-cli generate -i spec.json"
STEPS = {
    "generator": [
        f"{GENERATE} -g python -o client --global-property apiTests=false,modelTests=false",
        "python generator.py $ARGUMENTS",
    ],
    "python_client": [
        "openapi-python-client generate --path spec.json --output-path client",
        "python python_client.py $ARGUMENTS",
    ],
    "typescript": [
        f"{GENERATE} -g typescript-fetch -o client",
        "tsc --strict --target es2022 --module commonjs typescript.ts",
        "node typescript.js $ARGUMENTS",
    ],
}


@pytest.mark.parametrize("name", STEPS)
def test_generated_client_uploads_trains_and_predicts(start_server, tmp_path, name):
    server = start_server("--token", "sesame")
    spec = server.send_request("GET", "/openapi.json", headers={"Authorization": "Bearer sesame"})
    (tmp_path / "spec.json").write_bytes(spec.content)
    (tmp_path / "set.tar").write_bytes(build_tar(synthetic.make_yolo_dataset(4, 2)))
    (tmp_path / "a.jpg").write_bytes(synthetic.draw_mixed_image(0).to_jpeg())
    shutil.copy(next(PROGRAMS.glob(f"{name}.*")), tmp_path)
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": "client"}
    env |= {"CONDA_PREFIX": sys.prefix, "ARGUMENTS": f"{server.url} set.tar a.jpg"}
    for step in STEPS[name]:
        result = subprocess.run(
            step, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    assert result.stdout == f"{name}:1 128 True\n"
