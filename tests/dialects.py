"""Writes a labeled image set as each supported tool exports it.

A writer takes a list of LabeledImage and returns (files, entry_count): a dict of archive paths to
content, and the number of label entries in those files.
"""

import base64
import csv
import io
import json
import math
import random
from dataclasses import dataclass, field
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from PIL import Image

from synthetic import encode_image

CLASSES = ["fire", "fumée, dense"]
STEM_PATTERNS = ["frame{}", "a b ({})", "cam.v2.{}", "烽火_{}", "{}", "Ünï-{}", "50% {}", "x&y'{}"]
BY_PRODUCTS = {
    "README.txt": "Exported on a Tuesday".encode("utf-16"),
    ".DS_Store": b"\0",
    "__MACOSX/._a.jpg": b"\0",
    "images/Thumbs.db": b"\0",
    "labels.cache": b"\x93NUMPY",
}


@dataclass
class Rectangle:
    label: str
    x_min: int
    y_min: int
    x_max: int
    y_max: int

    @property
    def corners(self):
        return [self.x_min, self.y_min, self.x_max, self.y_max]

    @property
    def size(self):
        return self.x_max - self.x_min, self.y_max - self.y_min

    @property
    def center(self):
        return (self.x_min + self.x_max) / 2, (self.y_min + self.y_max) / 2

    @property
    def polygon(self):
        x0, y0, x1, y1 = self.corners
        return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]

    @property
    def quarter_turned(self):
        """The corners of the box that a rotation by 90 degrees turns into this one."""
        (x, y), (width, height) = self.center, self.size
        return [x - height / 2, y - width / 2, x + height / 2, y + width / 2]


@dataclass
class LabeledImage:
    stem: str
    extension: str
    split: str
    width: int
    height: int
    content: bytes
    label: str
    boxes: list[Rectangle] = field(default_factory=list)

    @property
    def name(self):
        return f"{self.stem}.{self.extension}"

    def draw_mask(self, boxes=None):
        mask = np.zeros((self.height, self.width), np.uint8)
        for box in self.boxes if boxes is None else boxes:
            mask[box.y_min : box.y_max, box.x_min : box.x_max] = CLASSES.index(box.label) + 1
        return mask


