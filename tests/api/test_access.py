"""Token authorization, HTTPS, and escaping of user input."""

import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest
import requests

import synthetic
from contract import OPERATIONS
from dataset_helpers import list_samples
from harness import BINARY, ROOT

IMAGE = synthetic.draw_mixed_image(0).to_jpeg()
ADMIN_TOKEN, PREDICT_TOKEN, OPERATOR_TOKEN = "admin-3f9a1c", "camera-77b2e0", "volunteer-5d01aa"
TOKEN_FLAGS = ["--token", ADMIN_TOKEN, "--predict-token", PREDICT_TOKEN]
TOKEN_FLAGS += [f"--operator-token={OPERATOR_TOKEN}"]
OPERATOR_OPERATIONS = {
    "getSession",
    "getSpec",
    "getFile",
    "getCamera",
    "listCameras",
    "getAlert",
    "listAlerts",
    "judgeAlert",
    "clearVerdict",
    "closeAlert",
    "getSnapshot",
    "listEvents",
    "listIncidents",
    "getIncident",
    "getSettings",
}
PUBLIC_OPERATIONS = {"getHealth", "getReadiness", "getConsole", "getConsoleFile"}
PUBLIC_OPERATIONS |= {"inferenceLive", "inferenceReady"}
PREDICT_OPERATIONS = {"detect", "classify", "render", "explain", "pushFrame", "getSession"}
PREDICT_OPERATIONS |= {
    op["operationId"] for (_, path), op in OPERATIONS.items() if path.startswith("/v2")
}


def make_auth_header(token):
    return {"Authorization": f"Bearer {token}"}


def test_each_token_authorizes_only_its_operations_and_is_not_exposed(start_server):
    server = start_server(*TOKEN_FLAGS, "--workers", "0")
    exposed_text = Path(f"/proc/{server.process.pid}/cmdline").read_text()
    invalid_tokens = (ADMIN_TOKEN[:-1], ADMIN_TOKEN + "0", "")
    for (method, template), operation in OPERATIONS.items():
        name, path = operation["operationId"], re.sub(r"\{\w+\}", "1", template)
        responses = [
            server.send_request(method, path, headers=make_auth_header(token))
            for token in (ADMIN_TOKEN, PREDICT_TOKEN, OPERATOR_TOKEN, *invalid_tokens)
        ]
        auth_statuses = [
            response.status_code if response.status_code in (401, 403) else 0
            for response in responses
        ]
        expected = [
            0,
            403 * (name not in PREDICT_OPERATIONS),
            403 * (name not in OPERATOR_OPERATIONS),
        ]
        expected = [0] * 6 if name in PUBLIC_OPERATIONS else [*expected, 401, 401, 401]
        assert auth_statuses == expected, name
        exposed_text += "".join(f"{response.headers}{response.text}" for response in responses)
    assert not re.search(
        f"{ADMIN_TOKEN[:-1]}|{PREDICT_TOKEN}|{OPERATOR_TOKEN}",
        exposed_text + server.log_path.read_text(),
    )

    server.request_json("PUT", "/v1/cameras/ridge", json={}, headers=make_auth_header(ADMIN_TOKEN))
    pushed = server.request_json(
        "POST", "/v1/cameras/ridge/frames", data=IMAGE, headers=make_auth_header(PREDICT_TOKEN)
    )
    assert pushed["alerts"] == []


def test_session_reports_the_role(server, start_server):
    assert server.request_json("GET", "/v1/session") == {"role": "admin"}
    protected = start_server(*TOKEN_FLAGS, "--workers", "0")
    tokens = {"admin": ADMIN_TOKEN, "operator": OPERATOR_TOKEN, "predict": PREDICT_TOKEN}
    for role, token in tokens.items():
        session = protected.request_json("GET", "/v1/session", headers=make_auth_header(token))
        assert session == {"role": role}


def test_restricted_tokens_cannot_reach_polled_cameras_or_datasets(start_server, mock_http_server):
    server = start_server(*TOKEN_FLAGS, "--allow-net", "127.0.0.0/8", "--workers", "0")
    mock_http_server.routes["/snapshot"] = IMAGE
    source = {"url": f"{mock_http_server.url}/snapshot"}
    admin, predict, operator = map(make_auth_header, (ADMIN_TOKEN, PREDICT_TOKEN, OPERATOR_TOKEN))
    server.request_json("PUT", "/v1/cameras/pushed", json={}, headers=admin)
    for path in ("render", "explain", "detect", "classify", "cameras/pushed/frames"):
        detail = server.expect_error(403, "POST", f"/v1/{path}", json=source, headers=predict)
        assert "not public" in detail
    assert not mock_http_server.requested_paths
    server.request_json("POST", "/v1/detect", json=source, headers=admin)

    server.request_json("PUT", "/v1/cameras/polled", json=source, headers=admin)
    server.expect_error(403, "POST", "/v1/cameras/polled/frames", data=IMAGE, headers=predict)
    verdict = {"verdict": "false_alarm", "dataset": "site"}
    server.expect_error(403, "POST", "/v1/alerts/1/verdict", json=verdict, headers=operator)


