"""The Open Inference Protocol, through Triton's own client."""

import base64
import gzip
import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

import synthetic

IMAGE = synthetic.draw_image(3, ["fire", "smoke"], (640, 480)).to_jpeg()
INPUT = {"name": "image", "datatype": "BYTES", "shape": [1]}


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as connected:
        yield connected


def make_inputs(file, binary=True):
    content = np.array([file if binary else base64.b64encode(file)], dtype=object)
    return [triton.InferInput("image", [1], "BYTES").set_data_from_numpy(content, binary)]


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata()["name"] == "firetower"
    assert client.is_model_ready("afn") and client.is_model_ready("afn", "1")
    assert not client.is_model_ready("afn", "99")
    metadata = client.get_model_metadata("ffdet")
    assert metadata["inputs"] == [INPUT]
    assert metadata["outputs"][0] == {"name": "boxes", "datatype": "FP32", "shape": [-1, 4]}


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("min_score", [0.001, 1])
def test_detection_matches_the_v1_route(server, client, binary, min_score):
    expected = server.predict("detect", IMAGE, model="ffdet", min_score=min_score)
    result = client.infer("ffdet", make_inputs(IMAGE, binary), parameters={"min_score": min_score})
    detections = expected["detections"]
    assert bool(detections) == (min_score < 1)
    boxes = np.float32([list(detection["box"].values()) for detection in detections]).reshape(-1, 4)
    assert np.array_equal(result.as_numpy("boxes"), boxes)
    assert np.array_equal(
        result.as_numpy("scores"), np.float32([detection["score"] for detection in detections])
    )
    assert list(result.as_numpy("labels")) == [detection["label"] for detection in detections]
    assert result.as_numpy("fire_probability") == np.float32(expected["fire_probability"])


def test_classification_with_version_id_and_one_output(server, client):
    requested_outputs = [triton.InferRequestedOutput("scores")]
    result = client.infer("afn", make_inputs(IMAGE), "1", requested_outputs, request_id="7")
    expected = server.predict("classify", IMAGE, model="afn:1")["scores"]
    classes = client.get_model_metadata("afn", "1")["classes"]
    assert dict(zip(classes, result.as_numpy("scores"), strict=True)) == pytest.approx(expected)
    response = result.get_response()
    assert (response["id"], response["model_version"], len(response["outputs"])) == ("7", "1", 1)


def test_errors_reach_the_client(server, client):
    with pytest.raises(InferenceServerException, match="no model 'absent'"):
        client.infer("absent", make_inputs(IMAGE))
    with pytest.raises(InferenceServerException, match="has label, scores"):
        client.infer("afn", make_inputs(IMAGE), outputs=[triton.InferRequestedOutput("boxes")])
    text = json.dumps({"inputs": [INPUT]}).encode()
    for tail, header_length in ((b"", 10**6), (b"\1\0", len(text)), (b"\xff" * 9, len(text))):
        options = {
            "data": text + tail,
            "headers": {"Inference-Header-Content-Length": f"{header_length}"},
        }
        assert "one image file" in server.expect_error(
            400, "POST", "/v2/models/afn/infer", **options
        )


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_client_options_do_not_change_the_result(client, compression, binary):
    options = {"timeout": 10**6, "priority": 1, "request_compression_algorithm": compression}
    result = client.infer("afn", make_inputs(IMAGE, binary), **options)
    assert result.get_response() == client.infer("afn", make_inputs(IMAGE)).get_response()


def test_extra_fields_and_nested_data_are_accepted(server):
    text, path = base64.b64encode(IMAGE).decode(), "/v2/models/afn/infer"
    expected = server.request_json("POST", path, json={"inputs": [{**INPUT, "data": [text]}]})
    body = {"model_name": "afn", "inputs": [{**INPUT, "shape": [1, 1], "data": [[text]]}]}
    assert server.request_json("POST", path, json=body) == expected
    for data in ([[text, text]], [7], [[]]):
        body = {"inputs": [{**INPUT, "data": data}]}
        assert "one image file" in server.expect_error(400, "POST", path, json=body)


def test_compressed_bodies_are_held_to_the_size_limit(server):
    options = {"headers": {"Content-Encoding": "gzip"}}
    oversized = gzip.compress(bytes(100_000_000), 1)
    assert "--max-image-mb" in server.expect_error(
        413, "POST", "/v1/detect", data=oversized, **options
    )
    truncated = gzip.compress(IMAGE)[:-9]
    assert "Content-Encoding" in server.expect_error(
        400, "POST", "/v1/detect", data=truncated, **options
    )
