import io
import os
import sqlite3
import tarfile

import numpy as np
import pytest
from PIL import Image

import synthetic
from dataset_helpers import build_zip, get_split_counts, get_stored_image, list_samples
from harness import build_tar
from synthetic import encode_image

A, B, C, D = (synthetic.draw_mixed_image(seed, (100, 50)).to_jpeg() for seed in range(4))
ROW = "1 0.5 0.5 0.2 0.4\n"
BOX = {"label": "smoke", "box": {"x_min": 40, "y_min": 15, "x_max": 60, "y_max": 35}}


@pytest.mark.parametrize(
    "build_archive", [build_tar, build_zip, lambda files: build_tar(files, "w:gz")]
)
def test_class_directories_with_varied_names_and_system_files(server, build_archive):
    files = {
        "My set/Training/fumée noire/a 1.JPG": A,
        "My set\\Training\\clear\\b.jpeg": B,
        "My set/validation/Clear/no-extension": C,
        "./My set/Testing/clear/d.png": D,
        "My set/Training/clear/._b.jpeg": b"ignored",
        "__MACOSX/My set/Training/clear/b.jpeg": b"ignored",
        "My set/Training/clear/Thumbs.db": b"ignored",
        "My set/.DS_Store": b"ignored",
        "My set/README.txt": "12 photos from the ridge",
    }
    dataset_info = server.request_json("PUT", "/v1/datasets/folders", data=build_archive(files))
    assert (dataset_info["format"], dataset_info["warnings"]) == ("folders", [])
    assert {(s["split"], s["label"]) for s in list_samples(server, "folders")} == {
        ("train", "fumée noire"),
        ("train", "clear"),
        ("val", "clear"),
        ("test", "clear"),
    }


def test_images_without_annotations_form_an_unlabeled_dataset(server):
    dataset_info = server.upload_dataset(
        "frames", {f"site/{i}.jpg": file for i, file in enumerate([A, B, C])}
    )
    assert (dataset_info["format"], dataset_info["classes"], get_split_counts(dataset_info)) == (
        "unlabelled",
        [],
        {"train": 3},
    )
    assert (
        server.send_request(
            "GET", f"/v1/files/{list_samples(server, 'frames')[0]['image']}"
        ).content
        == A
    )


@pytest.mark.parametrize(
    "names",
    [
        {"data.yaml": "path: ../elsewhere\nnames: ['fire', 'smoke']"},
        {"data.yaml": "names:\n  1: smoke\n  0: fire\n"},
        {"labels/classes.txt": "\ufefffire\r\nsmoke\r\n"},
        {"obj.names": "fire\nsmoke"},
    ],
)
@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}", "{split}"])
def test_yolo_layouts(server, names, layout):
    def make_path(kind, split, name):
        return f"{layout.format(kind=kind, split=split)}/{name}"

    dataset_info = server.upload_dataset(
        "yolo",
        {
            **names,
            make_path("images", "train", "a.jpg"): A,
            make_path(
                "labels", "train", "a.txt"
            ): "\r\n1\t0.5  0.5 0.2 0.4 \r\n\r\n0 0.9 0.5 0.2008 1.0004",
            make_path("images", "train", "b.jpg"): B,
            make_path("images", "valid", "a.jpg"): C,
            make_path("labels", "valid", "a.txt"): "",
        },
    )
    assert (dataset_info["format"], dataset_info["classes"]) == ("yolo", ["fire", "smoke"])
    assert dataset_info["warnings"] == []
    clamped = {"label": "fire", "box": {"x_min": 79.96, "y_min": 0, "x_max": 100, "y_max": 50}}
    assert [sample["boxes"] for sample in list_samples(server, "yolo")] == [[BOX, clamped], [], []]


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("0 50 25 20 20", "not pixels"),
        ("7 0.5 0.5 0.1 0.1", "class id 7 has no name"),
        ("0 0,5 0,5 0,1 0,1", "'0,5' is not a number"),
        ("0 0.5 0.5 nan 0.1", "not a number"),
        ("0 0.5 0.5 0.1", "4 values"),
    ],
)
def test_image_with_invalid_yolo_row_is_reported_and_skipped(server, row, expected_message):
    invalid_files = {"classes.txt": "fire\nsmoke", "b.jpg": B, "b.txt": ROW + row}
    (warning,) = server.upload_dataset("rows", {**invalid_files, "a.jpg": A, "a.txt": ROW})[
        "warnings"
    ]
    assert (warning["file"], warning["line"]) == ("b.txt", 2)
    assert expected_message in warning["message"]
    assert [sample["name"] for sample in list_samples(server, "rows")] == ["a.jpg"]
    assert "b.txt, line 2" in server.expect_error(
        400, "PUT", "/v1/datasets/rows", data=build_tar(invalid_files)
    )