def generate_images(seed):
    """Returns images in all three splits. Each has at most two boxes, which do not touch."""
    rng = random.Random(seed)
    images = []
    for index in range(rng.randint(6, 9)):
        width, height = rng.randint(40, 90), rng.randint(30, 70)
        pixels = np.random.default_rng([seed, index]).integers(0, 256, (height, width, 3), np.uint8)
        extension = rng.choice(["jpg", "JPG", "jpeg", "png"])
        image = LabeledImage(
            stem=rng.choice(STEM_PATTERNS).format(index),
            extension=extension,
            split=("train", "val", "test")[index] if index < 3 else rng.choice(["train", "val"]),
            width=width,
            height=height,
            content=encode_image(Image.fromarray(pixels), "PNG" if extension == "png" else "JPEG"),
            label=CLASSES[index % 2],
        )
        for half in range(2 if index == 0 else rng.randint(0, 2)):
            left, right = half * (width // 2), (half + 1) * (width // 2)
            x, y = rng.randint(left + 1, right - 8), rng.randint(1, height - 8)
            label = CLASSES[half] if index == 0 else rng.choice(CLASSES)
            corner = rng.randint(x + 3, right - 1), rng.randint(y + 3, height)
            image.boxes.append(Rectangle(label, x, y, *corner))
        images.append(image)
    return images


def place_images(images, pattern="{split}/images/{name}"):
    return {pattern.format(split=image.split, name=image.name): image.content for image in images}


def count_boxes(images):
    return sum(len(image.boxes) for image in images)


def encode_runs(values):
    """Returns the lengths of alternating runs of false and true values, false first."""
    edges = np.flatnonzero(np.diff(np.r_[0, values.astype(bool), 2]))
    return np.diff(np.r_[0, edges]).tolist()


# YOLO


def format_yolo_box(box, image):
    (x, y), (width, height) = box.center, box.size
    return [x / image.width, y / image.height, width / image.width, height / image.height]


def format_yolo_polygon(box, image):
    return [value for x, y in box.polygon for value in (x / image.width, y / image.height)]


def format_yolo_rotated_box(box, image):
    """The parallelogram through the midpoints of the box's sides."""
    (x, y), (x0, y0, x1, y1) = box.center, box.corners
    points = [(x, y0), (x1, y), (x, y1), (x0, y)]
    return [value for x, y in points for value in (x / image.width, y / image.height)]


def format_yolo_rows(image, format_row=format_yolo_box, separator=" ", newline="\n"):
    rows = [[CLASSES.index(box.label), *format_row(box, image)] for box in image.boxes]
    return "".join(separator.join(f"{value:.8g}" for value in row) + newline for row in rows)


def write_yolo(images, config="", label_name="{stem}.txt", **row_options):
    files = place_images(images) | {"data.yaml": f"{config}names: {json.dumps(CLASSES)}\n"}
    for image in images:
        name = label_name.format(stem=image.stem, name=image.name, escaped=quote(image.stem))
        files[f"{image.split}/labels/{name}"] = format_yolo_rows(image, **row_options)
    return files, count_boxes(images)


def write_yolo_pose(images):
    def format_row(box, image):
        return [*format_yolo_box(box, image), 0.1, 0.9, 2, 0, 0, 0]

    return write_yolo(images, "kpt_shape: [2, 3]\n", format_row=format_row)


def write_yolo_with_named_directories(images):
    """The directories' names contradict the splits that data.yaml gives them."""
    directories = {"train": "summer", "val": "test", "test": "2026"}
    config = "path: /home/me/sets/towers\ntrain: [images/summer]\nval: images/test/\n"
    files = {"data.yaml": f"{config}test: ./images/2026\nnames: {dict(enumerate(CLASSES))}\n"}
    for image in images:
        files[f"images/{directories[image.split]}/{image.name}"] = image.content
        files[f"labels/{directories[image.split]}/{image.stem}.txt"] = format_yolo_rows(image)
    return files, count_boxes(images)


def write_yolo_with_lists(images):
    lists = {"train": "fold_a.txt", "val": "fold_b.txt", "test": "fold_c.txt"}
    config = "".join(f"{split}: {name}\n" for split, name in lists.items())
    files = {"data.yaml": f"{config}names: {json.dumps(CLASSES)}\n"}
    for split, name in lists.items():
        files[name] = "".join(f"./images/train/{i.name}\r\n" for i in images if i.split == split)
    for image in images:
        files[f"images/train/{image.name}"] = image.content
        if image.boxes:
            files[f"labels/train/{image.stem}.txt"] = format_yolo_rows(image)
    return files, count_boxes(images) + len(images)


# Pascal VOC


def format_voc_corners(corners):
    names = ("xmin", "ymin", "xmax", "ymax")
    fields = "".join(
        f"<{name}>{value}</{name}>" for name, value in zip(names, corners, strict=True)
    )
    return f"<bndbox>{fields}</bndbox>"


def write_voc(images, format_geometry, header="", encoding="utf-8"):
    files = place_images(images, "JPEGImages/{name}")
    for image in images:
        objects = "".join(
            f"<object><name>{escape(box.label)}</name>{format_geometry(box)}</object>"
            for box in image.boxes
        )
        files[f"Annotations/{image.stem}.xml"] = (
            f'<?xml version="1.0" encoding="{encoding}"?><annotation>{header}'
            f"<filename>{escape(image.name)}</filename>"
            f"<size><width>{image.width}.0</width><height>{image.height}</height></size>"
            f"{objects}</annotation>"
        ).encode(encoding)
    for split in ("train", "val", "test"):
        stems = [image.stem for image in images if image.split == split]
        files[f"ImageSets/Main/{split}.txt"] = "\n".join(stems)
        files[f"ImageSets/Main/fire_{split}.txt"] = "".join(f"{stem} -1\n" for stem in stems)
    return files, count_boxes(images) + len(images)


def write_voc_devkit(images):
    def format_geometry(box):
        return format_voc_corners([box.x_min + 1, box.y_min + 1, box.x_max, box.y_max])

    return write_voc(images, format_geometry, encoding="utf-16")


def write_voc_from_labelme(images):
    header = "<folder/><database/><annotation/><image/>"
    files, count = write_voc(images, lambda box: format_voc_corners(box.corners), header)
    files["class_names.txt"] = "\n".join(["_background_", *CLASSES])
    return files | place_images(images, "AnnotationsVisualization/{name}"), count


def write_voc_from_cvat(images):
    rotation = "<attribute><name>rotation</name><value>90.0</value></attribute>"
    return write_voc(
        images,
        lambda box: f"{format_voc_corners(box.quarter_turned)}<attributes>{rotation}</attributes>",
    )


def write_voc_from_rolabelimg(images):
    def format_geometry(box):
        (x, y), (width, height) = box.center, box.size
        fields = f"<cx>{x}</cx><cy>{y}</cy><w>{height}</w><h>{width}</h>"
        return f"<robndbox>{fields}<angle>{math.pi / 2}</angle></robndbox>"

    return write_voc(images, format_geometry)


# CVAT


def format_cvat_box(box):
    corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*box.quarter_turned)
    return f'<box label={quoteattr(box.label)} {corners} rotation="270.00"/>'


