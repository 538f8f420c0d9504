"""Reference detection metrics, computed by pycocotools."""

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

COLUMNS = {"map": 0, "ap50": 1, "ap_small": 3, "ap_medium": 4, "ap_large": 5}
COLUMNS |= {"mar": 8, "ar_small": 9, "ar_medium": 10, "ar_large": 11}


def make_annotation(image_id, category_id, corners, **fields):
    x0, y0, x1, y1 = corners
    box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
    return {"image_id": image_id, "category_id": category_id, **box, **fields}


def assert_scores_match(metrics, image_count, categories, ground_truths, detections):
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": index} for index in range(image_count)],
        "categories": [{"id": category} for category in categories],
        "annotations": [
            {**ground_truth, "id": index + 1} for index, ground_truth in enumerate(ground_truths)
        ],
    }
    coco.createIndex()
    reference = COCOeval(coco, coco.loadRes(detections), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    for key, column in COLUMNS.items():
        actual = -1 if metrics[key] is None else metrics[key]
        assert actual == pytest.approx(reference.stats[column], abs=1e-6), key
