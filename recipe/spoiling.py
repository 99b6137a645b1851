"""Ways to take information out of a picture. Each has a strength: 0 is barely visible, and 1 is past recognition."""

import io
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from howhard.networks.views import quickly_resized

Spoiler = Callable[[Image.Image, float, Generator], Image.Image]

_LEVELS = np.arange(256) / 255
_FILTERS = (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


def spoil(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    """One way, or at times a second and milder one too."""
    for share in (1, random.uniform(0.2, 0.7))[: 1 + (random.random() < 0.2)]:
        image = SPOILERS[random.integers(len(SPOILERS))](image, strength * share, random)
    return image


def blur(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    radius = image.width * _between(0.003, 0.055, strength)
    if (kind := random.random()) < 0.3:
        return image.filter(ImageFilter.BoxBlur((5 * radius, 0) if random.random() < 0.7 else (0, 5 * radius)))
    return image.filter(ImageFilter.BoxBlur(1.7 * radius) if kind < 0.45 else ImageFilter.GaussianBlur(radius))


def darken(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    gamma = 1 + 3 * strength * random.random() ** 2
    return _toned(image, _between(0.5, 0.02, strength) * 2.2 ** (gamma - 1) * _LEVELS**gamma)


def overexpose(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    lift = strength * random.uniform(0.2, 0.7)
    return _toned(image, lift + _LEVELS * _between(1.5, 7, strength))


def fade(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    haze = random.uniform(0.3, 0.6) if random.random() < 0.6 else random.uniform(0.6, 1)
    return _toned(image, haze + (_LEVELS - haze) * _between(0.55, 0.025, strength))


def add_noise(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    pixels = np.asarray(image)
    top, left = random.integers(_noise().shape[0] - max(image.size), size=2)
    noise = _noise()[top : top + image.height, left : left + image.width, : random.choice([1, 3])]
    if random.random() < 0.25:
        is_hit = np.abs(noise) > 2.3 * (1 - strength) + 0.25
        return Image.fromarray(np.where(is_hit, np.uint8(255) * (noise > 0), pixels))
    return Image.fromarray((pixels + noise * _between(8, 220, strength)).clip(0, 255).astype(np.uint8))


def compress(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    side = round(image.width * _between(2.2, 0.2, strength) * random.uniform(0.8, 1.25))
    quality = round(_between(14, 1, min(1, 1.6 * strength)) * random.uniform(1, 2))
    Image.fromarray(quickly_resized(image, (side, side))).save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.fromarray(quickly_resized(Image.open(file), image.size))


def shrink(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    width = image.width * _between(0.55, 0.04, strength)
    down, up = (_FILTERS[at] for at in random.integers(len(_FILTERS), size=2))
    small = image.resize((round(width), round(width * random.uniform(0.7, 1.2))), down)
    return (
        Image.fromarray(quickly_resized(small, image.size)) if random.random() < 0.4 else small.resize(image.size, up)
    )


def cover(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    """Bars or blocks over the scene itself."""
    counts = random.permutation([random.integers(4, 24), random.choice([1, 1, 6, 10])])
    order = random.permutation(counts.prod()).reshape(counts)
    mask = Image.fromarray(order < max(1, order.size * (0.1 + 0.75 * strength)))
    colour = Image.new("RGB", image.size, _plain_colour(image, random))
    return Image.composite(colour, image, mask.resize(image.size, Image.Resampling.NEAREST))


SPOILERS: tuple[Spoiler, ...] = (
    *(blur, blur, blur, darken, darken, overexpose, fade, fade),
    *(add_noise, add_noise, compress, compress, shrink, shrink, cover),
)


def backdrop(image: Image.Image, random: Generator) -> Image.Image:
    """What may lie around a framed picture: a plain colour, a gradient, or a blurred copy of itself."""
    if (kind := random.random()) < 0.75:
        return Image.new("RGB", image.size, _plain_colour(image, random))
    few = image.reduce(16) if kind < 0.9 else Image.fromarray(random.integers(256, size=(2, 2, 3), dtype=np.uint8))
    return few.resize(image.size, Image.Resampling.BICUBIC)


def _plain_colour(image: Image.Image, random: Generator) -> tuple[int, ...]:
    mean = np.asarray(image.reduce(image.size))[0, 0]
    choices = ([0] * 3, [0] * 3, [255] * 3, [255] * 3, [random.integers(256)] * 3, random.integers(256, size=3), mean)
    return tuple(map(int, choices[random.integers(len(choices))]))


def _between(mildest: float, worst: float, strength: float) -> float:
    return float(mildest * (worst / mildest) ** strength)


def _toned(image: Image.Image, curve: np.ndarray) -> Image.Image:
    return image.point((curve.clip(0, 1) * 255).round().astype(int).tolist() * 3)


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((1024, 1024, 3), np.float32)
