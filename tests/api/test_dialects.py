"""Property: a random labeled set imports unchanged from every dialect, with balanced accounts."""

import hashlib
import random

import numpy as np
import pytest

import dialects
from dataset_helpers import (
    assert_accounts_balance,
    build_zip,
    get_class_masks,
    get_corners,
    list_samples,
)
from harness import build_tar

SEEDS_PER_DIALECT = 3


def assert_sample_matches(server, report, sample, image, expected_kinds):
    assert (sample["split"], sample["width"], sample["height"]) == (
        image.split,
        image.width,
        image.height,
    )
    assert sample["label"] == (image.label if "labels" in expected_kinds else None)
    if "boxes" in expected_kinds:
        assert [(box["label"], get_corners(box), "crowd" in box) for box in sample["boxes"]] == [
            (box.label, box.corners, False) for box in image.boxes
        ]
    else:
        assert sample["boxes"] is None
    if "curved" in expected_kinds:
        assert bool(sample["mask"]) == bool(image.boxes)
    elif "masks" in expected_kinds and (image.boxes or "boxes" not in expected_kinds):
        masks = get_class_masks(server, report, sample)
        assert set(masks) == {box.label for box in image.boxes}
        for name, mask in masks.items():
            assert np.array_equal(mask, image.draw_mask() == dialects.CLASSES.index(name) + 1)
    else:
        assert sample["mask"] is None


@pytest.mark.parametrize("dialect", dialects.DIALECTS)
def test_random_datasets_import_unchanged(server, dialect):
    write, expected_kinds = dialects.DIALECTS[dialect]
    first_seed = SEEDS_PER_DIALECT * list(dialects.DIALECTS).index(dialect)
    for seed in range(first_seed, first_seed + SEEDS_PER_DIALECT):
        rng = random.Random(seed)
        images = dialects.generate_images(seed)
        files, entry_count = write(images)
        root = rng.choice(["", "./", "My set/", "exports/v1.2/"])
        entries = [(root + path, data) for path, data in (files | dialects.BY_PRODUCTS).items()]
        rng.shuffle(entries)
        archive = rng.choice([build_tar, build_zip])(dict(entries))

        report = server.request_json("PUT", "/v1/datasets/dialect", data=archive)

        assert report["warnings"] == [], seed
        assert sorted(report["classes"]) == dialects.CLASSES
        assert_accounts_balance(report, len(entries))
        assert report["files"]["reported"] == 0
        assert report["label_entries"]["total"] == report["label_entries"]["used"] == entry_count
        samples = {sample["image"]: sample for sample in list_samples(server, "dialect")}
        assert report["images"] == len(samples) == len(images)
        for image in images:
            sample = samples[hashlib.sha256(image.content).hexdigest()]
            assert_sample_matches(server, report, sample, image, expected_kinds)


@pytest.mark.parametrize("dialect", dialects.DIALECTS)
def test_a_damaged_label_file_never_makes_a_negative(server, dialect):
    images = dialects.generate_images(1000)
    files, _ = dialects.DIALECTS[dialect][0](images)
    label_paths = [path for path, data in files.items() if all(data != i.content for i in images)]
    boxed_hashes = {hashlib.sha256(image.content).hexdigest() for image in images if image.boxes}
    for path in random.Random(dialect).sample(label_paths, min(3, len(label_paths))):
        content = files[path].encode() if isinstance(files[path], str) else files[path]
        damaged = files | {path: content[: len(content) // 2] + b"\x81\0"}
        response = server.send_request("PUT", "/v1/datasets/damaged", data=build_tar(damaged))
        if not response.ok:
            assert response.status_code == 400
            assert path in response.json()["detail"]
            continue
        report = response.json()
        assert_accounts_balance(report, len(files))
        is_by_product = "/fire_" in path
        assert is_by_product or path in [warning["file"] for warning in report["warnings"]]
        negatives = {s["image"] for s in list_samples(server, "damaged") if s["boxes"] == []}
        assert not negatives & boxed_hashes
