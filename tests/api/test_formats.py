"""Every annotation tool's format, and the export, must import to the same samples."""

import base64
import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import synthetic
from dataset_helpers import (
    build_zip,
    decode_image_response,
    get_labels,
    get_split_counts,
    get_stored_image,
    list_samples,
)
from harness import build_tar
from synthetic import encode_image

WIDTH, HEIGHT = 100, 50
IMAGES = {
    name: synthetic.draw_mixed_image(seed, (WIDTH, HEIGHT)).to_jpeg()
    for seed, name in enumerate("abc")
}
SPLITS = {"a": "train", "b": "train", "c": "val"}
SHAPES = {
    "a": [
        ("fire", [(10, 10), (30.5, 12), (14, 31)]),
        ("smoke", [(50, 5), (90, 5), (83, 40.25), (55, 33)]),
    ],
    "b": [],
    "c": [("smoke", [(0, 0), (100, 7), (41, 50)])],
}


def get_bounds(points):
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def make_image_files(pattern, valid="val"):
    splits = {name: valid if split == "val" else split for name, split in SPLITS.items()}
    return {pattern.format(split=splits[name], name=name): file for name, file in IMAGES.items()}


def format_yolo(name, polygons):
    def format_row(label, points):
        x0, y0, x1, y1 = get_bounds(points)
        pairs = points if polygons else [((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0)]
        numbers = " ".join(f"{x / WIDTH:.6f} {y / HEIGHT:.6f}" for x, y in pairs)
        return f"{synthetic.CLASSES.index(label)} {numbers}\n"

    return "".join(format_row(*shape) for shape in SHAPES[name])


def format_voc(name, size=(WIDTH, HEIGHT)):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    objects = "\n".join(
        f"<object><name> {label} </name>{box.format(*get_bounds(points))}</object>"
        for label, points in SHAPES[name]
    )
    dimensions = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>IMG_0001.jpg</filename>{dimensions}\n{objects}</annotation>"


def format_labelme(name, polygons):
    shapes = [
        {"label": label, "shape_type": "polygon", "points": points}
        if polygons
        else {
            "label": label,
            "shape_type": "rectangle",
            "points": [get_bounds(points)[2:], get_bounds(points)[:2]],
        }
        for label, points in SHAPES[name]
    ]
    size = {"imageWidth": WIDTH, "imageHeight": HEIGHT}
    return json.dumps(
        {"shapes": shapes, "imagePath": f"..\\pics\\{name}.jpg", "imageData": None, **size}
    )


def make_coco_document(split, polygons, file_name="{}.jpg"):
    names = [name for name in IMAGES if split in (None, SPLITS[name])]
    ids = {"fire": 3, "smoke": 70}
    annotations = []
    for name in names:
        for label, points in SHAPES[name]:
            x0, y0, x1, y1 = get_bounds(points)
            annotations.append(
                {
                    "image_id": ord(name),
                    "category_id": ids[label],
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "segmentation": [[n for point in points for n in point]] if polygons else [],
                }
            )
    children = [{"id": i, "name": label, "supercategory": "things"} for label, i in ids.items()]
    return {
        "categories": [{"id": 0, "name": "things", "supercategory": "none"}, *children],
        "images": [
            {"id": ord(name), "file_name": file_name.format(name), "width": WIDTH, "height": HEIGHT}
            for name in names
        ],
        "annotations": annotations,
    }


def format_coco(*arguments):
    return json.dumps(make_coco_document(*arguments))


def format_cvat(polygons):
    def format_shape(label, points):
        if polygons:
            return f'<polygon label="{label}" points="{";".join(f"{x},{y}" for x, y in points)}"/>'
        return '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(
            label, *get_bounds(points)
        )

    images = "".join(
        f'<image name="{name}.jpg" subset="{SPLITS[name].title()}" '
        f'width="{WIDTH}" height="{HEIGHT}">'
        f"{''.join(format_shape(*item) for item in SHAPES[name])}</image>"
        for name in IMAGES
    )
    return f"<annotations><version>1.1</version>{images}</annotations>"


def make_label_files(pattern, text):
    return {pattern.format(split=SPLITS[name], name=name): text(name) for name in IMAGES}


