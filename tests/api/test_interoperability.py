"""Behavior that EventSource and the model hub depend on."""

import time

import synthetic
from mocks import MockHttpServer


def read_events(server, job_id, last_id=None):
    response = server.send_request(
        "GET", f"/v1/jobs/{job_id}/events", headers={"Last-Event-ID": last_id}
    )
    blocks = [block.split("\n") for block in response.text.split("\n\n") if "data: " in block]
    return response.status_code, [dict(line.split(": ", 1) for line in block) for block in blocks]


def test_event_stream_resumes_after_the_last_id_and_ends_with_204(start_server):
    server = start_server("--workers", "0")
    server.upload_dataset("boxes", synthetic.make_yolo_dataset(2, 2))
    job_id = server.submit_job(architecture="ffdet", dataset="boxes")
    run = server.request_json("POST", "/v1/runs", json={"worker": "remote"})["id"]
    points = [{"step": step, "epoch": 1} for step in (1, 2, 3)]
    server.request_json(
        "POST", f"/v1/runs/{run}/progress", json={"steps": points, "epochs": points[2:]}
    )
    server.request_json("POST", f"/v1/runs/{run}/finish", json={"state": "failed"})

    _, events = read_events(server, job_id)
    assert [event["event"] for event in events] == ["step"] * 3 + ["epoch", "job"]
    for index, event in enumerate(events[:-1]):
        assert read_events(server, job_id, event["id"]) == (200, events[index + 1 :])
    assert read_events(server, job_id, events[-1]["id"]) == (204, [])


def test_hub_gets_the_token_and_is_retried_after_a_rate_limit(start_server, mock_http_server):
    hub_requests, cdn_tokens = [], []

    def respond_as_hub(request):
        hub_requests.append((time.monotonic(), request.headers["Authorization"]))
        return responses.pop(0)

    def respond_as_cdn(request):
        cdn_tokens.append(request.headers["Authorization"])
        return 404, {}, b""

    with MockHttpServer() as cdn:
        cdn.routes["/file"] = respond_as_cdn
        responses = [
            (429, {"RateLimit": '"resolvers";r=0;t=2'}, b""),
            (503, {"Retry-After": "1"}, b""),
            (302, {"Location": f"{cdn.url}/file"}, b""),
        ]
        mock_http_server.routes["/timm/resnet18.a1_in1k/resolve/main/model.safetensors"] = (
            respond_as_hub
        )
        server = start_server(env={"HF_ENDPOINT": mock_http_server.url, "HF_TOKEN": "hf_secret"})
        detail = server.expect_error(502, "GET", "/v1/backbones/timm/resnet18.a1_in1k")
    times, tokens = zip(*hub_requests, strict=True)
    assert (tokens, cdn_tokens) == (("Bearer hf_secret",) * 3, [None])
    assert times[1] - times[0] >= 2
    assert "status 404" in detail
    assert "hf_secret" not in detail + server.log_path.read_text()
