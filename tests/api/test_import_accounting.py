"""Every file and label entry is used, skipped or reported, and doubt never makes a negative."""

import io
import json
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

import dialects
import synthetic
from dataset_helpers import (
    assert_accounts_balance,
    build_zip,
    get_corners,
    get_labels,
    get_stored_image,
    list_samples,
)
from harness import build_tar

WIDTH, HEIGHT = 100, 50
JPEGS = [synthetic.draw_mixed_image(seed, (WIDTH, HEIGHT)).to_jpeg() for seed in range(12)]
ROW = "0 0.5 0.5 0.2 0.4\n"
CORNERS = [40, 15, 60, 35]
PATH = "/v1/datasets/accounts"


def make_images(count, pattern="images/f{}.jpg"):
    return {pattern.format(i): JPEGS[i] for i in range(count)}


def make_yolo_files(image_count, labeled_count):
    labels = {f"labels/f{i}.txt": ROW for i in range(labeled_count)}
    return make_images(image_count) | labels | {"classes.txt": "smoke"}


def make_coco_document(count):
    return {
        "categories": [{"id": 1, "name": "smoke"}],
        "images": [{"id": i, "file_name": f"f{i}.jpg"} for i in range(count)],
        "annotations": [
            {"image_id": i, "category_id": 1, "bbox": [40, 15, 20, 20]} for i in range(count)
        ],
    }


def import_files(server, files):
    """Returns the report, and the samples by name."""
    report = server.upload_dataset("accounts", files)
    assert_accounts_balance(report, len(files))
    return report, {sample["name"]: sample for sample in list_samples(server, "accounts")}


def get_rejection(server, files, status=400):
    return server.expect_error(status, "PUT", PATH, data=build_tar(files))


def join_warnings(report):
    return "\n".join(f"{w['file']}: {w['message']}" for w in report["warnings"])


def test_the_report_counts_each_file_and_entry(server):
    files = make_yolo_files(8, 6) | {
        "images/f0.jpg": JPEGS[0][:300],
        "labels/f1.txt": ROW + "0 0.5 0.5\n",
        "README.md": "",
        "field notes.docx": b"PK",
    }
    report, samples = import_files(server, files)
    assert report["files"] == {"total": 17, "used": 11, "skipped": 1, "reported": 5}
    assert report["label_entries"] == {"total": 7, "used": 4, "skipped": 0, "reported": 3}
    for name in ("images/f0.jpg", "labels/f0.txt", "images/f1.jpg", "labels/f1.txt", ".docx"):
        assert name in join_warnings(report)
    assert samples["images/f7.jpg"]["boxes"] == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("labels/f7.npy", b"\x93NUMPY"),
        ("labels/renamed.txt", ROW),
        ("via.json", json.dumps({"f7.jpg": {"marks": [1, 2, 3, 4]}})),
        ("more labels.xlsx", b"PK"),
    ],
)
def test_an_image_that_an_unread_file_could_label_is_not_a_negative(server, path, content):
    report, samples = import_files(server, make_yolo_files(8, 7) | {path: content})
    assert samples["images/f7.jpg"]["boxes"] is None
    assert path in [warning["file"] for warning in report["warnings"]]
    assert get_corners(samples["images/f0.jpg"]["boxes"][0]) == CORNERS


def test_doubt_about_a_large_part_fails_and_stores_nothing(server):
    files = make_yolo_files(12, 12)
    damaged = {f"labels/f{i}.txt": "smoke 1 2 3 4" for i in range(4)}
    detail = server.expect_error(
        400, "PUT", "/v1/datasets/doubted", data=build_tar(files | damaged)
    )
    assert "4 of the 12 images" in detail
    assert "labels/f0.txt, line 1" in detail
    server.expect_error(404, "GET", "/v1/datasets/doubted")
    del damaged["labels/f0.txt"]
    assert import_files(server, files | damaged)[0]["images"] == 9


def test_repeated_coco_ids_put_no_box_on_the_wrong_image(server):
    document = make_coco_document(12)
    document["images"][1]["id"] = 0
    document["annotations"][1]["image_id"] = 0
    document["annotations"][2]["image_id"] = 99
    report, samples = import_files(server, make_images(12) | {"coco.json": json.dumps(document)})
    assert "duplicate id 0" in join_warnings(report)
    assert "image id 99" in join_warnings(report)
    assert not {"images/f0.jpg", "images/f1.jpg"} & set(samples)
    assert samples["images/f2.jpg"]["boxes"] is None

    document = make_coco_document(12)
    document["categories"].append({"id": 1, "name": "fire"})
    files = make_images(12) | {"coco.json": json.dumps(document)}
    assert "category id 1 has two names" in get_rejection(server, files)


