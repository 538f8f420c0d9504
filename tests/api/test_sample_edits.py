"""Relabeling and removing samples creates versions, and never changes an earlier one."""

import base64
import hashlib
import random
from collections import Counter

import numpy as np

import dialects
import synthetic
from dataset_helpers import get_labels, get_stored_image, list_samples

JPEGS = [synthetic.draw_mixed_image(seed, (100, 50)).to_jpeg() for seed in range(900, 908)]
HASHES = [hashlib.sha256(jpeg).hexdigest() for jpeg in JPEGS]
POLYGON_ROW = "0 0.1 0.2 0.3 0.2 0.1 0.6\n"


def make_box(label, x_max=60):
    return {"label": label, "box": {"x_min": 40, "y_min": 15, "x_max": x_max, "y_max": 35}}


def encode_base64(content):
    return base64.b64encode(content).decode()


def upload_dataset(server, name):
    files = {"classes.txt": "fire\nsmoke"}
    for index, split in enumerate(["train", "train", "val"]):
        files |= {f"{split}/{index}.jpg": JPEGS[index], f"{split}/{index}.txt": POLYGON_ROW}
    return server.upload_dataset(name, files)


def test_a_patch_changes_only_the_fields_given(server):
    upload_dataset(server, "patched")
    original = list_samples(server, "patched")
    path = "/v1/datasets/patched/samples/1"

    report = server.request_json("PATCH", path, json={"boxes": [make_box("smoke", 120)]})
    assert (report["version"], report["images"]) == (2, 3)
    assert report["splits"]["train"]["classes"] == {"fire": 1, "smoke": 1}
    assert server.request_json("GET", path) == original[0] | {"boxes": [make_box("smoke", 100)]}

    mask = np.full((50, 100), 2, np.uint8)
    server.request_json("PATCH", path, json={"mask": encode_base64(dialects.encode_png(mask))})
    assert np.array_equal(get_stored_image(server, server.request_json("GET", path)["mask"]), mask)
    server.request_json("PATCH", path, json={"boxes": []})
    assert server.request_json("GET", path) == original[0] | {"boxes": [], "mask": None}
    assert list_samples(server, "patched:1") == original


def test_a_rejected_change_creates_no_version(server):
    upload_dataset(server, "guarded")
    server.request_json("DELETE", "/v1/datasets/guarded:1/samples/2")
    path = "/v1/datasets/guarded/samples"
    for method, options in (("PATCH", {"json": {"boxes": []}}), ("DELETE", {})):
        server.expect_error(404, method, f"{path}/2", **options)
        stale_path = "/v1/datasets/guarded:1/samples/1"
        assert "not the newest" in server.expect_error(409, method, stale_path, **options)
    server.expect_error(400, "PATCH", f"{path}/1", json={})
    degenerate = {"boxes": [make_box("fire", 40)]}
    assert "no area" in server.expect_error(400, "PATCH", f"{path}/1", json=degenerate)
    assert server.request_json("DELETE", f"{path}/1")["version"] == 3

    server.upload_dataset("guarded", synthetic.make_class_dataset(4, 2))
    assert "needs a 'label'" in server.expect_error(400, "PATCH", f"{path}/1", json={"label": None})


def test_an_export_skips_removed_samples(server):
    upload_dataset(server, "gapped")
    server.request_json("DELETE", "/v1/datasets/gapped/samples/1")
    archive = server.send_request("GET", "/v1/datasets/gapped/export").content
    assert server.request_json("PUT", "/v1/datasets/gapped-again", data=archive)["images"] == 2
    assert get_labels(server, "gapped-again") == get_labels(server, "gapped")


def apply_random_change(server, rng, samples):
    """Changes the dataset 'model'. Returns its report, and `samples` as they should now be."""
    path = "/v1/datasets/model/samples"
    samples = {number: dict(sample) for number, sample in samples.items()}
    labels = {"boxes": [make_box(rng.choice(["fire", "smoke"]))] * rng.randint(1, 2)}
    labels |= rng.choice([{}, {"split": rng.choice(["train", "val", "test"])}])
    action = rng.choice(["POST", "POST", "PATCH", "DELETE"]) if samples else "POST"
    if action == "POST":
        index = rng.randrange(len(JPEGS))
        body = labels | {"base64": encode_base64(JPEGS[index])}
        report = server.request_json("POST", path, json=body)
        number = next((n for n, s in samples.items() if s["image"] == HASHES[index]), None)
        if number is None:
            number = list_samples(server, "model")[-1]["number"]
            assert number not in samples
            samples[number] = {"image": HASHES[index], "split": "train"}
        samples[number] |= labels
        return report, samples
    number = rng.choice(list(samples))
    if action == "PATCH":
        samples[number] |= labels
        return server.request_json("PATCH", f"{path}/{number}", json=labels), samples
    del samples[number]
    return server.request_json("DELETE", f"{path}/{number}"), samples


def read_samples(server, ref):
    keys = ("image", "split", "boxes")
    return {s["number"]: {key: s[key] for key in keys} for s in list_samples(server, ref)}


def test_random_changes_match_a_reference_model(start_server):
    server = start_server("--workers", "0")
    rng = random.Random(0)
    upload_dataset(server, "model")
    versions = {1: read_samples(server, "model")}
    for _ in range(70):
        if len(versions) > 1 and rng.random() < len(versions) / 8:
            version = rng.choice(list(versions))
            server.request_json("DELETE", f"/v1/datasets/model:{version}")
            del versions[version]
            used = {s["image"] for samples in versions.values() for s in samples.values()}
            assert {h for h in HASHES if server.send_request("GET", f"/v1/files/{h}").ok} == used
            assert {v: read_samples(server, f"model:{v}") for v in versions} == versions
            continue
        report, samples = apply_random_change(server, rng, versions[max(versions)])
        versions[report["version"]] = samples
        assert read_samples(server, "model") == samples
        assert report["images"] == len(samples)
        assert {split: counts["classes"] for split, counts in report["splits"].items()} == {
            split: Counter(
                box["label"] for s in samples.values() if s["split"] == split for box in s["boxes"]
            )
            for split in {sample["split"] for sample in samples.values()}
        }
    server.request_json("DELETE", "/v1/datasets/model")
    assert not any(server.send_request("GET", f"/v1/files/{h}").ok for h in HASHES)
