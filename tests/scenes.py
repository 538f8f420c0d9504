"""Procedural forests, flames and smoke, with enough texture for the starter models to respond."""

import numpy as np
from PIL import Image

FLAME_COLORS = np.array([(150, 30, 5), (240, 90, 10), (255, 170, 30), (255, 245, 170)])


def create_noise(random, size, cell_sizes, stretch=1):
    """Returns [H,W] fractal noise with unit variance. `stretch` elongates it vertically."""
    width, height = size
    noise = np.zeros((height, width), "f")
    for cell in cell_sizes:
        shape = (int(height / cell / stretch) + 2, int(width / cell) + 2)
        octave = Image.fromarray(random.normal(0, cell**0.5, shape).astype("f"))
        noise += np.asarray(octave.resize(size, Image.BICUBIC))
    return noise / noise.std()


def draw_forest(seed, size):
    brightness = create_noise(np.random.default_rng(seed), size, (3, 8, 24))[..., None]
    return Image.fromarray((brightness * (10, 14, 8) + (45, 62, 36)).clip(0, 255).astype(np.uint8))


def draw_flame(image, box, seed=0):
    left, top, right, bottom = box
    size = (right - left, bottom - top)
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(0, 1, size[1]))
    cells = [size[0] / divisor for divisor in (30, 14, 6)]
    turbulence = create_noise(np.random.default_rng(seed), size, cells, stretch=3)
    envelope = (1 - x**2) * np.minimum(1.3 * y, 8 * (1 - y))
    heat = (envelope * (1.2 + 0.35 * turbulence) - 0.2).clip(0, 1)
    colors = np.stack([np.interp(heat, (0, 0.3, 0.6, 1), c) for c in FLAME_COLORS.T], -1)
    opacity = Image.fromarray((255 * (6 * heat).clip(0, 1)).astype(np.uint8))
    image.paste(Image.fromarray(colors.astype(np.uint8)), (left, top), opacity)
    return image


def draw_smoke(image, box, seed=0):
    left, top, right, bottom = box
    size = (right - left, bottom - top)
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(0, 1, size[1]))
    billows = create_noise(np.random.default_rng(seed), size, [size[0] / d for d in (20, 9, 4)])
    envelope = (1 - (x / (1.05 - 0.85 * y)) ** 2).clip(0, 1) * np.minimum(4 * y, 1)
    opacity = (255 * (envelope * (0.9 + 0.25 * billows)).clip(0, 1)).astype(np.uint8)
    gray = Image.fromarray((195 + 14 * billows).clip(0, 255).astype(np.uint8)).convert("RGB")
    image.paste(gray, (left, top), Image.fromarray(opacity))
    return image