def test_labels_of_a_missing_image_do_not_go_to_another_with_its_name(server):
    document = make_coco_document(2)
    document["images"] = [{"id": 0, "file_name": "a/f.jpg"}, {"id": 1, "file_name": "b/f.jpg"}]
    document["annotations"][0]["bbox"] = [1, 1, 5, 5]
    _, samples = import_files(server, {"b/f.jpg": JPEGS[0], "coco.json": json.dumps(document)})
    assert [get_corners(box) for box in samples["b/f.jpg"]["boxes"]] == [CORNERS]

    files = {"a/f.jpg": JPEGS[0], "b/g.jpg": JPEGS[1], "b/g.txt": ROW, "b/f.txt": ROW}
    _, samples = import_files(server, files)
    assert not samples["a/f.jpg"]["boxes"]


def test_a_second_label_file_adds_only_new_objects(server):
    table = "file,class,x1,y1,x2,y2\nf0.jpg,smoke,41,15,60,36\nf0.jpg,fire,1,2,9,9\n"
    _, samples = import_files(server, make_yolo_files(1, 1) | {"boxes.csv": table})
    assert [get_corners(b) for b in samples["images/f0.jpg"]["boxes"]] == [CORNERS, [1, 2, 9, 9]]


def test_voc_difficult_objects_are_not_scored(server):
    geometry = dialects.format_voc_corners([41, 16, 60, 35])
    objects = [f"<object><name>a</name><difficult>{d}</difficult>{geometry}</object>" for d in "01"]
    files = make_images(1) | {"f0.xml": f"<annotation>{''.join(objects)}</annotation>"}
    boxes = import_files(server, files)[1]["images/f0.jpg"]["boxes"]
    assert [(get_corners(b), b.get("crowd")) for b in boxes] == [(CORNERS, None), (CORNERS, True)]


def test_labelme_ignored_and_background_regions(server):
    def make_shape(label, *corners):
        polygon = dialects.Rectangle(label, *corners).polygon
        return {"label": label, "shape_type": "polygon", "points": polygon}

    ignored = make_shape("__ignore__", 0, 0, 10, 10)
    keypoint = {"label": "smoke", "shape_type": "point", "points": [[45, 20]]}
    shapes = [make_shape("smoke", *CORNERS), make_shape("_background_", 40, 15, 50, 35), ignored]
    files = make_images(2) | {
        "images/f0.json": json.dumps({"shapes": [*shapes, keypoint]}),
        "images/f1.json": json.dumps({"shapes": [ignored]}),
    }
    report, samples = import_files(server, files)
    assert report["classes"] == ["smoke"]
    assert report["label_entries"] == {"total": 5, "used": 4, "skipped": 0, "reported": 1}
    expected = np.zeros((HEIGHT, WIDTH), np.uint8)
    expected[15:35, 50:60], expected[:10, :10] = 1, 255
    assert np.array_equal(get_stored_image(server, samples["images/f0.jpg"]["mask"]), expected)
    assert samples["images/f1.jpg"]["boxes"] is None


def test_cvat_video_tracks(server):
    box = '<box frame="{}" outside="{}" xtl="40" ytl="15" xbr="60" ybr="35"/>'
    track = f'<track label="smoke">{box.format(1, 0)}{box.format(2, 1)}</track>'
    files = make_images(3, "images/frame_{:06}.PNG")
    report, samples = import_files(server, files | {"a.xml": f"<annotations>{track}</annotations>"})
    assert [len(sample["boxes"]) for sample in samples.values()] == [0, 1, 0]
    assert report["label_entries"] == {"total": 2, "used": 1, "skipped": 1, "reported": 0}


def test_label_studio_uses_one_annotation_and_no_prediction(server):
    def make_submission(x, **fields):
        geometry = {"x": x, "y": 30, "width": 20, "height": 40}
        results = [{"id": "r", "value": geometry | extra} for extra in ({}, {"labels": ["smoke"]})]
        return {"result": results, **fields}

    submissions = [make_submission(40, ground_truth=True), make_submission(0)]
    tasks = [
        {"data": {"image": "https://example.org/f0.jpg?token=1"}, "annotations": submissions},
        {"data": {"image": "f1.jpg"}, "annotations": [], "predictions": [make_submission(0)]},
    ]
    report, samples = import_files(server, make_images(2) | {"tasks.json": json.dumps(tasks)})
    assert [get_corners(box) for box in samples["images/f0.jpg"]["boxes"]] == [CORNERS]
    assert samples["images/f1.jpg"]["boxes"] is None
    assert report["label_entries"] == {"total": 4, "used": 1, "skipped": 1, "reported": 2}


