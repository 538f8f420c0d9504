"""Reads a stored dataset back through the API."""

import io
import zipfile

import numpy as np
from PIL import Image


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def list_samples(server, name):
    return server.list_items(f"/v1/datasets/{name}/samples", limit=7)


def get_labels(server, name):
    """Returns the split, size and annotations of each sample, keyed by image hash."""
    keys = ("split", "width", "height", "label", "boxes", "mask")
    return {s["image"]: {key: s[key] for key in keys} for s in list_samples(server, name)}


def decode_image_response(response):
    assert response.ok, response.text
    return np.asarray(Image.open(io.BytesIO(response.content)))


def get_stored_image(server, content_hash):
    return decode_image_response(server.send_request("GET", f"/v1/files/{content_hash}"))


def get_split_counts(dataset, field="images"):
    return {split: statistics[field] for split, statistics in dataset["splits"].items()}


def get_corners(box):
    return [box["box"][key] for key in ("x_min", "y_min", "x_max", "y_max")]


def assert_accounts_balance(report, file_count):
    assert report["files"]["total"] == file_count
    for counts in (report["files"], report["label_entries"]):
        assert counts["total"] == counts["used"] + counts["skipped"] + counts["reported"]
        assert min(counts.values()) >= 0


def get_class_masks(server, report, sample):
    """Returns a Boolean mask for each class name that the sample's mask has."""
    mask = get_stored_image(server, sample["mask"])
    return {report["classes"][value - 1]: mask == value for value in np.unique(mask) if value}
