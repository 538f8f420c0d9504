import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

import synthetic
from synthetic import encode_image

pytestmark = pytest.mark.usefixtures("blob_weights")


def draw_wide_frame(*plumes):
    """The background texture has the same scale as in the training images."""
    image = Image.new("RGB", (1024, 576))
    for i in range(48):
        image.paste(synthetic.draw_image(7, []).image, (i % 8 * 128, i // 8 * 96))
    for box in plumes:
        ImageDraw.Draw(image).ellipse(box, synthetic.COLORS["smoke"])
    return encode_image(image)


def compute_iou(detection, box):
    corners = [[*b[:2], b[2] - b[0], b[3] - b[1]] for b in (list(detection["box"].values()), box)]
    return coco_mask.iou(corners[:1], corners[1:], [0])[0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_small_plume_is_detected_once_at_any_tile_boundary(server, seed):
    x, y = np.random.default_rng(seed).integers((0, 0), (980, 530)).tolist()
    plume = (x, y, x + 40, y + 40)
    # In the whole frame the plume is 5 pixels wide, where the detector scores about 0.3.
    options = {"model": "blobs", "min_score": 0.5}
    untiled = server.predict("detect", draw_wide_frame(plume), **options)
    assert not any(compute_iou(detection, plume) > 0.5 for detection in untiled["detections"])
    (detection,) = server.predict("detect", draw_wide_frame(plume), tile=128, **options)[
        "detections"
    ]
    assert detection["label"] == "smoke"
    assert compute_iou(detection, plume) > 0.5


def test_a_plume_larger_than_a_tile_is_one_detection(server):
    plume = (400, 150, 680, 390)
    options = {"model": "blobs", "min_score": 0.3, "tile": 256}
    (detection,) = server.predict("detect", draw_wide_frame(plume), **options)["detections"]
    assert compute_iou(detection, plume) > 0.6


def test_tile_covering_the_image_changes_nothing(server):
    file = synthetic.draw_mixed_image(2).to_jpeg()
    assert server.predict("detect", file, tile=128) == server.predict("detect", file)


def test_tiled_masks_have_the_image_size(server):
    file = synthetic.draw_image(1, ["fire"], (900, 500)).to_jpeg()
    tiled, untiled = (server.predict("detect", file, masks=True, tile=t) for t in (416, None))
    pixels = [coco_mask.decode(result["masks"][0]) for result in (tiled, untiled)]
    assert pixels[0].shape == (500, 900)
    assert (pixels[0] >= pixels[1]).mean() > 0.99
    assert tiled["fire_probability"] >= untiled["fire_probability"] - 0.02


def test_each_grid_cell_matches_its_crop(server):
    image = synthetic.draw_image(5, ["fire", "smoke"], (500, 260)).image
    result = server.predict("classify", encode_image(image, "PNG"), tile=224)
    assert [len(row) for row in result["grid"]] == [3, 3]
    assert result["grid"][-1][-1]["box"] == {"x_min": 276, "y_min": 36, "x_max": 500, "y_max": 260}
    for cell in (cell for row in result["grid"] for cell in row):
        part = encode_image(image.crop(tuple(cell["box"].values())), "PNG")
        assert server.predict("classify", part)["scores"] == cell["scores"]


@pytest.mark.parametrize("task", ["detect", "classify", "render"])
def test_too_many_tiles_are_rejected(server, task):
    file = encode_image(Image.new("RGB", (2000, 1500)))
    assert "raise 'tile'" in server.expect_error(413, "POST", f"/v1/{task}?tile=64", data=file)
