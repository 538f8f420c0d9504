"""Recall of small fires, and false positives, in 20-megapixel mosaics of validation photos."""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from harness import BINARY

PHOTO_SIZE = (5472, 3648)
SIDE_BY_LABEL = {"fire": 100, "smoke": 300}
TARGETS_PER_SOURCE = 48
# A smaller original would be a blur at its side in the photo.
MIN_ORIGINAL_SIDE = 64
# Each target is in a square of its own.
TARGET_SPACING = 912
# One clear photo for each: the side to which its source images are enlarged.
CLEAR_CELL_SIDES = (456, 912, 1824) * 6


def list_images(directory):
    return sorted(directory.glob("*.jpg"))


def iterate_cells(side):
    return itertools.product(*(range(0, length, side) for length in PHOTO_SIZE))


def draw_mosaic(paths, cell_side):
    """`paths` is an iterator."""
    photo = Image.new("RGB", PHOTO_SIZE)
    for corner in iterate_cells(cell_side):
        cell = Image.open(next(paths)).convert("RGB")
        photo.paste(cell.resize((cell_side, cell_side), Image.BICUBIC), corner)
    return photo


def cut_target(image, opacity, box, label):
    """Returns an RGBA image that is centered on `box`, which is scaled to the label's side."""
    left, top, right, bottom = box
    side = max(right - left, bottom - top)
    x, y = (left + right) / 2, (top + bottom) / 2
    image.putalpha(opacity)
    square = image.crop([round(value) for value in (x - side, y - side, x + side, y + side)])
    return square.resize((2 * SIDE_BY_LABEL[label],) * 2, Image.BICUBIC)


def cut_masked_flames(directory):
    """Each frame's largest connected flame, without its surroundings."""
    for path in list_images(directory / "images" / "val"):
        mask = Image.open(directory / "masks" / "val" / f"{path.stem}.png").convert("L")
        components, _ = ndimage.label(np.asarray(mask))
        areas = np.bincount(components.ravel(), minlength=2)[1:]
        flame = Image.fromarray(components == 1 + areas.argmax()).convert("L")
        if box := flame.getbbox():
            opacity = flame.filter(ImageFilter.GaussianBlur(1))
            yield cut_target(Image.open(path).convert("RGB"), opacity, box, "fire")


def cut_boxed_targets(directory, label):
    """Each image's largest box of that label, with edges that fade out."""
    for path in list_images(directory / "images" / "val"):
        label_path = directory / "labels" / "val" / f"{path.stem}.txt"
        rows = np.array(label_path.read_text().split() if label_path.exists() else [], float)
        image = Image.open(path).convert("RGB")
        class_index = list(SIDE_BY_LABEL).index(label)
        boxes = [r[1:] * (2 * image.size) for r in rows.reshape(-1, 5) if r[0] == class_index]
        x, y, width, height = map(float, max(boxes, key=lambda b: b[2] * b[3], default=[0] * 4))
        if max(width, height) < MIN_ORIGINAL_SIDE:
            continue
        box = [round(v) for v in (x - width / 2, y - height / 2, x + width / 2, y + height / 2)]
        opacity = Image.new("L", image.size)
        opacity.paste(255, box)
        opacity = opacity.filter(ImageFilter.GaussianBlur(max(width, height) / 16))
        yield cut_target(image, opacity, box, label)


def write_photos(data_directory, output_directory):
    """Returns each photo's targets by its path, as (source, label, center x, center y)."""
    generator = random.Random(0)
    land = list_images(data_directory / "scenes" / "val" / "land")
    clear = land + list_images(data_directory / "scenes" / "val" / "sky")
    land, clear = (itertools.cycle(generator.sample(paths, len(paths))) for paths in (land, clear))
    boxed_directory = data_directory / "fire-smoke"
    sources = [
        ("masked fire", "fire", cut_masked_flames(data_directory / "flame-masks")),
        ("boxed fire", "fire", cut_boxed_targets(boxed_directory, "fire")),
        ("boxed smoke", "smoke", cut_boxed_targets(boxed_directory, "smoke")),
    ]
    targets = [
        (source, label, patch)
        for source, label, patches in sources
        for patch in generator.sample(list(patches), TARGETS_PER_SOURCE)
    ]
    ground_truth = {}

    def save_photo(photo, centers):
        path = output_directory / f"{len(ground_truth):02}.jpg"
        photo.save(path, quality=90)
        ground_truth[str(path)] = centers

    corners = list(iterate_cells(TARGET_SPACING))
    for batch in itertools.batched(targets, len(corners)):
        photo, centers = draw_mosaic(land, TARGET_SPACING), []
        for (source, label, patch), corner in zip(batch, corners, strict=False):
            x, y = (value + generator.randrange(TARGET_SPACING - patch.width) for value in corner)
            photo.paste(patch, (x, y), patch)
            centers.append((source, label, x + patch.width // 2, y + patch.height // 2))
        save_photo(photo, centers)
    for cell_side in CLEAR_CELL_SIDES:
        save_photo(draw_mosaic(clear, cell_side), [])
    return ground_truth


def is_on_target(detection, label, x, y):
    box = detection["box"]
    left, top, right, bottom = (box[key] for key in ("x_min", "y_min", "x_max", "y_max"))
    distance = max(abs((left + right) / 2 - x), abs((top + bottom) / 2 - y))
    side = SIDE_BY_LABEL[label]
    is_small = max(right - left, bottom - top) <= 3 * side
    return detection["label"] == label and distance <= side / 2 and is_small


def count_results(ground_truth, flags):
    counts = Counter()
    for line in subprocess.check_output([BINARY, "detect", *flags, *ground_truth]).splitlines():
        result = json.loads(line)
        detections, targets = result["detections"], ground_truth[result["file"]]
        for source, *target in targets:
            counts[source] += any(is_on_target(detection, *target) for detection in detections)
        if not targets:
            counts.update(f"false {detection['label']}" for detection in detections)
            counts["false photos"] += bool(detections)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has scenes/, flame-masks/ and fire-smoke/")
    parser.add_argument("--tiles", nargs="*", default=["0"], help="to compare with the default")
    arguments, detect_flags = parser.parse_known_args()
    columns = (
        "masked fire",
        "boxed fire",
        "boxed smoke",
        "false fire",
        "false smoke",
        "false photos",
    )
    print(f"{TARGETS_PER_SOURCE} targets of each kind; {len(CLEAR_CELL_SIDES)} clear photos")
    print(*(f"{heading:>13}" for heading in ("tile", *columns)))
    with tempfile.TemporaryDirectory() as directory:
        ground_truth = write_photos(arguments.data, Path(directory))
        for tile in (None, *arguments.tiles):
            counts = count_results(ground_truth, detect_flags + (["--tile", tile] if tile else []))
            print(*(f"{cell:>13}" for cell in (tile or "default", *(counts[c] for c in columns))))


if __name__ == "__main__":
    main()