def test_polygon_rows_produce_a_box_and_a_mask(server):
    rows = "0 0.1 0.2 0.3 0.2 0.1 0.6\n" + ROW
    server.upload_dataset("polygons", {"classes.txt": "fire\nsmoke", "a.jpg": A, "a.txt": rows})
    (sample,) = list_samples(server, "polygons")
    triangle = {"label": "fire", "box": {"x_min": 10, "y_min": 10, "x_max": 30, "y_max": 30}}
    assert sample["boxes"] == [triangle, BOX]
    mask = get_stored_image(server, sample["mask"])
    assert (mask == 1).sum() == pytest.approx(200, abs=11)
    assert (mask[11, 11], mask[28, 28]) == (1, 0)
    assert (mask == 255).sum() == (mask[15:35, 40:60] == 255).sum() == 400


def test_masks_in_any_encoding_become_class_indices(server):
    ground_truth = np.zeros((50, 100), np.uint8)
    ground_truth[10:30, 20:70] = 1
    palette = Image.fromarray(ground_truth).convert("P")
    palette.putpalette([0, 0, 0, 128, 0, 0])
    white = Image.fromarray(ground_truth * 255)
    for mask in (
        Image.fromarray(ground_truth),
        white,
        white.convert("1"),
        white.convert("RGB"),
        palette,
    ):
        files = {"classes.txt": "fire", "images/a.jpg": A, "masks/a.png": encode_image(mask, "PNG")}
        dataset_info = server.upload_dataset("masks", {**files, "images/b.jpg": B})
        assert (dataset_info["format"], sum(get_split_counts(dataset_info, "masks").values())) == (
            "masks",
            1,
        )
        with_mask, without = list_samples(server, "masks")
        assert (get_stored_image(server, with_mask["mask"]) == ground_truth).all()
        assert without["mask"] is without["boxes"] is None


def test_automatic_split_is_stratified_and_groups_duplicates(server):
    files = {f"{'ab'[i < 10]}/{i}.jpg": synthetic.draw_mixed_image(i).to_jpeg() for i in range(50)}
    files |= {f"a/copy{i}.jpg": files[f"a/{i}.jpg"] for i in range(10, 50)}
    dataset_info = server.upload_dataset("unsplit", files)
    assert dataset_info["warnings"] == []
    assert 1 <= dataset_info["splits"]["val"]["classes"]["b"] <= 3
    assert 14 <= dataset_info["splits"]["val"]["classes"]["a"] <= 18
    first = list_samples(server, "unsplit")
    assert len({(sample["image"], sample["split"]) for sample in first}) == 50
    server.upload_dataset("unsplit", dict(reversed(files.items())))
    assert list_samples(server, "unsplit") == first


def test_unreadable_and_leaked_images_are_reported(server):
    files = {"train/a/1.jpg": A, "train/b/cut.jpg": B[:700], "train/b/3.jpg": C, "val/a/4.jpg": A}
    dataset_info = server.upload_dataset("flawed", files)
    assert [warning["file"] for warning in dataset_info["warnings"]] == [
        "train/b/cut.jpg",
        "val/a/4.jpg",
    ]
    assert get_split_counts(dataset_info) == {"train": 2, "val": 1}