def make_plain_yolo(polygons):
    texts = make_label_files("labels/{split}/{name}.txt", lambda name: format_yolo(name, polygons))
    return {**make_image_files("images/{split}/{name}.jpg"), **texts, "classes.txt": "fire\nsmoke"}


def make_roboflow_coco(polygons):
    return {
        **make_image_files("{split}/{name}.jpg", valid="valid"),
        "train/_annotations.coco.json": format_coco("train", polygons),
        "valid/_annotations.coco.json": format_coco("val", polygons),
        "README.roboflow.txt": "This dataset was exported",
    }


def make_cvat_coco(polygons):
    texts = {
        f"annotations/instances_{s.title()}.json": format_coco(s, polygons)
        for s in ("train", "val")
    }
    return {**make_image_files("images/{name}.jpg"), **texts}


def make_coco_2017(polygons):
    texts = {
        f"annotations/instances_{s}2017.json": format_coco(s, polygons) for s in ("train", "val")
    }
    return {**make_image_files("{split}2017/{name}.jpg"), **texts}


def make_label_studio_coco(polygons):
    text = format_coco(None, polygons, "/data/upload/7/{}.jpg")
    return {**make_image_files("images/{name}.jpg"), "result.json": text, "val.txt": "images/c.jpg"}


def make_cvat_yolo(polygons):
    texts = make_label_files(
        "obj_{split}_data/{name}.txt", lambda name: format_yolo(name, polygons)
    )
    lists = {"obj.names": "fire\nsmoke\n", "train.txt": "data/obj_train_data/a.jpg\n"}
    return {**make_image_files("obj_{split}_data/{name}.jpg"), **texts, **lists}


def make_cvat_xml(polygons):
    return {**make_image_files("images/{name}.jpg"), "annotations.xml": format_cvat(polygons)}


def make_labelme(polygons):
    texts = make_label_files(
        "{split}/json/{name}.json", lambda name: format_labelme(name, polygons)
    )
    return {**make_image_files("{split}/pics/{name}.jpg"), **texts}


def make_labelimg(_):
    texts = make_label_files("{split}/{name}.xml", lambda name: format_voc(name, size=(0, 0)))
    del texts["train/b.xml"]  # LabelImg writes no file for an image without boxes
    return {**make_image_files("{split}/{name}.jpg"), **texts}


def make_voc_devkit(_):
    lists = {"VOC/ImageSets/Main/train.txt": "a\nb\n", "VOC/ImageSets/Main/val.txt": "c\r\n"}
    return {
        **make_image_files("VOC/JPEGImages/{name}.jpg"),
        **make_label_files("VOC/Annotations/{name}.xml", format_voc),
        **lists,
    }


WITH_POLYGONS = [
    make_roboflow_coco,
    make_cvat_coco,
    make_coco_2017,
    make_label_studio_coco,
    make_cvat_yolo,
    make_cvat_xml,
    make_labelme,
]


@pytest.mark.parametrize(
    ("layout", "polygons"),
    [(layout, False) for layout in (*WITH_POLYGONS, make_labelimg, make_voc_devkit)]
    + [(layout, True) for layout in WITH_POLYGONS],
)
def test_every_format_produces_the_same_samples(server, layout, polygons):
    expected = server.upload_dataset("as-yolo", make_plain_yolo(polygons))
    dataset_info = server.request_json(
        "PUT", "/v1/datasets/as-other", data=build_zip(layout(polygons))
    )
    assert get_split_counts(expected, "boxes") == {"train": 2, "val": 1}
    assert expected["splits"]["train"]["box_sizes"] == {"small": 1, "medium": 1, "large": 0}
    for key in ("classes", "mask_classes", "splits", "warnings"):
        assert dataset_info[key] == expected[key]
    assert get_labels(server, "as-other") == get_labels(server, "as-yolo")


def make_mixed_formats(copied):
    directories = {"a": "fire", "b": "non-fire", "c": "fire"}
    files = {
        f"sorted/{SPLITS[name]}/{directories[name]}/{name}.jpg": IMAGES[name] for name in IMAGES
    }
    for name in "ac":
        files[f"labelimg/{name}.xml"] = format_voc(name)
        files[f"labelme/{name}.json"] = format_labelme(name, True)
    return files | (make_image_files("all/{name}.jpg") if copied else {})