def format_cvat_mask(box):
    width, height = box.size
    bounds = f'left="{box.x_min - 1}" top="{box.y_min}" width="{width + 1}" height="{height}"'
    runs = ", ".join(["1", str(width)] * height)
    return f'<mask label={quoteattr(box.label)} rle="{runs}" {bounds}/>'


def format_cvat_ellipse(box):
    (x, y), (width, height) = box.center, box.size
    geometry = f'cx="{x}" cy="{y}" rx="{height / 2}" ry="{width / 2}" rotation="90"'
    return f"<ellipse label={quoteattr(box.label)} {geometry}/>"


def write_cvat(images, format_shape=None):
    def format_image(image):
        shapes = [format_shape(box) for box in image.boxes] if format_shape else []
        tag = "" if format_shape else f"<tag label={quoteattr(image.label)}/>"
        return (
            f'<image name={quoteattr(image.name)} subset="{image.split.title()}" '
            f'width="{image.width}" height="{image.height}">{"".join(shapes)}{tag}</image>'
        )

    document = f"<annotations><meta/>{''.join(map(format_image, images))}</annotations>"
    files = place_images(images, "images/{split}/{name}") | {"annotations.xml": document}
    return files, count_boxes(images) if format_shape else len(images)


# labelme


def format_labelme_bitmap(box):
    png = encode_image(Image.new("L", box.size, 1), "PNG")
    points = [[box.x_min, box.y_min], [box.x_max - 1, box.y_max - 1]]
    return [{"shape_type": "mask", "points": points, "mask": base64.b64encode(png).decode()}]


def format_labelme_parts(box):
    """Two triangles with one group id."""
    a, b, c, d = box.polygon
    return [
        {"shape_type": "polygon", "points": points, "group_id": box.x_min}
        for points in ([a, b, c], [a, c, d])
    ]


def write_labelme(images, format_shapes=None):
    files, count = place_images(images, "{split}/{name}"), 0
    for image in images:
        boxes = image.boxes if format_shapes else []
        shapes = [{"label": box.label} | shape for box in boxes for shape in format_shapes(box)]
        flags = {} if format_shapes else {name: name == image.label for name in CLASSES}
        count += len(shapes) if format_shapes else 1
        files[f"{image.split}/{image.stem}.json"] = json.dumps(
            {
                "flags": flags,
                "shapes": shapes,
                "imagePath": f"..\\{image.name}",
                "imageData": "AAAA",
                "imageWidth": image.width,
                "imageHeight": image.height,
            }
        )
    return files, count


