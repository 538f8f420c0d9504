import json
import struct

import numpy as np
import pytest
import safetensors.numpy

import synthetic

IMAGE = synthetic.draw_mixed_image(0).to_jpeg()


def parse_model_file(file):
    (length,) = struct.unpack("<Q", file[:8])
    return safetensors.numpy.load(file), json.loads(file[8 : 8 + length])["__metadata__"]


def test_model_file_round_trips_through_safetensors(server):
    tensors, metadata = parse_model_file(server.get_weights("ffdet"))
    assert tensors["boxes.0.weight"].dtype == np.float16
    server.request_json("PUT", "/v1/models/copy", data=safetensors.numpy.save(tensors, metadata))
    original = server.predict("detect", IMAGE, min_score=0.01)
    copied = server.predict("detect", IMAGE, min_score=0.01, model="copy")
    assert copied == {**original, "model": "copy:1"}


def test_corrupted_model_is_rejected_with_the_tensor_name(server):
    file = server.get_weights("ffdet")
    tensors, metadata = parse_model_file(file)
    name = "boxes.1.bias"
    card = json.loads(metadata["card"])
    for changed, changed_metadata, expected_message in [
        ({k: v for k, v in tensors.items() if k != name}, metadata, f"'{name}' is missing"),
        ({**tensors, name: tensors[name][:5]}, metadata, f"'{name}' has shape [5]"),
        ({**tensors, name: tensors[name] * np.nan}, metadata, f"'{name}' holds NaN"),
        ({**tensors, name: tensors[name].astype(int)}, metadata, f"'{name}' must be F32"),
        (tensors, None, "no firetower card"),
        (tensors, {**metadata, "firetower_format": "2"}, "format 2"),
        (tensors, {**metadata, "card": json.dumps({**card, "size": -32})}, "'size'"),
    ]:
        body = safetensors.numpy.save(changed, changed_metadata)
        assert expected_message in server.expect_error(400, "PUT", "/v1/models/damaged", data=body)
    for length in (0, 5, 4000, len(file) - 1):
        assert "cut off" in server.expect_error(
            400, "PUT", "/v1/models/damaged", data=file[:length]
        )
    server.expect_error(404, "GET", "/v1/models/damaged")


def test_only_promotion_changes_the_served_model(start_server):
    server = start_server()
    file = server.get_weights("ffdet")

    def get_served_model():
        return server.predict("detect", IMAGE)["model"]

    assert [server.request_json("PUT", "/v1/models/own", data=file)["version"] for _ in "ab"] == [
        1,
        2,
    ]
    assert get_served_model() == "ffdet:1"
    server.request_json("PUT", "/v1/defaults/detect", json={"model": "own"})
    assert get_served_model() == "own:1"
    server.expect_error(404, "POST", "/v1/models/own/promote", json={"version": 3})
    assert get_served_model() == "own:1"
    server.request_json("POST", "/v1/models/own/promote", json={"version": 2})
    assert get_served_model() == "own:2"

    assert "must be an afn" in server.expect_error(
        400, "PUT", "/v1/defaults/classify", json={"model": "own"}
    )
    assert "is an afn model's" in server.expect_error(409, "PUT", "/v1/models/afn", data=file)
    assert "is the default" in server.expect_error(409, "DELETE", "/v1/models/own")
    for ref in ("own:1", "ffdet", "ffdet-n"):
        server.request_json("DELETE", f"/v1/models/{ref}")
    server.stop()
    server.start()
    assert get_served_model() == "own:2"
    assert [card["name"] for card in server.request_json("GET", "/v1/models")["items"]] == [
        "afn",
        "ffdet-tower",
        "stylizer",
        "own",
    ]


@pytest.mark.parametrize("limit", [1, 2, 100])
def test_pagination_returns_each_item_once(server, limit):
    items, cursor = [], None
    while not items or cursor:
        page = server.request_json("GET", "/v1/models", params={"limit": limit, "cursor": cursor})
        assert 0 < len(page["items"]) <= limit
        items, cursor = items + page["items"], page["next"]
    assert items == server.request_json("GET", "/v1/models?limit=1000")["items"]