@pytest.mark.parametrize("copied", [False, True])
def test_class_box_and_polygon_labels_merge_into_one_dataset(server, copied):
    server.upload_dataset("as-yolo", make_plain_yolo(True))
    dataset_info = server.upload_dataset("mix", make_mixed_formats(copied))
    assert (dataset_info["format"], dataset_info["warnings"]) == ("voc+labelme+folders", [])
    assert (dataset_info["classes"], dataset_info["located_classes"]) == (
        ["fire", "smoke", "non-fire"],
        ["fire", "smoke"],
    )
    expected = get_labels(server, "as-yolo")
    for annotations in expected.values():
        annotations["label"] = "fire" if annotations["boxes"] else "non-fire"
    assert get_labels(server, "mix") == expected
    job = server.run_job(architecture="ffdet", dataset="mix", backbone="ghost", size=64, epochs=1)
    assert job["settings"]["classes"] == ["fire", "smoke"]
    assert job["settings"]["tasks"] == ["detection", "segmentation", "classification"]


@pytest.mark.parametrize("compressed", [False, True])
def test_coco_rle_masks_and_crowds(server, compressed):
    ground_truth = np.asfortranarray(np.random.default_rng(0).random((HEIGHT, WIDTH)) < 0.1).astype(
        np.uint8
    )
    edges = np.flatnonzero(np.diff(np.r_[0, ground_truth.flatten("F"), 2]))
    rle_counts = (
        coco_mask.encode(ground_truth)["counts"].decode()
        if compressed
        else np.diff(np.r_[0, edges]).tolist()
    )
    document = make_coco_document("val", False)
    document["annotations"][0] |= {
        "iscrowd": 1,
        "segmentation": {"size": [HEIGHT, WIDTH], "counts": rle_counts},
    }
    dataset_info = server.upload_dataset(
        "crowds", {"c.jpg": IMAGES["c"], "coco.json": json.dumps(document)}
    )
    (sample,) = list_samples(server, "crowds")
    assert sample["boxes"][0]["crowd"]
    assert dataset_info["mask_classes"] == ["smoke"]
    assert np.array_equal(get_stored_image(server, sample["mask"]), 2 * ground_truth)


def test_cvat_and_roboflow_masks(server):
    ground_truth = np.random.default_rng(1).integers(0, 3, (HEIGHT, WIDTH), np.uint8)
    colors = np.array([(0, 0, 0), (250, 50, 83), (51, 221, 255)], np.uint8)
    cvat = {
        "JPEGImages/a.jpg": IMAGES["a"],
        "SegmentationClass/a.png": encode_image(Image.fromarray(colors[ground_truth]), "PNG"),
        "SegmentationObject/a.png": encode_image(Image.fromarray(ground_truth), "PNG"),
        "labelmap.txt": "# label:color_rgb:parts:actions\n"
        "fire:250,50,83::\nbackground:0,0,0::\nsmoke:51,221,255::",
    }
    roboflow = {
        "train/a.jpg": IMAGES["a"],
        "train/a_mask.png": encode_image(Image.fromarray(ground_truth), "PNG"),
        "train/_classes.csv": "Pixel Value, Class\n0, background\n1, fire\n2, smoke",
    }
    for files in (cvat, roboflow):
        dataset_info = server.upload_dataset("coloured", files)
        assert (dataset_info["classes"], dataset_info["warnings"]) == (["fire", "smoke"], [])
        (sample,) = list_samples(server, "coloured")
        assert np.array_equal(get_stored_image(server, sample["mask"]), ground_truth)


def test_roboflow_class_table(server):
    table = "filename, clear, smoke\r\na.jpg, 0, 1\r\nb.jpg, 1, 0\r\nc.jpg, 1, 1\r\n"
    dataset_info = server.upload_dataset(
        "table", {**make_image_files("train/{name}.jpg"), "train/_classes.csv": table}
    )
    assert [sample["label"] for sample in list_samples(server, "table")] == ["smoke", "clear"]
    assert [warning["file"] for warning in dataset_info["warnings"]] == ["train/c.jpg"]


