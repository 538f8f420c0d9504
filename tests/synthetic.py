"""Seeded images of orange flames and gray plumes on green, with their labels."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

CLASSES = ["fire", "smoke"]
COLORS = {"fire": (250, 130, 20), "smoke": (205, 205, 215)}


def encode_image(image, image_format="JPEG", **options):
    buffer = io.BytesIO()
    defaults = {"quality": 92} if image_format == "JPEG" else {}
    image.save(buffer, image_format, **defaults | options)
    return buffer.getvalue()


@dataclass
class SyntheticImage:
    image: Image.Image
    boxes: list  # of (class name, (x_min, y_min, x_max, y_max))
    fire_mask: Image.Image  # 255 on fire

    def to_jpeg(self):
        return encode_image(self.image)

    def format_yolo_rows(self):
        width, height = self.image.size
        return "".join(
            f"{CLASSES.index(name)} {(x0 + x1) / 2 / width} {(y0 + y1) / 2 / height} "
            f"{(x1 - x0) / width} {(y1 - y0) / height}\n"
            for name, (x0, y0, x1, y1) in self.boxes
        )


def draw_image(seed, names, size=(128, 96)):
    """Each named object gets its own column of the image."""
    random = np.random.default_rng(seed)
    width, height = size
    background = random.normal(random.uniform((20, 60, 20), (70, 130, 80)), 14, (12, 16, 3))
    image = Image.fromarray(background.clip(0, 255).astype(np.uint8)).resize(size, Image.BICUBIC)
    fire_mask = Image.new("L", size)
    boxes = []
    for column, name in enumerate(random.permutation(names)):
        column_width = width / len(names)
        max_size = (min(column_width * 1.5, height), height)
        w, h = (random.uniform(0.25, 0.6, 2) * max_size).astype(int)
        x = int(column * column_width + random.uniform(0, column_width - w))
        y = int(random.uniform(0, height - h))
        bounds = (x, y, x + w - 1, y + h - 1)
        ImageDraw.Draw(image).ellipse(bounds, COLORS[name])
        ImageDraw.Draw(fire_mask).ellipse(bounds, 255 if name == "fire" else 0)
        boxes.append((str(name), (x, y, x + int(w), y + int(h))))
    return SyntheticImage(image, boxes, fire_mask)


def draw_mixed_image(seed, size=(128, 96)):
    return draw_image(seed, [["fire"], ["smoke"], CLASSES, []][seed % 4], size)


def list_split_seeds(train_count, val_count):
    train = [("train", index) for index in range(train_count)]
    return train + [("val", 5000 + index) for index in range(val_count)]


def make_yolo_dataset(train_count, val_count, size=(128, 96)):
    files = {"data.yaml": "names: [fire, smoke]\n"}
    for split, seed in list_split_seeds(train_count, val_count):
        sample = draw_mixed_image(seed, size)
        files[f"images/{split}/{seed}.jpg"] = sample.to_jpeg()
        files[f"labels/{split}/{seed}.txt"] = sample.format_yolo_rows()
    return files


def make_mask_dataset(train_count, val_count):
    """The images contain smoke, but the masks label only fire."""
    files = {"classes.txt": "fire\n"}
    for split, seed in list_split_seeds(train_count, val_count):
        sample = draw_mixed_image(20000 + seed)
        files[f"images/{split}/{seed}.jpg"] = sample.to_jpeg()
        files[f"masks/{split}/{seed}.png"] = encode_image(sample.fire_mask, "PNG")
    return files


def make_class_dataset(train_count, val_count, class_names=("fire", "smoke", "clear")):
    files = {}
    for split, seed in list_split_seeds(train_count, val_count):
        sample = draw_image(seed, [["fire"], ["smoke"], []][seed % 3])
        files[f"{split}/{class_names[seed % 3]}/{seed}.jpg"] = sample.to_jpeg()
    return files


def make_dusk_dataset(count):
    """Unlabeled images, darker and bluer than those of the other datasets."""
    images = (
        np.asarray(draw_mixed_image(40000 + seed).image) * (0.5, 0.5, 0.9) for seed in range(count)
    )
    return {
        f"{i}.jpg": encode_image(Image.fromarray(p.astype(np.uint8))) for i, p in enumerate(images)
    }


def draw_frame(seed, *plumes, size=(256, 192)):
    """A camera's frame, with a plume in each box. No two seeds give the same pixels."""
    image = draw_image(seed, [], size).image
    for box in plumes:
        ImageDraw.Draw(image).ellipse(box, COLORS["smoke"])
    return encode_image(image)


def draw_view(view, noise_seed, *plumes, size=(256, 192)):
    """A frame of a fixed view: `view` seeds the landscape, and `noise_seed` the sensor noise."""
    landscape = np.asarray(draw_image(view, [], size).image)
    noise = np.random.default_rng(noise_seed).normal(0, 2, landscape.shape)
    image = Image.fromarray((landscape + noise).clip(0, 255).astype(np.uint8))
    for box in plumes:
        ImageDraw.Draw(image).ellipse(box, COLORS["smoke"])
    return encode_image(image)
