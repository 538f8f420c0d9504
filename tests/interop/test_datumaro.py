"""Imports what Datumaro, an independent writer, exports: correctly, or with an error."""

import io
from functools import cache

import datumaro
import numpy as np
import pytest
from PIL import Image

import dialects
from dataset_helpers import assert_accounts_balance, get_class_masks, get_corners, list_samples
from harness import build_tar

# Some of Datumaro's formats cannot hold a name with a space or a comma.
CLASSES = ["fire", "smoke"]

READABLE_EXPORTS = [
    *(
        (name, "boxes")
        for name in (
            "coco",
            "coco_instances",
            "cvat",
            "label_me",
            "voc",
            "voc_detection",
            "yolo",
            "yolo_ultralytics",
        )
    ),
    *(
        (name, "masks")
        for name in ("coco", "coco_instances", "coco_stuff", "cvat", "voc", "voc_segmentation")
    ),
    *((name, "labels") for name in ("coco_labels", "cvat", "imagenet_with_subset_dirs")),
]
UNREADABLE_EXPORTS = [
    *((name, "boxes") for name in ("datumaro", "kitti_detection")),
    *((name, "masks") for name in ("camvid", "cityscapes", "kitti_segmentation", "label_me")),
    *((name, "labels") for name in ("datumaro", "imagenet_txt", "voc_classification")),
]


def get_class_index(label):
    return dialects.CLASSES.index(label)


@cache
def generate_images():
    """Datumaro re-encodes images, so each is identified by its size."""
    return list({(i.width, i.height): i for i in dialects.generate_images(2)}.values())


def make_annotations(image, kind):
    if kind == "labels":
        return [datumaro.Label(get_class_index(image.label))]
    if kind == "masks":
        return [
            datumaro.Mask(image.draw_mask([box]) > 0, label=get_class_index(box.label))
            for box in image.boxes
        ]
    return [
        datumaro.Bbox(box.x_min, box.y_min, *box.size, label=get_class_index(box.label))
        for box in image.boxes
    ]


def export_files(directory, export_format, kind):
    items = [
        datumaro.DatasetItem(
            id=f"frame{index}",
            subset=image.split,
            media=datumaro.Image.from_numpy(np.asarray(Image.open(io.BytesIO(image.content)))),
            annotations=make_annotations(image, kind),
        )
        for index, image in enumerate(generate_images())
    ]
    dataset = datumaro.Dataset.from_iterable(items, categories=CLASSES)
    dataset.export(str(directory), export_format, save_media=True)
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


@pytest.mark.parametrize(("export_format", "kind"), READABLE_EXPORTS)
def test_an_export_imports_unchanged(server, tmp_path, export_format, kind):
    files = export_files(tmp_path, export_format, kind)
    report = server.upload_dataset("datumaro", files)
    assert_accounts_balance(report, len(files))
    assert report["warnings"] == []
    assert sorted(report["classes"]) == CLASSES
    samples = {(s["width"], s["height"]): s for s in list_samples(server, "datumaro")}
    assert report["images"] == len(samples) == len(generate_images())
    for image in generate_images():
        sample = samples[image.width, image.height]
        assert sample["split"] == image.split
        expected_boxes = [(CLASSES[get_class_index(b.label)], b.corners) for b in image.boxes]
        if kind == "labels":
            assert sample["label"] == CLASSES[get_class_index(image.label)]
        elif kind == "boxes":
            assert [(box["label"], get_corners(box)) for box in sample["boxes"]] == expected_boxes
        elif image.boxes:
            assert sample["boxes"] != []
            assert not any("crowd" in box for box in sample["boxes"] or [])
            masks = get_class_masks(server, report, sample)
            assert set(masks) == {name for name, _ in expected_boxes}
            for name, mask in masks.items():
                assert np.array_equal(mask, image.draw_mask() == CLASSES.index(name) + 1)


@pytest.mark.parametrize(("export_format", "kind"), UNREADABLE_EXPORTS)
def test_an_unsupported_export_is_rejected_by_file_name(server, tmp_path, export_format, kind):
    files = export_files(tmp_path, export_format, kind)
    detail = server.expect_error(400, "PUT", "/v1/datasets/unsupported", data=build_tar(files))
    assert any(path in detail for path in files)