@pytest.mark.parametrize(
    ("path", "text", "line", "expected_message"),
    [
        ("val/c.xml", format_voc("c")[:-9], 2, "not well-formed XML"),
        (
            "val/c.xml",
            format_voc("c").replace("<xmax>100", "<xmax>wide"),
            2,
            "'wide' is not a number",
        ),
        ("val/c.xml", format_voc("c", (HEIGHT, WIDTH)), None, "for a 50x100 image"),
        (
            "val/c.xml",
            format_voc("c").replace(">100<", ">0.9<").replace(">50<", ">0.5<"),
            2,
            "fractions",
        ),
        ("val/c.json", format_labelme("c", True)[:-9], 1, "not valid JSON"),
        ("val/c.json", format_labelme("c", True).replace("polygon", "point"), None, "not a point"),
    ],
    ids=["truncated-xml", "non-numeric", "rotated", "fractions", "truncated-json", "point"],
)
def test_image_with_invalid_labels_is_reported_and_skipped(
    server, path, text, line, expected_message
):
    dataset_info = server.upload_dataset("faulty", {**make_labelimg(False), path: text})
    (warning,) = dataset_info["warnings"]
    assert (warning["file"], warning["line"]) == (path, line)
    assert expected_message in warning["message"]
    assert dataset_info["images"] == 2


@pytest.mark.parametrize(
    "files",
    [
        {"_annotations.csv": "filename,class,xmin\na.jpg,fire,3"},
        {"coco.json": format_coco(None, False)[:-9]},
        {"coco.json": format_coco(None, False, "other-{}.jpg")},
    ],
    ids=["unknown", "truncated", "unrelated"],
)
def test_unreadable_labels_are_rejected(server, files):
    body = build_tar({**make_image_files("{name}.jpg"), **files})
    detail = server.expect_error(400, "PUT", "/v1/datasets/unread", data=body)
    assert next(iter(files)) in detail
    assert "expected a directory for each class" in detail


@pytest.mark.parametrize("export_format", ["yolo", "coco"])
@pytest.mark.parametrize(
    "files",
    [
        synthetic.make_yolo_dataset(9, 4),
        synthetic.make_mask_dataset(5, 2),
        synthetic.make_class_dataset(6, 3),
        synthetic.make_dusk_dataset(3),
        make_mixed_formats(False)
        | {"sorted/train/fire/unboxed.jpg": synthetic.draw_mixed_image(8).to_jpeg()},
    ],
    ids=["boxes", "masks", "folders", "unlabelled", "mix"],
)
def test_export_round_trips(server, files, export_format, tmp_path):
    original = server.upload_dataset("outgoing", files)
    archive = server.send_request(
        "GET", f"/v1/datasets/outgoing/export?format={export_format}"
    ).content
    reimported = server.request_json("PUT", "/v1/datasets/returned", data=archive)
    assert get_labels(server, "returned") == get_labels(server, "outgoing")
    for key in ("splits", "located_classes", "mask_classes", "warnings"):
        assert reimported[key] == original[key]

    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    for split, statistics in original["splits"].items() if export_format == "coco" else ():
        coco = COCO(tmp_path / "annotations" / f"instances_{split}.json")
        assert (len(coco.imgs), len(coco.anns)) == (statistics["images"], statistics["boxes"])
        assert all((tmp_path / image["file_name"]).exists() for image in coco.imgs.values())


