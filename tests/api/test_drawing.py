"""Drawing on images of over 9 megapixels, which are blended and encoded in parallel strips."""

import io

import numpy as np
import pytest
from PIL import Image

import synthetic
from dataset_helpers import decode_image_response

SIZE = (3603, 2701)
SMALL_IMAGE = synthetic.draw_image(3, ["fire"], (600, 450)).image


@pytest.fixture(scope="module")
def large_file():
    return synthetic.encode_image(SMALL_IMAGE.resize(SIZE), quality=95)


def post_image(server, route, file, **params):
    response = server.send_request("POST", f"/v1/{route}", data=file, params=params)
    return decode_image_response(response)


def test_render_keeps_every_row_of_a_large_image(server, large_file):
    rendered = post_image(server, "render", large_file, tile=0, min_score=1, masks="false")
    original = np.asarray(Image.open(io.BytesIO(large_file)))
    assert rendered.shape == original.shape
    assert np.abs(rendered.astype(np.int16) - original).mean((1, 2)).max() < 2


def test_heat_map_of_a_large_image_matches_a_small_one(server, large_file):
    large = post_image(server, "explain", large_file, label="fire")
    small = post_image(server, "explain", synthetic.encode_image(SMALL_IMAGE, "PNG"), label="fire")
    reduced = np.asarray(Image.fromarray(large).resize(SMALL_IMAGE.size, Image.BOX))
    assert np.abs(reduced.astype(np.int16) - small).mean() < 10
    assert np.abs(small.astype(np.int16) - np.asarray(SMALL_IMAGE)).mean() > 20
