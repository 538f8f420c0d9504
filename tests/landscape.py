"""A tower's view of hazy ridges, with a faint plume. It shares no code with the synthesizer."""

from functools import cache

import numpy as np
from PIL import Image

import synthetic

WIDTH, HEIGHT = 512, 320
SOURCE = (330, 168)


def make_noise(seed, cell_size):
    values = np.random.default_rng(seed).normal(size=(HEIGHT // cell_size, WIDTH // cell_size))
    resized = Image.fromarray(values.astype(np.float32)).resize((WIDTH, HEIGHT), Image.BICUBIC)
    return np.asarray(resized)


@cache
def draw_ridges(scene):
    rows = np.arange(HEIGHT)[:, None, None]
    pixels = np.zeros((HEIGHT, WIDTH, 3)) + (120, 160, 225) + rows / 140 * np.array((85, 55, 10))
    for index, (top, haze) in enumerate(((135, 0.8), (155, 0.62), (195, 0.35), (250, 0.1))):
        seed = 100 * scene + 10 * index
        crest = top + (4 + 4 * index) * make_noise(seed, 64)[0] + 1.5 * make_noise(seed, 8)[0]
        texture = sum(9 * make_noise(seed + size, size) for size in (2, 4, 16))
        ground = (np.array((80, 80, 55)) + texture[..., None]) * (1 - haze)
        pixels = np.where(rows > crest[:, None], ground + haze * np.array((150, 165, 195)), pixels)
    return pixels


def compute_plume_opacity(age, seed):
    """It leans to the right, and is about eight pixels longer each minute."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    depth = np.zeros((HEIGHT, WIDTH))
    for distance in range(0, 8 + 8 * age, 2):
        x, y, radius = SOURCE[0] + 0.8 * distance, SOURCE[1] - 0.4 * distance, 2 + 0.15 * distance
        depth += np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / radius**2) * 0.7 / radius
    return 1 - np.exp(-depth * np.clip(1 + 0.35 * make_noise(seed, 4), 0, None))


def draw_frame(minute, smoke_age=0, scene=0):
    """With shake, a change of exposure and sensor noise, all different in each minute."""
    random = np.random.default_rng(minute)
    pixels = draw_ridges(scene)
    if smoke_age:
        opacity = compute_plume_opacity(smoke_age, minute)[..., None]
        pixels = pixels * (1 - opacity) + np.array((215, 215, 220)) * opacity
    pixels = pixels * random.uniform(0.95, 1.05) + random.normal(0, 1.5, pixels.shape)
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    x, y = random.uniform(0, 3, 2)
    shaken = image.resize(image.size, Image.BICUBIC, (x, y, x + WIDTH - 3, y + HEIGHT - 3))
    return synthetic.encode_image(shaken)


def make_photo(seed):
    """Rough ground, as a texture for the synthesizer."""
    texture = 100 + 30 * make_noise(seed, 2)
    return synthetic.encode_image(Image.fromarray(texture).convert("RGB"))