def test_adding_a_sample_creates_a_version_that_shares_files(server):
    server.upload_dataset("growing", make_plain_yolo(True))
    before = list_samples(server, "growing")
    new = synthetic.draw_image(7, ["fire"], (WIDTH, HEIGHT))
    box = {"label": "embers", "box": {"x_min": 5, "y_min": 6, "x_max": 101, "y_max": 20}}
    mask = np.asarray(new.fire_mask) // 255
    body = {
        "base64": base64.b64encode(new.to_jpeg()).decode(),
        "mask": base64.b64encode(encode_image(Image.fromarray(mask), "PNG")).decode(),
        "boxes": [box],
        "split": "val",
    }
    path = "/v1/datasets/growing/samples"
    dataset_info = server.request_json("POST", path, json=body)
    assert (dataset_info["version"], dataset_info["classes"]) == (2, ["fire", "smoke", "embers"])
    assert (
        get_split_counts(dataset_info, "boxes")
        == get_split_counts(dataset_info)
        == {"train": 2, "val": 2}
    )
    *old, added = list_samples(server, "growing")
    assert old == before == list_samples(server, "growing:1")
    assert added["boxes"][0]["box"]["x_max"] == WIDTH
    assert np.array_equal(get_stored_image(server, added["mask"]), mask)

    outside = {**box, "box": {"x_min": 200, "y_min": 6, "x_max": 300, "y_max": 20}}
    assert "no area" in server.expect_error(400, "POST", path, json={**body, "boxes": [outside]})
    assert "needs 'boxes'" in server.expect_error(400, "POST", path, data=new.to_jpeg())
    server.request_json("DELETE", "/v1/datasets/growing:2")
    server.expect_error(404, "GET", f"/v1/files/{added['image']}")
    assert server.request_json("POST", path + "?label=fire", data=IMAGES["b"])["version"] == 3
    server.request_json("DELETE", "/v1/datasets/growing:1")
    assert [sample["label"] for sample in list_samples(server, "growing")] == [None, "fire", None]


def test_sample_is_rendered_with_its_labels(server):
    gray = encode_image(Image.new("RGB", (400, 200), (90, 90, 90)))
    server.upload_dataset(
        "shown", {"a.jpg": gray, "a.txt": "0 .1 .3 .6 .3 .1 .9", "classes.txt": "fire"}
    )
    rendered = decode_image_response(
        server.send_request("GET", "/v1/datasets/shown/samples/1/render")
    ).astype(int)
    yellowness = rendered[..., 0] - rendered[..., 2]
    assert yellowness[120, 239] > 150  # the box
    assert 60 < yellowness[90, 70] < 150  # the mask
    assert abs(yellowness[165, 220]) < 10
    server.expect_error(404, "GET", "/v1/datasets/shown/samples/2/render")


def test_import_job_needs_no_worker_and_redacts_its_password(start_server, mock_http_server):
    server = start_server("--workers", "0", "--allow-net", "127.0.0.1")
    mock_http_server.routes |= {
        "/set.zip?key=hunter2": build_zip(make_plain_yolo(False)),
        "/page": b"<html>",
    }
    server.upload_dataset("local", make_plain_yolo(False))
    server.submit_job(architecture="ffdet", dataset="local")
    url = mock_http_server.url.replace("//", "//me:hunter2@") + "/set.zip?key=hunter2"
    job = server.run_job("import", url=url, dataset="fetched")
    assert job["result"] == {"dataset": "fetched:1"}
    assert "hunter2" not in json.dumps(job) + server.log_path.read_text()
    assert get_labels(server, "fetched") == get_labels(server, "local")

    disallowed_url = f"http://127.0.0.2:{mock_http_server.server_port}/set.zip"
    for invalid_url, expected_message in (
        (mock_http_server.url + "/x", "404"),
        (mock_http_server.url + "/page", "not a zip"),
        (disallowed_url, "not public"),
    ):
        assert (
            expected_message
            in server.get_job(server.submit_job("import", url=invalid_url, dataset="bad"), wait=60)[
                "error"
            ]
        )
    server.expect_error(404, "GET", "/v1/datasets/bad")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.json", '{"images": [{"file_name": "0.jpg"}], "annotations": [{"bbox": [1, 2,'),
        ("north/0.xml", "<annotation><object><name>fire"),
        ("boxes.csv", 'filename,class,bbox\n0.jpg,fire,"[1,2,30,40]"\n'),
    ],
)
def test_unreadable_labels_do_not_turn_directories_into_classes(server, name, text):
    files = {
        f"{directory}/{i}.jpg": synthetic.draw_mixed_image(i).to_jpeg()
        for i, directory in enumerate(["north", "south"])
    }
    archive = build_tar({**files, name: text})
    assert name in server.expect_error(400, "PUT", "/v1/datasets/unread", data=archive)


def test_metadata_file_next_to_class_directories_causes_a_warning(server):
    files = {**synthetic.make_class_dataset(3, 3), "sources.csv": "file,author\n0.jpg,a ranger\n"}
    dataset_info = server.upload_dataset("credited", files)
    assert [warning["file"] for warning in dataset_info["warnings"]] == ["sources.csv"]
