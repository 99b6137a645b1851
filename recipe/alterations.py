"""The ways in which a photograph becomes a near-copy of itself."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from howhard.data.sources.refs import ImageRef

_SMOOTH = Image.Resampling.BILINEAR


def resized(image: Image.Image, random: Generator) -> Image.Image:
    """Shrunk to between 30% and 90%, or stretched to a square as exports for detectors are."""
    if random.random() < 0.3:
        return image.resize((416, 416), _SMOOTH)
    return ImageOps.scale(image, random.uniform(0.3, 0.9), _SMOOTH)


def resaved(image: Image.Image, random: Generator) -> Image.Image:
    return Image.open(io.BytesIO(_jpeg(image, int(random.integers(15, 70)))))


def mirrored(image: Image.Image, _: Generator) -> Image.Image:
    return ImageOps.mirror(image)


def recoloured(image: Image.Image, random: Generator) -> Image.Image:
    """Brightness, contrast and saturation move by up to 35%. A quarter then turn grey, and a quarter change hue."""
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(random.uniform(0.65, 1.35))
    if (draw := random.random()) < 0.25:
        return image.convert("L").convert("RGB")
    if draw < 0.5:
        hue, *rest = image.convert("HSV").split()
        turned_hue = hue.point(np.roll(np.arange(256), random.integers(-25, 26)).tolist())
        return Image.merge("HSV", (turned_hue, *rest)).convert("RGB")
    return image


def cropped(image: Image.Image, random: Generator) -> Image.Image:
    """Between 3% and 20% of the width goes, and of the height."""
    return _window(image, random.uniform(0.8, 0.97, 2), random.random(2))


def turned(image: Image.Image, random: Generator) -> Image.Image:
    """By 2° to 15°, which leaves black corners."""
    return image.rotate(random.uniform(2, 15) * random.choice((-1, 1)), _SMOOTH)


def next_frame(image: Image.Image, random: Generator) -> Image.Image:
    """A simulated move of the camera: a shake, a pan and a zoom, with some blur and sensor noise."""
    moved = _window(image.rotate(random.uniform(-2, 2), _SMOOTH), np.full(2, 0.92), random.random(2))
    pixels = np.asarray(moved.filter(ImageFilter.BoxBlur(random.uniform(0, 1))), np.int16)
    reach = int(random.integers(1, 12))
    noisy = pixels + random.integers(-reach, reach + 1, (*pixels.shape[:2], 1), np.int16)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def several(image: Image.Image, random: Generator) -> Image.Image:
    """Three changes at once, as an augmented export makes."""
    changes = (cropped, turned, mirrored, recoloured, resized)
    for at in np.sort(random.permutation(len(changes))[:3]):
        image = changes[at](image, random)
    return image


ALTERATIONS: dict[str, Callable[[Image.Image, Generator], Image.Image]] = {
    "resized": resized,
    "re-saved": resaved,
    "mirrored": mirrored,
    "recoloured": recoloured,
    "cropped": cropped,
    "turned": turned,
    "next frame": next_frame,
    "three changes": several,
}


@dataclass(frozen=True, slots=True)
class Altered(ImageRef):
    """A seeded near-copy of a file, as JPEG bytes."""

    path: str
    kind: str
    seed: int

    def load(self) -> bytes:
        with Image.open(self.path) as image:
            return _jpeg(ALTERATIONS[self.kind](image.convert("RGB"), np.random.default_rng(self.seed)), 85)


def _window(image: Image.Image, shares: np.ndarray, place: np.ndarray) -> Image.Image:
    size = shares * image.size
    left, top = place * (image.size - size)
    return image.crop((left, top, left + size[0], top + size[1]))


def _jpeg(image: Image.Image, quality: int) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()
