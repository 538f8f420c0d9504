"""Requests generated from the OpenAPI document, valid and not."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import synthetic
from camera_helpers import raise_alert
from contract import SPEC

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,"
CHECKS += "response_headers_conformance,response_schema_conformance"


def make_restricted_spec(url):
    """Returns the spec with every URL field fixed to `url` and no `wait` parameters."""
    spec = copy.deepcopy(SPEC)
    for name in ("ImageSource", "NewSample", "JobRequest", "NewWebhook"):
        spec["components"]["schemas"][name]["properties"]["url"] = {"type": "string", "enum": [url]}
    camera = spec["components"]["schemas"]["CameraSettings"]["properties"]
    # Responses use the same schema, and redact the path.
    camera["url"] = {"type": "string", "enum": [url, url.removesuffix("image") + "***"]}
    for item in spec["paths"].values():
        for operation in (value for key, value in item.items() if key != "parameters"):
            parameters = [
                p for p in operation.get("parameters", []) if "wait" not in p.get("$ref", "")
            ]
            operation["parameters"] = parameters
    return spec


def test_schemathesis_finds_no_5xx_and_no_undocumented_response(
    start_camera_server, mock_http_server, tmp_path
):
    server = start_camera_server("--workers", "0")
    mock_http_server.routes["/image"] = synthetic.draw_mixed_image(0).to_jpeg()
    server.upload_dataset("0", synthetic.make_yolo_dataset(2, 2))
    server.request_json(
        "POST", f"/v1/jobs/{server.submit_job(architecture='ffdet', dataset='0')}/cancel"
    )
    raise_alert(server, "0")
    (tmp_path / "spec.json").write_text(
        json.dumps(make_restricted_spec(f"{mock_http_server.url}/image"))
    )

    command = [Path(sys.executable).with_name("schemathesis"), "run", "spec.json"]
    command += ["--url", server.url, "--checks", CHECKS, "--seed", "1", "--max-examples", "8"]
    command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    command += ["--exclude-operation-id", "followJob"]  # a queued job's events never end
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-6000:]