def test_tar_hard_links_are_imported(server, tmp_path):
    (tmp_path / "a.jpg").write_bytes(A)
    os.link(tmp_path / "a.jpg", tmp_path / "b.jpg")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(tmp_path, "set")
    dataset_info = server.request_json("PUT", "/v1/datasets/linked", data=buffer.getvalue())
    assert (get_split_counts(dataset_info), dataset_info["warnings"]) == ({"train": 2}, [])


def count_database_rows(server):
    with sqlite3.connect(f"file:{server.data_directory}/firetower.db?mode=ro", uri=True) as db:
        tables = ("files", "datasets", "collections", "collection_files", "samples")
        return [db.execute(f"SELECT count(*) FROM {table}").fetchone() for table in tables]


def test_rejected_archive_reports_the_error_and_stores_nothing(start_server):
    server = start_server("--max-archive-entries", "40")
    before = count_database_rows(server)
    noise = np.random.default_rng(0).integers(0, 256, (3, 1800, 1800, 3), np.uint8)
    # Large enough to be flushed to the database before the final validation fails.
    unusable = {
        f"images/{i}.png": encode_image(Image.fromarray(n), "PNG") for i, n in enumerate(noise)
    }
    unusable["masks/0.png"] = encode_image(Image.new("L", (9, 9)), "PNG")
    for status, body, expected_message in [
        (415, A, "not a zip, tar"),
        (400, build_tar({"a/1.jpg": A, "b/2.jpg": B}, "w:gz")[:-400], "truncated"),
        (400, build_tar({"notes.doc": "x"}), "notes.doc but no images"),
        (400, build_tar({"images/a.jpg": A, "labels/z.txt": ROW}), "no yolo label matches"),
        (400, build_tar({"a.jpg": A, "a.txt": ROW, "data.yaml": "names:\n\t0: a"}), "at line 2"),
        (400, build_tar({"a.jpg": A, "a.txt": ROW, "data.yaml": "names: {1: a}"}), "for class 0"),
        (400, build_tar(unusable), "it is 9x9, but its image is 1800x1800"),
        (413, build_tar({f"{i}.jpg": A for i in range(41)}), "40 entries (--max-archive-entries)"),
    ]:
        assert expected_message in server.expect_error(status, "PUT", "/v1/datasets/bad", data=body)
    assert server.request_json("GET", "/v1/datasets")["items"] == []
    assert count_database_rows(server) == before


def test_versions_are_not_reused_and_deletion_frees_only_unshared_files(start_server):
    server = start_server("--workers", "0")
    before = count_database_rows(server)
    assert server.upload_dataset("set", synthetic.make_class_dataset(6, 3))["version"] == 1
    assert server.upload_dataset("set", synthetic.make_class_dataset(9, 3))["version"] == 2
    assert get_split_counts(server.request_json("GET", "/v1/datasets/set")) == {
        "train": 9,
        "val": 3,
    }

    job = server.submit_job(architecture="afn", dataset="set:1")
    for ref in ("set", "set:1"):
        assert f"job {job} needs" in server.expect_error(409, "DELETE", f"/v1/datasets/{ref}")
    server.request_json("DELETE", "/v1/datasets/set:2")
    for sample in list_samples(server, "set"):
        assert server.send_request("GET", f"/v1/files/{sample['image']}").ok

    server.request_json("POST", f"/v1/jobs/{job}/cancel")
    server.request_json("DELETE", "/v1/datasets/set")
    assert count_database_rows(server) == before
    assert "set:1 has been deleted" in server.expect_error(409, "POST", f"/v1/jobs/{job}/resume")
    assert server.upload_dataset("set", synthetic.make_class_dataset(6, 3))["version"] == 3
