"""Our COCO scores are pycocotools', on random cases with ties, crowds and empty images."""

import numpy as np
import pytest
from probing import run_json_probe

from coco_reference import assert_scores_match, make_annotation


def create_random_box(random):
    """On a coarse grid, so that overlaps tie and areas land on the size limits."""
    x, y = (8 * random.integers(0, 8, 2)).tolist()
    width, height = random.choice([8, 16, 32, 40, 96, 128], 2).tolist()
    return [x, y, x + width, y + height]


def create_random_image(random):
    truths = [
        [int(random.integers(2)), *create_random_box(random), bool(random.random() < 0.15)]
        for _ in range(random.integers(5))
    ]
    near = [[t[0], *(np.array(t[1:5]) + random.integers(-3, 4, 4)).tolist()] for t in truths * 2]
    false_positives = [
        [int(random.integers(3)), *create_random_box(random)]
        for _ in range(random.choice([0, 3, 9, 350]))
    ]
    detections = [[*box, int(random.integers(1, 32)) / 32] for box in near + false_positives]
    return {"truths": truths, "detections": sorted(detections, key=lambda box: -box[-1])}


@pytest.mark.parametrize("seed", range(12))
def test_scores_match(seed):
    random = np.random.default_rng(seed)
    images = [create_random_image(random) for _ in range(12)]
    metrics = run_json_probe(component="coco", images=images, classes=["a", "b", "never seen"])
    truths, detections = [], []
    for number, image in enumerate(images):
        truths += [
            make_annotation(number, t[0], t[1:5], iscrowd=int(t[5])) for t in image["truths"]
        ]
        detections += [
            make_annotation(number, d[0], d[1:5], score=d[5]) for d in image["detections"]
        ]
    assert_scores_match(metrics, len(images), [0, 1, 2], truths, detections)
    assert_scores_match(metrics["classes"]["b"], len(images), [1], truths, detections)