def make_mask(object_value, border_value=0):
    mask = np.full((HEIGHT, WIDTH), border_value, np.uint8)
    mask[2:-2, 2:-2] = 0
    mask[15:35, 40:60] = object_value
    return mask


def make_mask_files(masks, classes="smoke"):
    files = {f"masks/f{i}.png": dialects.encode_png(mask) for i, mask in enumerate(masks)}
    return make_images(len(masks)) | files | {"classes.txt": classes}


def test_255_beside_class_indices_is_unknown_in_every_mask(server):
    _, samples = import_files(server, make_mask_files([make_mask(2, 255), make_mask(0, 255)]))
    for sample, expected in zip(samples.values(), [1, 0], strict=True):
        assert np.array_equal(get_stored_image(server, sample["mask"]), make_mask(expected, 255))


@pytest.mark.parametrize(
    ("mask", "classes", "expected_message"),
    [
        (make_mask(255), "fire\nsmoke", "white on black"),
        (make_mask(3), "fire\nsmoke", "the value 3"),
        (make_mask(1, 2), "smoke", "the value 2"),
        (make_mask(100, 255), "smoke", "the value 100"),
        (dialects.CVAT_COLORS[make_mask(1, 2)], "fire\nsmoke", "which no class has"),
    ],
)
def test_an_ambiguous_mask_is_not_guessed(server, mask, classes, expected_message):
    assert expected_message in get_rejection(server, make_mask_files([mask], classes))


def test_masks_in_an_unknown_layout_do_not_become_images(server):
    masks = {f"trainannot/f{i}_seg.png": dialects.encode_png(make_mask(1)) for i in range(3)}
    assert "looks like a mask of" in get_rejection(server, make_images(3, "photos/f{}.jpg") | masks)


def test_masks_beside_a_split_do_not_become_a_class(server):
    masks = {f"trainannot/f{i}.png": dialects.encode_png(make_mask(1)) for i in range(3)}
    assert "looks like a mask of" in get_rejection(server, make_images(3, "train/f{}.jpg") | masks)


def test_a_rotation_is_never_ignored(server):
    def make_files(rotation):
        document = make_coco_document(1)
        document["annotations"][0] |= {
            "bbox": [40, 20, 20, 10],
            "attributes": {"rotation": rotation},
        }
        return make_images(1) | {"a.json": json.dumps(document)}

    (box,) = import_files(server, make_files("90"))[1]["images/f0.jpg"]["boxes"]
    assert get_corners(box) == [45, 15, 55, 35]
    for rotation in (1e300, "quarter"):
        assert "rotation" in get_rejection(server, make_files(rotation))


def test_data_yaml_decides_which_images_are_in_the_dataset(server):
    files = make_yolo_files(6, 6) | {"train_batch0.jpg": JPEGS[9]}
    report, samples = import_files(server, files | {"data.yaml": "train: images\nval: images\n"})
    assert "train_batch0.jpg" not in samples
    assert "no split in data.yaml includes it" in join_warnings(report)
    assert "val split includes all of train" in join_warnings(report)
    assert report["splits"]["val"]["images"] == 1


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("classes.txt", "fumée".encode("cp1252")),
        ("data.yaml", "names: [fumée]".encode("cp1252")),
        ("val.txt", "images/f0.jpg".encode("utf-16")),
        ("labels/f0.txt", ROW.encode("utf-16")),
    ],
)
def test_text_that_is_not_utf8_is_an_error(server, path, content):
    detail = get_rejection(server, make_yolo_files(1, 1) | {path: content})
    assert path in detail
    assert "save it as UTF-8" in detail


@pytest.mark.parametrize(("encoding", "names"), [("cp866", ["дым", "лес"]), ("sjis", ["ア", "ヂ"])])
def test_names_in_a_legacy_code_page_stay_distinct(server, encoding, names):
    placeholders = [
        letter * len(name.encode(encoding)) for letter, name in zip("QZ", names, strict=True)
    ]
    archive = build_zip({f"set/{name}/0.jpg": JPEGS[i] for i, name in enumerate(placeholders)})
    for placeholder, name in zip(placeholders, names, strict=True):
        archive = archive.replace(f"set/{placeholder}".encode(), f"set/{name}".encode(encoding))
    report = server.request_json("PUT", PATH, data=archive)
    assert report["images"] == len(report["classes"]) == 2
    assert "not UTF-8" in join_warnings(report)


