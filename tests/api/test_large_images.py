"""With no `tile` or `size`, a detector also examines a large image in tiles."""

import pytest
from PIL import Image

import scenes
from synthetic import encode_image

FLAME = (3100, 2000, 3200, 2100)


def draw_photo(size):
    patch = scenes.draw_forest(0, (912, 912))
    photo = Image.new("RGB", size)
    for x in range(0, size[0], patch.width):
        for y in range(0, size[1], patch.height):
            photo.paste(patch, (x, y))
    return photo


def test_small_flame_in_20_megapixels_is_found_by_default(server):
    file = encode_image(scenes.draw_flame(draw_photo((5472, 3648)), FLAME))
    result = server.predict("detect", file)
    (detection,) = result["detections"]
    assert detection["label"] == "fire"
    assert list(detection["box"].values()) == pytest.approx(FLAME, abs=30)
    assert result["fire_probability"] > 0.5
    for options in ({"tile": 0}, {"size": 320}):
        assert server.predict("detect", file, **options)["detections"] == []


def test_weak_smoke_in_a_tile_changes_nothing(server):
    clear = draw_photo((4000, 3000))
    smoky = scenes.draw_smoke(clear.copy(), (1000, 1000, 1240, 1360), seed=13)
    file, options = encode_image(Image.blend(clear, smoky, 0.4)), {"model": "ffdet-n"}
    tiled = server.predict("detect", file, tile=640, **options)
    assert 0.2 < tiled["detections"][0]["score"] < 0.7
    default, untiled = (server.predict("detect", file, tile=tile, **options) for tile in (None, 0))
    assert default["detections"] == untiled["detections"] == []
    assert default["fire_probability"] == pytest.approx(untiled["fire_probability"], abs=0.05)


def test_4k_frame_is_not_tiled(server):
    file = encode_image(scenes.draw_flame(draw_photo((3840, 2160)), FLAME))
    assert server.predict("detect", file) == server.predict("detect", file, tile=0)


def test_tile_between_0_and_the_minimum_is_rejected(server):
    file = encode_image(Image.new("RGB", (64, 64)))
    assert "at least 64" in server.expect_error(400, "POST", "/v1/detect?tile=10", data=file)