def write_labelme_export_directories(images):
    """labelme_export_json numbers the classes of each image in their order of appearance."""
    files = {}
    for image in images:
        names = ["_background_", *dict.fromkeys(box.label for box in reversed(image.boxes))]
        values = np.array([0, *(names.index(c) if c in names else 0 for c in CLASSES)], np.uint8)
        directory = f"{image.split}/{image.stem}_json"
        files[f"{directory}/img.png"] = files[f"{directory}/label_viz.png"] = image.content
        files[f"{directory}/label.png"] = encode_palette_png(values[image.draw_mask()])
        files[f"{directory}/label_names.txt"] = "\n".join(names)
    return files | {"labels.txt": "\n".join(["__ignore__", "_background_", *CLASSES])}, len(images)


# COCO


def format_coco_box(box, _):
    return {"bbox": [box.x_min, box.y_min, *box.size], "area": math.nan}


def format_coco_rotated_box(box, _):
    x0, y0, x1, y1 = box.quarter_turned
    return {"bbox": [x0, y0, x1 - x0, y1 - y0], "attributes": {"rotation": 90.0}}


def format_coco_cvat_mask(box, image):
    runs = encode_runs(image.draw_mask([box]).flatten("F"))
    segmentation = {"counts": runs, "size": [image.height, image.width]}
    return {"segmentation": segmentation, "iscrowd": 1, "attributes": {"occluded": False}}


def write_coco(images, format_geometry):
    files = place_images(images, "images/default/{name}")
    for split in ("train", "val", "test"):
        members = dict(enumerate(image for image in images if image.split == split))
        document = {
            "categories": [{"id": 7 * i, "name": name} for i, name in enumerate(CLASSES)],
            "images": [
                {
                    "id": i,
                    "file_name": image.name,
                    "width": float(image.width),
                    "height": image.height,
                }
                for i, image in members.items()
            ],
            "annotations": [
                {"image_id": str(i), "category_id": 7 * CLASSES.index(box.label)}
                | format_geometry(box, image)
                for i, image in members.items()
                for box in image.boxes
            ],
        }
        files[f"annotations/instances_{split}.json"] = json.dumps(document)
    return files, count_boxes(images)


# Label Studio


def format_label_studio_rectangle(box, image):
    """A rectangle rotates about its top-left corner, so at 90 degrees that is the top-right one."""
    width, height = box.size
    return {
        "x": 100 * box.x_max / image.width,
        "y": 100 * box.y_min / image.height,
        "width": 100 * height / image.width,
        "height": 100 * width / image.height,
        "rotation": 90,
        "rectanglelabels": [box.label],
    }


def format_label_studio_polygon(box, image):
    points = [[100 * x / image.width, 100 * y / image.height] for x, y in box.polygon]
    return {"points": points, "polygonlabels": [box.label]}


def format_label_studio_brush(box, image):
    values = np.repeat(image.draw_mask([box]).flatten(), 4)
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for index, length in enumerate(encode_runs(values)):
        bits += f"111{length - 1:016b}{255 * (index % 2):08b}" if length else ""
    bits += "0" * (-len(bits) % 8)
    rle = [int(bits[i : i + 8], 2) for i in range(0, len(bits), 8)]
    return {"format": "rle", "rle": rle, "brushlabels": [box.label]}


def format_upload_url(image):
    """On upload, a name gets a prefix and loses its spaces and punctuation."""
    name = "".join(c for c in image.name.replace(" ", "_") if c.isalnum() or c in "_-.")
    return f"/data/upload/3/0a1b2c3d-{quote(name)}"


def get_original_size(image):
    return {"original_width": image.width, "original_height": image.height}