def test_deflate64_is_named(server):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.jpg", JPEGS[0])
    data = bytearray(buffer.getvalue())
    data[8] = data[data.rindex(b"PK\x01\x02") + 10] = 9  # the compression method
    assert "Deflate64" in server.expect_error(415, "PUT", PATH, data=bytes(data))


def test_symbolic_links_and_repeated_paths_are_reported(server):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for content in JPEGS[:2]:
            entry = tarfile.TarInfo("a.jpg")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        link = tarfile.TarInfo("b.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, "a.jpg"
        archive.addfile(link)
    report = server.request_json("PUT", PATH, data=buffer.getvalue())
    assert report["files"] == {"total": 3, "used": 1, "skipped": 0, "reported": 2}
    assert "symbolic link" in join_warnings(report)


@pytest.mark.parametrize("export_format", ["yolo", "coco"])
def test_unknown_and_model_labels_survive_an_export(server, export_format):
    document = make_coco_document(2)
    document["images"] += [
        {"id": 2, "file_name": "f2.jpg", "labeled_by": "ffdet:1", "uncertainty": 0.25},
        {"id": 3, "file_name": "f3.jpg", "boxes_unknown": True},
        {"id": 4, "file_name": "f4.jpg", "boxes_unknown": True, "label": "train"},
        {"id": 5, "file_name": "f5.jpg", "label": "haze/fog"},
    ]
    import_files(server, make_images(6) | {"coco.json": json.dumps(document)})
    archive = server.send_request("GET", f"{PATH}/export?format={export_format}").content
    report = server.request_json("PUT", "/v1/datasets/accounts-again", data=archive)
    assert report["warnings"] == []
    assert get_labels(server, "accounts-again") == get_labels(server, "accounts")
    first = list_samples(server, "accounts-again")[0]
    assert (first["labeled_by"], first["uncertainty"], first["boxes"]) == ("ffdet:1", 0.25, [])
    if export_format == "yolo":
        names = zipfile.ZipFile(io.BytesIO(archive)).namelist()
        counts = [sum(n.startswith(root) for n in names) for root in ("images/", "labels/")]
        assert counts == [4, 4]


def draw_scene(seed, noise_seed=0, size=(96, 64)):
    """A smooth random scene. `noise_seed` varies it as consecutive frames vary."""
    cells = np.random.default_rng(seed).integers(30, 220, (6, 8, 3), np.uint8)
    pixels = np.asarray(Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)).astype(int)
    pixels += np.random.default_rng([seed, noise_seed]).integers(-6, 7, pixels.shape) + noise_seed
    return synthetic.encode_image(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


@pytest.mark.parametrize(
    "make_file",
    [
        lambda event, i: (
            f"{event * 37 + i * 1009}",
            draw_scene(event, i, (96 + 24 * i, 64 + 16 * i)),
        ),
        lambda event, i: (f"video{event}_frame{i}", draw_scene(100 * event + i)),
        lambda event, i: (f"2027-08-{event + 1:02}T15-0{i}-00", draw_scene(100 * event + i)),
        lambda event, i: (f"{event}_jpg.rf.{event}f{i}", draw_scene(100 * event + i)),
    ],
    ids=["near-duplicates", "video-frames", "timed-frames", "augmented-copies"],
)
def test_the_automatic_split_keeps_related_images_together(server, make_file):
    files, events = {}, {}
    for event in range(20):
        for index in range(4):
            stem, content = make_file(event, index)
            path = f"{('smoke', 'clear')[event % 2]}/{stem}.jpg"
            files[path], events[path] = content, event
    report, samples = import_files(server, files)
    assert report["warnings"] == []
    assert len({(events[name], sample["split"]) for name, sample in samples.items()}) == 20
    assert report["splits"]["val"]["classes"] == {"smoke": 8, "clear": 8}


def test_a_single_scene_is_split_with_a_warning(server):
    files = {f"{'ab'[i % 2]}/{i}.jpg": draw_scene(0, i % 10, (96 + i, 64)) for i in range(50)}
    report, _ = import_files(server, files)
    assert report["splits"]["val"]["images"] == 10
    assert "data leakage" in join_warnings(report)