def test_files_with_secrets_are_private_in_a_public_directory(start_server, tmp_path):
    def list_public_files():
        paths = server.data_directory.iterdir()
        return [path.name for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]

    (tmp_path / "server0/data").mkdir(0o755, parents=True)
    server = start_server("--predict-token", PREDICT_TOKEN, "--workers", "0")
    assert (server.data_directory / "firetower.db-wal").exists()
    assert list_public_files() == []

    server.stop(signal.SIGKILL)
    (server.data_directory / "backup.partial").touch()
    for path in server.data_directory.iterdir():
        path.chmod(0o600 if path.name == "lock" else 0o644)
    server.start()
    backup = server.data_directory / "backup"
    subprocess.run([BINARY, "backup", "--data", server.data_directory, backup], check=True)
    assert list_public_files() == []


@pytest.mark.parametrize("flag", ["--predict-token", "--operator-token"])
def test_restricted_token_alone_generates_an_admin_token(start_server, flag):
    server = start_server(flag, PREDICT_TOKEN)
    server.expect_error(401, "GET", "/v1/models")
    assert server.request_json(
        "GET", "/v1/models", headers=make_auth_header((server.data_directory / "token").read_text())
    )


@pytest.fixture
def certificate(tmp_path):
    command = [ROOT / ".env/test/bin/openssl", "req", "-x509", "-newkey", "ec", "-nodes"]
    command += ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", "/CN=firetower"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "cert", tmp_path / "key"


def test_https_supports_prediction_and_training(start_server, certificate):
    server = start_server("--tls-cert", certificate[0], "--tls-key", certificate[1])
    assert server.url.startswith("https://")
    with pytest.raises(requests.exceptions.SSLError):
        server.send_request("GET", "/healthz")
    with pytest.raises(requests.exceptions.ConnectionError):
        server.session.get(server.url.replace("https", "http"))
    server.session.verify = str(certificate[0])
    assert server.request_json("POST", "/v1/detect", data=IMAGE, headers={"Origin": server.url})[
        "model"
    ]
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(4, 2))
    server.run_job(architecture="ffdet", dataset="boxes", size=64, epochs=1)


def test_invalid_tls_key_is_rejected_at_startup(tmp_path, certificate):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--data", tmp_path / "data"]
    command += ["--tls-cert", certificate[0], "--tls-key", certificate[0]]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (result.returncode, "matching pair" in result.stderr) == (1, True)


SPECIAL_STRINGS = [
    "'); DROP TABLE models;--",
    '"} 1',
    "<img src=x onerror=alert(1)>",
    "%s%n",
    "a\x1b[2Jb",
]


def test_class_names_are_not_interpreted_in_training_or_serving(start_server):
    server = start_server()
    files = {
        f"{split}/{name}/{i}.jpg": synthetic.draw_mixed_image(10 * i + len(split)).to_jpeg()
        for i, name in enumerate(SPECIAL_STRINGS)
        for split in ("train", "val")
    }
    dataset_info = server.upload_dataset("awkward", files)
    assert sorted(dataset_info["classes"]) == sorted(SPECIAL_STRINGS)
    assert {sample["label"] for sample in list_samples(server, "awkward")} == set(SPECIAL_STRINGS)
    options = {"backbone": "ghost", "branches": "ascn", "size": 64, "epochs": 1}
    server.run_job(architecture="afn", dataset="awkward", model="awkward", **options)
    assert set(server.predict("classify", IMAGE, model="awkward")["scores"]) == set(SPECIAL_STRINGS)


def test_line_breaks_are_not_injected_into_headers_or_logs(start_server):
    server, injected = start_server("--workers", "0"), "x\r\nSet-Cookie: a=b\r\nforged line"
    for path in ("/v1/models/{}", "/v1/datasets/{}/export", "/v1/cameras/{}", "/{}"):
        response = server.send_request("GET", path.format(requests.utils.quote(injected)))
        assert (response.status_code in (400, 404), "Set-Cookie" in response.headers) == (
            True,
            False,
        )
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))
    server.submit_job(architecture="ffdet", dataset="boxes")
    run = server.request_json("POST", "/v1/runs", json={"worker": injected})
    server.request_json(
        "POST", f"/v1/runs/{run['id']}/finish", json={"state": "failed", "error": injected}
    )
    assert server.get_job(run["job_id"])["error"] == injected
    assert not re.search("^(forged|Set-Cookie)", server.log_path.read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    "path", ["/hunter2/snapshot.jpg", "/user=a&password=hunter2", "/hunter2.jpg"]
)
def test_secrets_in_url_paths_are_not_exposed(start_server, mock_http_server, path):
    server = start_server("--allow-net", "127.0.0.0/8", "--workers", "0")
    url = mock_http_server.url + path
    server.request_json("PUT", "/v1/cameras/ridge", json={"url": url})
    server.get_job(server.submit_job("import", dataset="remote", url=url), wait=60)
    assert path in mock_http_server.requested_paths
    exposed = [server.list_items(f"/v1/{name}") for name in ("cameras", "jobs", "events")]
    assert exposed[0][0]["settings"]["url"].startswith(f"{mock_http_server.url}/***")
    assert "hunter2" not in f"{exposed}{server.log_path.read_text()}"