def write_label_studio(images, format_region=None):
    def format_task(image):
        boxes = image.boxes if format_region else []
        results = [get_original_size(image) | {"value": format_region(b, image)} for b in boxes]
        if not format_region:
            results = [{"type": "choices", "value": {"choices": [image.label]}}]
        return {
            "data": {"photo": format_upload_url(image)},
            "annotations": [{"result": results}, {"was_cancelled": True, "result": []}],
            "predictions": [],
        }

    files = place_images(images) | {"export.json": json.dumps(list(map(format_task, images)))}
    return files, count_boxes(images) if format_region else len(images)


def format_flat_regions(image):
    return [get_original_size(image) | format_label_studio_rectangle(b, image) for b in image.boxes]


def write_label_studio_min(images):
    tasks = [
        {"image": f"/data/local-files/?d=set/{quote(image.name)}", "annotation_id": index}
        | ({"label": format_flat_regions(image)} if image.boxes else {})
        for index, image in enumerate(images)
    ]
    return place_images(images) | {"export.json": json.dumps(tasks)}, count_boxes(images)


# Tables


def format_table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def write_table(images, header, format_row, delimiter=",", name="boxes.csv"):
    rows = [format_row(box, image) for image in images for box in image.boxes]
    table = format_table([header, *rows] if header else rows, delimiter)
    return place_images(images) | {name: table}, len(rows)


def write_tensorflow_csv(images):
    header = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"]
    return write_table(
        images, header, lambda b, i: [i.name, i.width, i.height, b.label, *b.corners]
    )


def write_retinanet_csv(images):
    return write_table(images, None, lambda b, i: [f"C:\\set\\{i.name}", *b.corners, b.label])


def write_corner_and_size_tsv(images):
    header = ["label_name", "bbox_x", "bbox_y", "bbox_width", "bbox_height", "image_name"]
    return write_table(
        images, header, lambda b, i: [b.label, b.x_min, b.y_min, *b.size, i.name], "\t", "boxes.tsv"
    )


def write_european_fractions_csv(images):
    def format_row(box, image):
        values = [f"{value:.8f}".replace(".", ",") for value in format_yolo_box(box, image)]
        return [image.stem, box.label, *values]

    return write_table(images, ["Image ID", "Label", "cx", "cy", "w", "h"], format_row, ";")


def write_label_studio_csv(images):
    rows = [
        [index, format_upload_url(image), json.dumps(format_flat_regions(image)), 1.5]
        for index, image in enumerate(images)
        if image.boxes
    ]
    table = format_table([["annotation_id", "image", "label", "lead_time"], *rows])
    return place_images(images) | {"result.csv": table}, count_boxes(images)


def write_label_table(images):
    rows = [["path", "label", "split"], *([i.name, i.label, i.split] for i in images)]
    return place_images(images, "all/{name}") | {"labels.csv": format_table(rows)}, len(images)


def write_class_directories(images):
    return {f"{image.split}/{image.label}/{image.name}": image.content for image in images}, 0


# Masks

VOC_COLORS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0)], np.uint8)
CVAT_COLORS = np.array([(0, 0, 0), (250, 50, 83), (51, 221, 255)], np.uint8)


def encode_png(values):
    return encode_image(Image.fromarray(values), "PNG")


def encode_palette_png(values):
    image = Image.fromarray(values).convert("P")
    image.putpalette([*VOC_COLORS.flatten(), *[224, 224, 192] * 253])
    return encode_image(image, "PNG")


def write_masks(images, encode_mask, pattern="{split}/masks/{stem}.png", class_list=None):
    files = place_images(images) | (class_list or {"classes.txt": "\n".join(CLASSES)})
    for image in images:
        files[pattern.format(split=image.split, stem=image.stem)] = encode_mask(image.draw_mask())
    return files, len(images)


def write_cvat_masks(images):
    names = ["background", *CLASSES]
    lines = ["{}:{},{},{}::".format(n, *color) for n, color in zip(names, CVAT_COLORS, strict=True)]
    return write_masks(
        images,
        lambda mask: encode_png(CVAT_COLORS[mask]),
        "{split}/SegmentationClass/{stem}.png",
        {"labelmap.txt": "\n".join(lines)},
    )


def bind(writer, *arguments, **options):
    return lambda images: writer(images, *arguments, **options)


# Each dialect's writer, and what an import of it must give. "curved" masks are not compared.
DIALECTS = {
    "yolo": (write_yolo, {"boxes"}),
    "yolo-commas": (bind(write_yolo, separator=", ", newline="\r\n"), {"boxes"}),
    "yolo-escaped-names": (bind(write_yolo, label_name="{escaped}.txt"), {"boxes"}),
    "yolo-double-extensions": (bind(write_yolo, label_name="{name}.txt"), {"boxes"}),
    "yolo-polygons": (bind(write_yolo, format_row=format_yolo_polygon), {"boxes", "masks"}),
    "yolo-rotated": (bind(write_yolo, format_row=format_yolo_rotated_box), {"boxes"}),
    "yolo-pose": (write_yolo_pose, {"boxes"}),
    "yolo-named-directories": (write_yolo_with_named_directories, {"boxes"}),
    "yolo-lists": (write_yolo_with_lists, {"boxes"}),
    "voc-devkit": (write_voc_devkit, {"boxes"}),
    "voc-labelme": (write_voc_from_labelme, {"boxes"}),
    "voc-cvat": (write_voc_from_cvat, {"boxes"}),
    "voc-rolabelimg": (write_voc_from_rolabelimg, {"boxes"}),
    "cvat-rotated": (bind(write_cvat, format_cvat_box), {"boxes"}),
    "cvat-masks": (bind(write_cvat, format_cvat_mask), {"boxes", "masks"}),
    "cvat-ellipses": (bind(write_cvat, format_cvat_ellipse), {"boxes", "curved"}),
    "cvat-tags": (write_cvat, {"labels"}),
    "labelme-bitmaps": (bind(write_labelme, format_labelme_bitmap), {"boxes", "masks"}),
    "labelme-groups": (bind(write_labelme, format_labelme_parts), {"boxes", "masks"}),
    "labelme-flags": (write_labelme, {"labels"}),
    "labelme-export": (write_labelme_export_directories, {"masks"}),
    "coco": (bind(write_coco, format_coco_box), {"boxes"}),
    "coco-rotated": (bind(write_coco, format_coco_rotated_box), {"boxes"}),
    "coco-cvat-masks": (bind(write_coco, format_coco_cvat_mask), {"boxes", "masks"}),
    "label-studio-rotated": (bind(write_label_studio, format_label_studio_rectangle), {"boxes"}),
    "label-studio-polygons": (
        bind(write_label_studio, format_label_studio_polygon),
        {"boxes", "masks"},
    ),
    "label-studio-brushes": (
        bind(write_label_studio, format_label_studio_brush),
        {"boxes", "masks"},
    ),
    "label-studio-choices": (write_label_studio, {"labels"}),
    "label-studio-min": (write_label_studio_min, {"boxes"}),
    "label-studio-csv": (write_label_studio_csv, {"boxes"}),
    "csv-tensorflow": (write_tensorflow_csv, {"boxes"}),
    "csv-retinanet": (write_retinanet_csv, {"boxes"}),
    "csv-european-fractions": (write_european_fractions_csv, {"boxes"}),
    "tsv-corner-and-size": (write_corner_and_size_tsv, {"boxes"}),
    "csv-labels": (write_label_table, {"labels"}),
    "class-directories": (write_class_directories, {"labels"}),
    "masks-16-bit": (bind(write_masks, lambda m: encode_png(m.astype(np.uint16))), {"masks"}),
    "masks-palette": (bind(write_masks, encode_palette_png, "{split}/gt/{stem}.png"), {"masks"}),
    "masks-voc-colors": (bind(write_masks, lambda m: encode_png(VOC_COLORS[m])), {"masks"}),
    "masks-cvat-colors": (write_cvat_masks, {"masks"}),
}
